package testlib

import (
	"cmp"
	"regexp"
	"strings"

	"github.com/starprov/starprov/starlarkapi/internal/eval"
	"github.com/starprov/starprov/starlarkapi/internal/param"

	"github.com/rogpeppe/go-internal/diff"
	"go.starlark.net/starlark"
	"go.starlark.net/syntax"

	"github.com/starprov/starprov/runtime"
	"github.com/starprov/starprov/starlarkapi/internal/deferred"
)

func assertBuiltins() []eval.Builtin {
	got := param.Required("got", param.Any, "What the code gave.")
	want := param.Required("want", param.Any, "What to compare it with.")
	container := param.Required("container", param.Any, "A string, a list, a dict or a set.")
	item := param.Required("item", param.Any, "A part, an item or a key.")
	condition := param.Required("condition", param.Any, "Any value.")
	order := []param.Param{param.Required("plan", param.Plan, "What `plan` returned."), knownText("first", "An address."), knownText("second", "Another address.")}
	const twoTasks = "def script():\n    node = null_resource(\"n\")\n    node.provision(\"a\", [local_exec(\"true\")])\n    node.provision(\"b\", [local_exec(\"true\")])\n\n"
	return []eval.Builtin{
		assertion("eq", "two values are equal", `assert.eq(1 + 1, 2)`, assertEqual(true), got, want),
		assertion("ne", "two values differ", `assert.ne(1 + 1, 3)`, assertEqual(false), got, want),
		assertion("true", "a value is true", `assert.true(1 < 2)`, assertTruth(true), condition),
		assertion("false", "a value is false", `assert.false([])`, assertTruth(false), condition),
		assertion("contains", "`item in container`", `assert.contains("apt-get install nginx", "nginx")`, assertContains(true), container, item),
		assertion("not_contains", "`item not in container`", `assert.not_contains(["a"], "b")`, assertContains(false), container, item),
		assertion("matches", "a part of a string matches a regular expression", `assert.matches("port = 80", r"port = \d+")`, assertMatches,
			param.Required("text", param.String, "What the code gave."), knownText("pattern", "A regular expression, as in Go.")),
		assertion("before", "`second` waits for `first`, directly or not", twoTasks+`assert.before(plan(script), "null_resource.n:a", "null_resource.n:b")`, assertOrder(true), order...),
		assertion("not_before", "`second` does not wait for `first`", twoTasks+`assert.not_before(plan(script), "null_resource.n:b", "null_resource.n:a")`, assertOrder(false), order...),
		assertion("fails", "a function fails with a certain error", `assert.fails(lambda: plan(lambda: null_resource("a/b")), "name")`, assertFails,
			param.Required("fn", param.Function, "Called without arguments."), knownText("text", "A part of the error's message or hint.")),
	}
}

func knownText(name, doc string) param.Param {
	return param.Param{Name: name, Type: param.String, Required: true, Immediate: true, Doc: doc}
}

func assertion(name, holds, example string, check func(*eval.Call) error, params ...param.Param) eval.Builtin {
	return eval.Builtin{
		Name: "assert." + name, Doc: "Fails the test unless " + holds + ".", Example: example,
		Params: append(params[:len(params):len(params)], param.Param{Name: "message", Type: param.String, Immediate: true, Doc: "Shown if it fails."}),
		Run:    func(c *eval.Call) (starlark.Value, error) { return starlark.None, check(c) },
	}
}

func failure(c *eval.Call, summary, detail string) *deferred.Problem {
	if message := c.Text("message"); message != "" {
		summary += ": " + message
	}
	problem := c.Errorf("", "%s", summary).Fatal()
	problem.Detail = eval.Shorten(strings.TrimSuffix(detail, "\n"))
	return problem
}

// compare returns the truth of `x op y`.
func compare(c *eval.Call, op syntax.Token, x, y starlark.Value) (bool, error) {
	condition, err := c.Engine.Binary(op, x, y)
	if err != nil {
		return false, err
	}
	return decide(c, condition)
}

// decide returns the truth of an assertion's condition, which fails if a mock is missing.
func decide(c *eval.Call, condition starlark.Value) (bool, error) {
	if later, ok := condition.(*deferred.Value); ok && later.Peek() == nil {
		return false, failure(c, "a value is not known until apply", "").
			Hint(`give what it reads a value: plan(..., mocks = {"ADDRESS": {"attribute": value}})`)
	}
	return bool(condition.Truth()), nil
}

func assertEqual(wanted bool) func(*eval.Call) error {
	return func(c *eval.Call) error {
		got := c.Argument("got")
		want := c.Argument("want")
		equal, err := compare(c, syntax.EQL, got, want)
		if err != nil || equal == wanted {
			return err
		}
		if _, _, err := c.Engine.Holds(starlark.Tuple{got, want}); err != nil { // too large to write
			return err
		}
		if equal {
			return failure(c, "the values are equal", "both: "+got.String())
		}
		return failure(c, "the values differ", difference(got, want))
	}
}

// difference shows short values whole, and long ones as a diff of their lines or items.
func difference(got, want starlark.Value) string {
	whole := "got:  " + got.String() + "\nwant: " + want.String()
	if deferred.TypeOf(got) != deferred.TypeOf(want) {
		return whole + "\n(" + param.DescribeKind(deferred.TypeOf(got)) + " and " + param.DescribeKind(deferred.TypeOf(want)) + ")"
	}
	gotLines := inLines(got)
	wantLines := inLines(want)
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
	if fields, _ := eval.FieldsOf(v); len(fields) > 0 {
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

func assertTruth(wanted bool) func(*eval.Call) error {
	return func(c *eval.Call) error {
		holds, err := decide(c, c.Argument("condition"))
		if err != nil || holds == wanted {
			return err
		}
		return failureShowing(c, "the condition is "+strings.ToLower(starlark.Bool(holds).String()), "condition")
	}
}

// failureShowing returns a failure that shows one argument.
func failureShowing(c *eval.Call, summary, argument string) error {
	got := c.Argument(argument)
	if _, _, err := c.Engine.Holds(got); err != nil { // too large to write
		return err
	}
	if lines := inLines(got); len(got.String()) > 60 && strings.Contains(lines, "\n") {
		return failure(c, summary, "got:\n  "+strings.ReplaceAll(strings.TrimSuffix(lines, "\n"), "\n", "\n  "))
	}
	return failure(c, summary, "got: "+got.String())
}

func assertContains(wanted bool) func(*eval.Call) error {
	return func(c *eval.Call) error {
		found, err := compare(c, syntax.IN, c.Argument("item"), c.Argument("container"))
		switch {
		case err != nil || found == wanted:
			return err
		case found:
			return failureShowing(c, c.Argument("item").String()+" is there", "container")
		}
		return failureShowing(c, c.Argument("item").String()+" is not there", "container")
	}
}

func assertMatches(c *eval.Call) error {
	pattern, err := regexp.Compile(c.Text("pattern"))
	if err != nil {
		return c.Errorf("pattern", "%v", err).Hint("to look for plain text, use assert.contains")
	}
	if _, err := decide(c, c.Argument("text")); err != nil {
		return err
	}
	text, err := c.Constant("text", true)
	if err != nil || pattern.MatchString(text.AsString()) {
		return err
	}
	return failureShowing(c, "nothing matches "+pattern.String(), "text")
}

func assertOrder(wanted bool) func(*eval.Call) error {
	return func(c *eval.Call) error {
		plan := c.Argument("plan").(*planHandle)
		var addresses []string
		for _, node := range plan.simulation.Graph.Nodes {
			addresses = append(addresses, node.Address)
		}
		first, firstErr := lookUp(c, "first", addresses)
		second, secondErr := lookUp(c, "second", addresses)
		switch err := cmp.Or(firstErr, secondErr); {
		case err != nil || plan.waitsFor(second, first) == wanted:
			return err
		case !wanted:
			return failure(c, addresses[second]+" waits for "+addresses[first], "")
		case plan.waitsFor(first, second):
			return failure(c, addresses[second]+" does not wait for "+addresses[first], "it is the other way round")
		}
		return failure(c, addresses[second]+" does not wait for "+addresses[first], "they may run at the same time")
	}
}

func assertFails(c *eval.Call) error {
	report := c.Engine.Report
	c.Engine.Report = nil
	_, err := starlark.Call(c.Engine.Thread, c.Argument("fn"), nil, nil)
	c.Engine.Report = report
	if err == nil {
		return failure(c, "the function did not fail", "want: an error with "+c.Argument("text").String())
	}
	var messages []string
	for _, problem := range runtime.Diagnostics(c.Engine.Run(func() error { return err })) {
		if strings.Contains(problem.Summary+"\n"+problem.Detail+"\n"+problem.Hint, c.Text("text")) {
			return nil
		}
		messages = append(messages, problem.Pos.String()+": "+problem.Summary)
	}
	return failure(c, "the function failed in another way", "got:  "+strings.Join(messages, "\n      ")+"\nwant: an error with "+c.Argument("text").String())
}
