package evaluate

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/starprov/starprov/runtime/diag"
	"github.com/starprov/starprov/runtime/internal/record"
	"github.com/starprov/starprov/runtime/internal/steps"
	"github.com/starprov/starprov/runtime/internal/vault"
	"github.com/starprov/starprov/runtime/program"
	"github.com/starprov/starprov/runtime/value"
)

// facts is what a test knows. Whatever it leaves out is unknown.
type facts struct {
	views   map[*program.Resource]View
	results Results
	mayRead bool
}

func (f *facts) View(_ context.Context, r *program.Resource) View {
	if view, ok := f.views[r]; ok {
		return view
	}
	return UnknownView
}

func (f *facts) Results(*program.Task) Results { return f.results }

func (f *facts) MayRead(context.Context, *program.Expr, []value.Value) (bool, error) {
	return f.mayRead, nil
}

func newEvaluator(known *facts) *Evaluator {
	secrets, _ := vault.New(record.NewTable(), nil)
	return &Evaluator{Facts: known, Secrets: secrets}
}

func machine(name string) *program.Resource {
	return &program.Resource{Type: "cloud_vm", Name: name, Provider: &program.ProviderConfig{}}
}

func withIP(life string, ip value.Value) View {
	return View{Attributes: value.Map(value.Field{Key: "ip", Value: ip}), Life: life}
}

func ipOf(r *program.Resource) *program.Expr { return program.Attribute(diag.Pos{}, r, "ip") }

// counting returns a function whose result is how often it has been called.
func counting() program.Func {
	calls := 0
	return func(context.Context, []value.Value) (value.Value, error) {
		calls++
		return value.String(fmt.Sprint("call ", calls)), nil
	}
}

func show(t *testing.T, e *Evaluator, x *program.Expr) string {
	v, err := e.Value(t.Context(), x)
	if err != nil {
		return err.Error()
	}
	return v.String()
}

func TestASharedCallRunsOnceItsInputsAreKnown(t *testing.T) {
	web := machine("web")
	call := program.Call(diag.Pos{}, counting(), ipOf(web))
	list := program.ListOf(call, call, program.Const(value.Int(1)))
	if got := show(t, newEvaluator(&facts{}), list); got != "[(known after apply), (known after apply), 1]" {
		t.Errorf("before: %s", got)
	}
	known := &facts{views: map[*program.Resource]View{web: withIP("1", value.String("a"))}}
	if got := show(t, newEvaluator(known), list); got != `["call 1", "call 1", 1]` {
		t.Errorf("after: %s", got)
	}
}

func TestWhatIsComputedFromASecretIsMasked(t *testing.T) {
	e := newEvaluator(&facts{})
	got := show(t, e, program.Call(diag.Pos{}, counting(), program.Const(value.String("hunter22").Secret())))
	if masked := e.Secrets.Masker.Text("call 1 hunter22"); got != "(secret)" || masked != "(secret) (secret)" {
		t.Errorf("the result is %s, and text reads %q", got, masked)
	}
}

func TestApplyUsesTheFileThatItsPlanRead(t *testing.T) {
	read := program.ReadFiles(diag.Pos{}, counting(), nil)
	var reads FileReads
	for i, c := range []struct {
		mayRead bool
		want    string
	}{{false, "(known after apply)"}, {true, `"call 1"`}, {true, `"call 1"`}, {false, `"call 1"`}} {
		e := newEvaluator(&facts{mayRead: c.mayRead})
		e.FileReads = &reads
		if got := show(t, e, read); got != c.want {
			t.Errorf("walk %d got %s", i, got)
		}
	}
}

func TestAResultIsNeverInvented(t *testing.T) {
	stdout := program.TaskResult(diag.Pos{}, &program.Task{Resource: machine("web"), Name: "up"}, program.Stdout)
	for want, results := range map[string]Results{
		"(known after apply)":             nil,
		`"out"`:                           {program.Stdout: value.String("out")},
		"ran before anything read its":    {},
		"its last command was skipped or": {program.Stdout: {}},
	} {
		if got := show(t, newEvaluator(&facts{results: results}), stdout); !strings.Contains(got, want) {
			t.Errorf("got %s, want %s", got, want)
		}
	}
}

func TestAnotherMachineIsKnownByItsAddressAndLife(t *testing.T) {
	own, other := machine("own"), machine("other")
	resolve := func(target *program.Resource, view View) string {
		t.Helper()
		connection := &program.Connection{Kind: "ssh", Arguments: program.MapOf([]string{"host"}, []*program.Expr{ipOf(target)})}
		route, err := newEvaluator(&facts{views: map[*program.Resource]View{target: view}}).Resolve(t.Context(), connection, own)
		if err != nil || !slices.Equal(route.Resources, []*program.Resource{target}) {
			t.Fatalf("%+v, %v", route, err)
		}
		return route.Machine
	}
	a, b := value.String("a"), value.String("b")
	if got := resolve(own, UnknownView); got != steps.OwnMachine {
		t.Errorf("its own machine is %q", got)
	}
	if got := resolve(other, withIP("", a)); got != "" {
		t.Errorf("a life that is still to begin is %q", got)
	}
	first := resolve(other, withIP("1", a))
	if first == "" || first != resolve(other, withIP("1", a)) || first == resolve(other, withIP("2", a)) || first == resolve(other, withIP("1", b)) {
		t.Errorf("the digest %q does not follow the address and the life", first)
	}
}

func TestSearchLooksAtASharedExprOnce(t *testing.T) {
	x := ipOf(machine("web"))
	for range 50 {
		x = program.ListOf(x, x)
	}
	looks := 0
	search := Search[bool]{Look: func(*program.Expr) (found, deeper bool) {
		looks++
		return false, true
	}}
	if search.In(x, nil) || looks != 51 {
		t.Errorf("%d looks", looks)
	}
}
