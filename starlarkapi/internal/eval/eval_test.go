package eval_test

import (
	"testing"

	"go.starlark.net/starlark"

	"github.com/starprov/starprov/starlarkapi/internal/eval"
	"github.com/starprov/starprov/starlarkapi/internal/evaltest"
	"github.com/starprov/starprov/starlarkapi/internal/param"
)

// counters is a family whose one builtin counts its calls, and takes a name for each.
type counters struct{}

type total struct{ count int }

func (counters) Group() string { return "Counters" }

func (counters) Builtins() []eval.Builtin {
	return []eval.Builtin{{
		Name:   "counter.add",
		Params: []param.Param{param.Required("name", param.String, "A name."), param.Option("step", param.Count, "How much.")},
		Run: func(c *eval.Call) (starlark.Value, error) {
			sum := eval.Local[total](c.Eval)
			sum.count += c.Number("step", 1)
			return starlark.MakeInt(sum.count), c.Eval.Claim(c.Text("name"), c.Pos)
		},
	}}
}

func TestAFamilysStateLastsOneEvaluation(t *testing.T) {
	f := evaltest.New(t, counters{})
	f.File("lib.star", `first = counter.add("a")`)
	for range 2 {
		f.Prints("load('lib.star', 'first')\nprint(first, counter.add('b', step = 5))", "1 6")
	}
}

func TestEveryFaultyCallIsReportedAtItsPlace(t *testing.T) {
	evaltest.New(t, counters{}).Fails(
		"counter.add()\ncounter.add('a', stpe = 1)\ncounter.add('b', step = -1)\ncounter.add('c')\ncounter.add('c')",
		"main.star:1:9: counter.add: name is missing", "did you mean step?", "main.star:3:18: counter.add: step must be a count", "c is declared twice",
	)
}

func TestTheLanguageHasOnlyTheFamiliesGiven(t *testing.T) {
	evaltest.New(t).Fails("counter.add('a')", "counter")
	evaltest.New(t, counters{}, counters{}).Fails("", "there is a builtin counter.add already")
}

func TestLoadsThatFormACycle(t *testing.T) {
	f := evaltest.New(t)
	f.File("a.star", "load('main.star', 'x')\ny = 1")
	f.Fails("load('a.star', 'y')\nx = 1", "main.star -> a.star -> main.star")
}
