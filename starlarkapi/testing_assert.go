package starlarkapi

import (
	"cmp"
	"regexp"
	"strings"

	"github.com/rogpeppe/go-internal/diff"
	"go.starlark.net/starlark"
	"go.starlark.net/syntax"

	"github.com/starprov/starprov/runtime"
	"github.com/starprov/starprov/starlarkapi/internal/deferred"
)

func assertBuiltins() []Builtin {
	got, want := dataParam("got", TypeAny, "What the code gave."), dataParam("want", TypeAny, "What to compare it with.")
	container, item := dataParam("container", TypeAny, "A string, a list, a dict or a set."), dataParam("item", TypeAny, "A part, an item or a key.")
	condition := dataParam("condition", TypeAny, "Any value.")
	order := []Param{dataParam("plan", typePlan, "What `plan` returned."), knownText("first", "An address."), knownText("second", "Another address.")}
	const twoTasks = "def script():\n    node = null_resource(\"n\")\n    node.provision(\"a\", [local_exec(\"true\")])\n    node.provision(\"b\", [local_exec(\"true\")])\n\n"
	return []Builtin{
		assertion("eq", "two values are equal", `assert.eq(1 + 1, 2)`, assertEqual(true), got, want),
		assertion("ne", "two values differ", `assert.ne(1 + 1, 3)`, assertEqual(false), got, want),
		assertion("true", "a value is true", `assert.true(1 < 2)`, assertTruth(true), condition),
		assertion("false", "a value is false", `assert.false([])`, assertTruth(false), condition),
		assertion("contains", "`item in container`", `assert.contains("apt-get install nginx", "nginx")`, assertContains(true), container, item),
		assertion("not_contains", "`item not in container`", `assert.not_contains(["a"], "b")`, assertContains(false), container, item),
		assertion("matches", "a part of a string matches a regular expression", `assert.matches("port = 80", r"port = \d+")`, assertMatches,
			dataParam("text", TypeString, "What the code gave."), knownText("pattern", "A regular expression, as in Go.")),
		assertion("before", "`second` waits for `first`, directly or not", twoTasks+`assert.before(plan(script), "null_resource.n:a", "null_resource.n:b")`, assertOrder(true), order...),
		assertion("not_before", "`second` does not wait for `first`", twoTasks+`assert.not_before(plan(script), "null_resource.n:b", "null_resource.n:a")`, assertOrder(false), order...),
		assertion("fails", "a function fails with a certain error", `assert.fails(lambda: plan(lambda: null_resource("a/b")), "name")`, assertFails,
			dataParam("fn", TypeFunction, "Called without arguments."), knownText("text", "A part of the error's message or hint.")),
	}
}

func knownText(name, doc string) Param {
	return Param{Name: name, Type: TypeString, Required: true, Immediate: true, Doc: doc}
}

func assertion(name, holds, example string, check func(*Call) error, params ...Param) Builtin {
	return Builtin{
		Name: "assert." + name, Doc: "Fails the test unless " + holds + ".", Example: example,
		Params: append(params[:len(params):len(params)], Param{Name: "message", Type: TypeString, Immediate: true, Doc: "Shown if it fails."}),
		Run:    func(c *Call) (starlark.Value, error) { return starlark.None, check(c) },
	}
}

func (c *Call) failure(summary, detail string) *deferred.Problem {
	if message := c.text("message"); message != "" {
		summary += ": " + message
	}
	problem := c.errorf("", "%s", summary).Fatal()
	problem.Detail = shorten(strings.TrimSuffix(detail, "\n"))
	return problem
}

// decide returns the truth of an assertion's condition, which fails if a mock is missing.
func (c *Call) decide(condition starlark.Value, err error) (bool, error) {
	if err != nil {
		return false, err
	}
	if later, ok := condition.(*deferred.Value); ok && later.Peek() == nil {
		return false, c.failure("a value is not known until apply", "").
			Hint(`give what it reads a value: plan(..., mocks = {"ADDRESS": {"attribute": value}})`)
	}
	return bool(condition.Truth()), nil
}

func assertEqual(wanted bool) func(*Call) error {
	return func(c *Call) error {
		got, want := c.Argument("got"), c.Argument("want")
		equal, err := c.decide(c.engine.Binary(syntax.EQL, got, want))
		if err != nil || equal == wanted {
			return err
		}
		if _, _, err := c.engine.Holds(starlark.Tuple{got, want}); err != nil { // too large to write
			return err
		}
		if equal {
			return c.failure("the values are equal", "both: "+got.String())
		}
		return c.failure("the values differ", difference(got, want))
	}
}

// difference shows short values whole, and long ones as a diff of their lines or items.
func difference(got, want starlark.Value) string {
	whole := "got:  " + got.String() + "\nwant: " + want.String()
	if deferred.TypeOf(got) != deferred.TypeOf(want) {
		return whole + "\n(" + describeKind(deferred.TypeOf(got)) + " and " + describeKind(deferred.TypeOf(want)) + ")"
	}
	gotLines, wantLines := inLines(got), inLines(want)
	if len(whole) < 100 || strings.Count(gotLines+wantLines, "\n") < 2 || gotLines == wantLines {
		return whole
	}
	_, changes, _ := strings.Cut(string(diff.Diff("want", []byte(wantLines), "got", []byte(gotLines))), "\n")
	return changes
}

// inLines writes a string as it is, and a container with an item on each line.
func inLines(v starlark.Value) string {
	if text, ok := starlark.AsString(deferred.Plain(v)); ok {
		return text
	}
	var lines strings.Builder
	if fields, _ := fieldsOf(v); len(fields) > 0 {
		for _, field := range fields {
			lines.WriteString(field[0].String() + ": " + field[1].String() + "\n")
		}
	} else if items, ok := v.(starlark.Iterable); ok {
		for item := range starlark.Elements(items) {
			lines.WriteString(item.String() + "\n")
		}
	}
	return lines.String()
}

func assertTruth(wanted bool) func(*Call) error {
	return func(c *Call) error {
		holds, err := c.decide(c.Argument("condition"), nil)
		if err != nil || holds == wanted {
			return err
		}
		return c.failureShowing("the condition is "+strings.ToLower(starlark.Bool(holds).String()), "condition")
	}
}

// failureShowing returns a failure that shows one argument.
func (c *Call) failureShowing(summary, argument string) error {
	got := c.Argument(argument)
	if _, _, err := c.engine.Holds(got); err != nil { // too large to write
		return err
	}
	if lines := inLines(got); len(got.String()) > 60 && strings.Contains(lines, "\n") {
		return c.failure(summary, "got:\n  "+strings.ReplaceAll(strings.TrimSuffix(lines, "\n"), "\n", "\n  "))
	}
	return c.failure(summary, "got: "+got.String())
}

func assertContains(wanted bool) func(*Call) error {
	return func(c *Call) error {
		found, err := c.decide(c.engine.Binary(syntax.IN, c.Argument("item"), c.Argument("container")))
		switch {
		case err != nil || found == wanted:
			return err
		case found:
			return c.failureShowing(c.Argument("item").String()+" is there", "container")
		}
		return c.failureShowing(c.Argument("item").String()+" is not there", "container")
	}
}

func assertMatches(c *Call) error {
	pattern, err := regexp.Compile(c.text("pattern"))
	if err != nil {
		return c.errorf("pattern", "%v", err).Hint("to look for plain text, use assert.contains")
	}
	if _, err := c.decide(c.Argument("text"), nil); err != nil {
		return err
	}
	text, err := c.constant("text", true)
	if err != nil || pattern.MatchString(text.AsString()) {
		return err
	}
	return c.failureShowing("nothing matches "+pattern.String(), "text")
}

func assertOrder(wanted bool) func(*Call) error {
	return func(c *Call) error {
		plan := c.Argument("plan").(*planHandle)
		var addresses []string
		for _, node := range plan.simulation.Graph.Nodes {
			addresses = append(addresses, node.Address)
		}
		first, firstErr := c.lookUp("first", addresses)
		second, secondErr := c.lookUp("second", addresses)
		switch err := cmp.Or(firstErr, secondErr); {
		case err != nil || plan.waitsFor(second, first) == wanted:
			return err
		case !wanted:
			return c.failure(addresses[second]+" waits for "+addresses[first], "")
		case plan.waitsFor(first, second):
			return c.failure(addresses[second]+" does not wait for "+addresses[first], "it is the other way round")
		}
		return c.failure(addresses[second]+" does not wait for "+addresses[first], "they may run at the same time")
	}
}

func assertFails(c *Call) error {
	report := c.engine.Report
	c.engine.Report = nil
	_, err := starlark.Call(c.engine.Thread, c.Argument("fn"), nil, nil)
	if c.engine.Report = report; err == nil {
		return c.failure("the function did not fail", "want: an error with "+c.Argument("text").String())
	}
	var messages []string
	for _, problem := range runtime.Diagnostics(c.engine.Run(func() error { return err })) {
		if strings.Contains(problem.Summary+"\n"+problem.Detail+"\n"+problem.Hint, c.text("text")) {
			return nil
		}
		messages = append(messages, problem.Pos.String()+": "+problem.Summary)
	}
	return c.failure("the function failed in another way", "got:  "+strings.Join(messages, "\n      ")+"\nwant: an error with "+c.Argument("text").String())
}
