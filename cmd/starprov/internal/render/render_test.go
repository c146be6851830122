package render

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"strings"
	"testing"

	"github.com/starprov/starprov/runtime"
)

func contains(t *testing.T, text string, parts ...string) {
	t.Helper()
	for _, part := range parts {
		if !strings.Contains(text, part) {
			t.Errorf("want %q in:\n%s", part, head(text, 3000))
		}
	}
}

func rendered(t *testing.T, write func(io.Writer) error) string {
	t.Helper()
	var text bytes.Buffer
	if err := write(&text); err != nil {
		t.Fatal(err)
	}
	return text.String()
}

func planText(t *testing.T, full bool, changes ...*runtime.Change) string {
	return rendered(t, func(w io.Writer) error { return PlanText(w, &runtime.Plan{Changes: changes}, full) })
}

func task(address string, steps ...runtime.StepChange) *runtime.Change {
	return &runtime.Change{Address: address, Action: runtime.Run, Reason: "it is new", Steps: steps}
}

func TestAttributes(t *testing.T) {
	long := strings.Repeat("x", 5000)
	text := planText(t, false, &runtime.Change{Address: "aws_instance.web", Action: runtime.Replace, Attributes: []runtime.AttributeChange{
		{Path: "ami", Before: runtime.String("a"), After: runtime.String("b"), ForcesReplace: true},
		{Path: "id", Before: runtime.String("i-1"), After: runtime.Unknown()},
		{Path: "gone", Before: runtime.Int(1)},
		{Path: "key", Before: runtime.String("one\ntwo\n").Secret(), After: runtime.String("one\n2\n")},
		{Path: "tags", After: runtime.Map(runtime.Field{Key: "k", Value: runtime.String(long).Secret()})},
		{Path: "user_data", Before: runtime.String("a\nb\n"), After: runtime.String("a\nc\n")},
		{Path: "long", Before: runtime.String(long + "old"), After: runtime.String(long + "new")},
	}})
	contains(t, text, `  ~ ami = "a" -> "b"  # forces replacement`, `  ~ id = "i-1" -> (known after apply)`, "  - gone = 1",
		`  ~ key = (secret) -> "one\n2\n"`, `  + tags = {"k": (secret)}`, "      | a\n    - | b\n    + | c\n", "  ~ long:  # it differs from byte 5001 on\n", "- | "+long+"old\n", "+ | "+long+"new\n", "Plan: 1 to replace.")
}

func TestAChangeOfLineEndsIsVisible(t *testing.T) {
	text := planText(t, false, task("a:t", runtime.StepChange{Kind: runtime.File, Title: "f", Changed: true, Before: "a\nb\n", Text: "a\r\nb"}))
	contains(t, text, `+ | a\r`, "No newline at end of file")
}

func TestRepeatedAndLongStepsAreFoldedUnlessFull(t *testing.T) {
	script := runtime.StepChange{Kind: runtime.RemoteExec, Title: "install", Text: strings.Repeat("line\n", 300), Changed: true}
	folded := planText(t, false, task("a:t", script), task("b:t", script))
	contains(t, folded, strings.Repeat("      | line\n", 300), "remote_exec install  # as in a:t")
	if got := strings.Count(planText(t, true, task("a:t", script), task("b:t", script)), "| line\n"); got != 600 {
		t.Errorf("the full plan has %d of the 600 lines", got)
	}
}

func TestRoutineTextsAreLeftOutUnlessFull(t *testing.T) {
	text := strings.Repeat("line\n", 40)
	change := task("a:t",
		runtime.StepChange{Kind: runtime.File, Title: "same", Text: text},
		runtime.StepChange{Kind: runtime.RemoteExec, Title: "one", Text: text, Changed: true},
		runtime.StepChange{Kind: runtime.RemoteExec, Title: "two", Text: text, Changed: true})
	folded := planText(t, false, change)
	contains(t, folded, "(40 lines, as last time)", "(40 lines, as in a:t)")
	if few, all := strings.Count(folded, "| line"), strings.Count(planText(t, true, change), "| line"); few != 40 || all != 120 {
		t.Errorf("the plan has %d lines of text, and %d in full", few, all)
	}
}

func TestListsBreakBetweenAddressesOnAScreen(t *testing.T) {
	if got := (lineWriter{columns: 16}).list(2, []string{"a.one", "a.two", "a.three"}); got != "a.one, a.two, \n  a.three" {
		t.Errorf("got %q", got)
	}
}

func sharedValuePlan(readers int) *runtime.Plan {
	ids := make([]runtime.Value, 20_000)
	for i := range ids {
		ids[i] = runtime.Int(int64(i))
	}
	attributes := []runtime.AttributeChange{
		{Path: "list", After: runtime.List(ids...)}, {Path: "joined", After: runtime.String(strings.Repeat("id\n", 1<<15))},
	}
	plan := &runtime.Plan{}
	for i := range readers {
		plan.Changes = append(plan.Changes, &runtime.Change{Address: fmt.Sprint("null_resource.n", i), Action: runtime.Create, Attributes: attributes})
	}
	return plan
}

func TestHugeValuesAreShownOnce(t *testing.T) {
	for _, readers := range []int{fewestAlike - 1, 100} {
		text := planText(t, false, sharedValuePlan(readers).Changes...)
		if ids, last := strings.Count(text, "| id\n"), strings.Count(text, " 19999,\n"); ids != 1<<15 || last != 1 {
			t.Errorf("%d changes show %d lines of the text, and the list's end %d times", readers, ids, last)
		}
	}
}

func BenchmarkPlanText(b *testing.B) {
	plan := sharedValuePlan(100_000)
	for b.Loop() {
		_ = PlanText(io.Discard, plan, false)
	}
}

func markdown(t *testing.T, plan *runtime.Plan) string {
	text := rendered(t, func(w io.Writer) error { return PlanMarkdown(w, plan, Subject{}) })
	if len(text) > commentLimit-500 {
		t.Errorf("the comment has %d bytes", len(text))
	}
	return text
}

func TestMarkdownKeepsWhatDestroysWhenItMustCut(t *testing.T) {
	unlike := func(count int) *runtime.Plan {
		plan := sharedValuePlan(count)
		for i, change := range plan.Changes {
			change.Pos.Line = i
		}
		return plan
	}
	plan := unlike(5000)
	plan.Changes = append(plan.Changes, &runtime.Change{Address: "aws_db_instance.main", Action: runtime.Delete})
	for range 1000 {
		plan.Warnings = append(plan.Warnings, &runtime.Diagnostic{Summary: strings.Repeat("é", 300)})
	}
	contains(t, markdown(t, plan), "5000 to create, 1 to delete", "```diff\n- delete aws_db_instance.main\n", "no room for the changes", "more lines of addresses", "\n```\n")
	contains(t, markdown(t, unlike(1500)), "null_resource.n0  # details left out\n", " null_resource.n1499\n")
	contains(t, markdown(t, unlike(500)), "null_resource.n499  # details left out\n", "The details that are marked were left out")
}

func TestMarkdownRefersToNothingThatItDropped(t *testing.T) {
	script := runtime.StepChange{Kind: runtime.RemoteExec, Title: "install", Text: strings.Repeat("line\n", 30), Changed: true}
	huge := runtime.StepChange{Kind: runtime.File, Title: "huge", Text: strings.Repeat("row\n", 20_000), Changed: true}
	comment := markdown(t, &runtime.Plan{
		Changes: []*runtime.Change{task("a:t", script, huge), task("b:t", script)},
		Outputs: []runtime.AttributeChange{{Path: "big", After: runtime.String(huge.Text)}, {Path: "small", After: runtime.Int(1)}},
	})
	contains(t, comment, "run a:t: it is new  # details left out\n", "run b:t: it is new\n", "| line\n", "big  # details left out\n", "small = 1\n")
}

func TestMarkdownKeepsItsSubjectInACodeSpan(t *testing.T) {
	comment := rendered(t, func(w io.Writer) error { return PlanMarkdown(w, &runtime.Plan{}, Subject{Title: "`a`` @all\n# <b>"}) })
	if want := "### ``` `a`` @all\\n# <b> ``` No changes.\n"; comment != want {
		t.Errorf("got %q", comment)
	}
}

func TestWhatStructureCannotSeeStillShows(t *testing.T) {
	const pad = `"padding": "to be read as a document", `
	for _, c := range []struct{ before, after, want string }{
		{`"a": 1, "b": 2`, `"b": 2, "a": 1`, "only the order of keys differs"},
		{`"a": 1`, `"a": 1, "a": 2`, `+ |   "a": 2`},
		{`"a": 12345678901234567890123`, `"a": 12345678901234567890124`, `+ |   "a": 12345678901234567890124`},
		{`"a": 1.0`, `"a": 1.00`, `+ |   "a": 1.00`},
		{`"a": "\u002a"`, `"a": "*"`, `- |   "a": "\u002a"`},
		{`"a": 1`, `"a":  1`, "only its spacing or its encoding differs"},
		{`"a": 1, "b": 2, "c": 3, "d": 4, "e": 5`, `"e": 5, "d": 4, "c": 0, "b": 2, "a": 1`, "the order of keys differs too"},
	} {
		policy := runtime.AttributeChange{Path: "policy", Before: runtime.String("{" + pad + c.before + "}"), After: runtime.String("{" + pad + c.after + "}")}
		contains(t, planText(t, false, &runtime.Change{Address: "a.b", Action: runtime.Update, Attributes: []runtime.AttributeChange{policy}}), c.want)
	}
}

func TestMarkdownKeepsUsersTextInItsBlock(t *testing.T) {
	const text = "```\n</details>\r```\n@everyone"
	value := []runtime.AttributeChange{{Path: text, After: runtime.String(text)}}
	comment := markdown(t, &runtime.Plan{
		Changes: []*runtime.Change{{Address: text, Action: runtime.Run, Reason: text, MovedFrom: text + "x", Attributes: value,
			Steps: []runtime.StepChange{{Kind: runtime.File, Title: text, Host: text, Options: []string{text}, Text: text}}}},
		Outputs: value, Groups: []runtime.Group{{Waves: [][]string{{text}}}}, Warnings: []*runtime.Diagnostic{{Summary: text}},
	})
	inside := false
	for line := range strings.FieldsFuncSeq(comment, func(r rune) bool { return r == '\n' || r == '\r' }) {
		// As CommonMark has it, a fence is indented by at most three spaces.
		if trimmed := strings.TrimLeft(line, " "); len(line)-len(trimmed) < 4 && strings.HasPrefix(trimmed, "```") {
			inside = line == "```diff"
		} else if !inside && strings.Contains(line, "@") {
			t.Errorf("%q is outside the block in:\n%s", line, comment)
		}
	}
}

func TestJSONOfAnEmptyPlanHasEveryList(t *testing.T) {
	got := rendered(t, func(w io.Writer) error { return PlanJSON(w, &runtime.Plan{}) })
	if want := `{"format":1,"changes":[],"groups":[],"outputs":[],"warnings":[],"summary":{}}` + "\n"; got != want {
		t.Errorf("got %s", got)
	}
}

func TestJSONHoldsNoCauseAndNoSecret(t *testing.T) {
	plan := &runtime.Plan{
		Changes:  []*runtime.Change{task("a\xff\"\n"), {Attributes: []runtime.AttributeChange{{After: runtime.String("hunter2").Secret()}}}},
		Warnings: []*runtime.Diagnostic{{Summary: "masked", Cause: errors.New("hunter2")}},
	}
	got := rendered(t, func(w io.Writer) error { return EventJSON(w, runtime.Event{Kind: runtime.Planned, Plan: plan}) })
	if !json.Valid([]byte(got)) || strings.Count(got, "\n") != 1 || strings.Contains(got, "hunter2") {
		t.Errorf("got %s", got)
	}
}

func TestAnnotationsStayOnOneLine(t *testing.T) {
	findings := Findings(nil, &runtime.Diagnostic{Pos: runtime.Pos{File: "a,b:.star", Line: 2, Column: 3}, Summary: "100%\n::notice::x", Hint: "h"})
	got := rendered(t, func(w io.Writer) error { return Annotations(w, findings, func(file string) string { return file }) })
	if want := "::error file=a%2Cb%3A.star,line=2,col=3::100%25%0A::notice::x%0Ahint: h\n"; got != want {
		t.Errorf("got %s", got)
	}
}

func TestFailuresFoldAcrossHostsButNotAcrossCauses(t *testing.T) {
	var result runtime.Result
	for i, summary := range []string{"10.0.0.1:22 refused", "exit status 1", "web-2.example.com:22 refused", "exit status 2", "10.0.0.3:2222 refused"} {
		result.Failed = append(result.Failed, runtime.Failure{Address: fmt.Sprint("n", i), Diagnostic: &runtime.Diagnostic{Summary: summary}, HeldBack: []string{"lb"}})
	}
	var text bytes.Buffer
	Failures(&text, &result, func(string) string { return "" })
	contains(t, text.String(), "failed: n0, n2, n4\n", "failed: n1\n", "failed: n3\n", "held back: lb\n", "5 failed, 1 held back.")
}

func TestFailuresFoldAcrossNamedHosts(t *testing.T) {
	groups := GroupByText([]string{
		"cannot connect to w1.example.com:2222: refused", "cannot connect to w2.example.com:2222: refused",
		"cannot log in to web1 (10.0.0.1:22) as u", "cannot log in to web2 (w2.example.com:2222) as u",
		"cannot connect to db:5432", "cannot connect to cache:6379",
	}, func(text string) string { return text })
	if sizes := fmt.Sprint(convert(groups, func(group []string) int { return len(group) })); sizes != "[2 2 1 1]" {
		t.Errorf("got %q", groups)
	}
}

func TestGraphLabelsStayText(t *testing.T) {
	graph := &runtime.Graph{Nodes: []runtime.GraphNode{{Address: `instance.a"]<b>\`, Kind: "resource"}}}
	contains(t, rendered(t, func(w io.Writer) error { return DOT(w, graph) }), `label="instance.a\"]<b>\\"`)
	contains(t, rendered(t, func(w io.Writer) error { return Mermaid(w, graph) }), `n0["instance.a#34;#93;#60;b#62;#92;"]`)
}
