package madeup

import (
	"errors"
	"fmt"
	"math"
	"slices"
	"strings"

	"github.com/starprov/starprov/runtime/diag"
	"github.com/starprov/starprov/runtime/internal/argument"
	"github.com/starprov/starprov/runtime/internal/problem"
	"github.com/starprov/starprov/runtime/internal/steps"
	"github.com/starprov/starprov/runtime/program"
	"github.com/starprov/starprov/runtime/value"
)

// answer is what the commands that match a pattern give.
type answer struct {
	pattern        string
	stdout, stderr string
	exitCode       int
}

// readAnswers takes a map of patterns to a command's output, its status, or a map of its results.
func readAnswers(given value.Value) ([]answer, error) {
	var answers []answer
	for pattern, v := range given.Fields() {
		what := "the answer to " + pattern
		if v.Kind() == value.KindInt {
			v = value.Map(value.Field{Key: "exit_code", Value: v})
		} else if v.Kind() != value.KindMap {
			v = value.Map(value.Field{Key: "stdout", Value: v})
		}
		a := argument.NewReader(what, v)
		a.Fail(checkKeys(what, v, "stdout", "stderr", "exit_code"))
		answers = append(answers, answer{pattern, a.Text("stdout"), a.Text("stderr"), a.Number("exit_code", math.MinInt32, math.MaxInt32)})
		if err := a.Err(); err != nil {
			return nil, err
		}
	}
	return answers, nil
}

func checkKeys(what string, given value.Value, names ...string) error {
	for name := range given.Fields() {
		if !slices.Contains(names, name) {
			return problem.New(diag.Pos{}, "%s has no %s", what, name).WithHint("it has " + strings.Join(names, ", "))
		}
	}
	return nil
}

// answerTo returns the first answer whose pattern matches.
func (h *host) answerTo(command string) (answer, bool) {
	for _, candidate := range h.answers {
		if matches(candidate.pattern, command) {
			return candidate, true
		}
	}
	return answer{}, false
}

// matches takes each "*" in pattern for any text, and all else as it is.
func matches(pattern, text string) bool {
	parts := strings.Split(pattern, "*")
	text, found := strings.CutPrefix(text, parts[0])
	if len(parts) == 1 {
		return found && text == ""
	}
	for _, part := range parts[1 : len(parts)-1] {
		if found {
			_, text, found = strings.Cut(text, part)
		}
	}
	return found && strings.HasSuffix(text, parts[len(parts)-1])
}

func (a answer) result() program.CommandResult {
	text := func(output string) value.Value { return value.String(strings.TrimSuffix(output, "\n")) }
	return program.CommandResult{Stdout: text(a.stdout), Stderr: text(a.stderr), ExitCode: value.Int(int64(a.exitCode))}
}

// commandText returns what patterns are matched with: a command's lines, or its words.
func commandText(st *steps.Step) string {
	a := argument.NewReader("", st.Arguments)
	if a.Has("commands") {
		return strings.Join(a.Texts("commands"), "\n")
	}
	if st.Source != "" {
		return strings.Join(append([]string{st.Folders.Portable(st.Source)}, a.Texts("args")...), " ")
	}
	return strings.Join(a.Texts("argv"), " ")
}

// errUnanswered is a fault of the test, which no operation can handle as a step's failure.
var errUnanswered = errors.New("no answer")

func unanswered(command string) error {
	return &diag.Diagnostic{
		Summary: fmt.Sprintf("the made-up host has no answer to %q", command),
		Hint:    `add one to answers; in its key, "*" stands for any text`,
		Cause:   errUnanswered,
	}
}
