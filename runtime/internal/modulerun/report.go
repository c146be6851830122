package modulerun

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/starprov/starprov/comm"
	"github.com/starprov/starprov/runtime/value"
)

// Report is how a module has ended.
type Report struct {
	// Result is the map that it returned, less what is only for Ansible. It always has "changed" and "failed".
	Result value.Value
	// Diff is what it says would change, in check mode.
	Diff value.Value
	// Remarks holds its warnings and, after a failure, what else it printed.
	Remarks []string
}

// notInResult lists the keys that repeat the arguments, hold files' text, or differ between releases.
var notInResult = []string{"invocation", "diff", "warnings", "deprecations", "exception"}

func readReport(got answer) *Report {
	returned, isFound := lastObject(got.Stdout)
	if !isFound {
		lines := strings.Split(strings.TrimSpace(got.Stdout+"\n"+got.Stderr), "\n")
		message := strings.TrimSuffix(fmt.Sprintf("the module ended with status %d and no result: %s", got.Status, lines[len(lines)-1]), ": ")
		returned = value.Map(value.Field{Key: "failed", Value: value.Bool(true)}, value.Field{Key: "msg", Value: value.String(message)})
	}
	failed, saysSo := returned.Lookup("failed")
	status := returned.Get("rc")
	hasFailed := isTrue(failed) || !saysSo && (got.Status != 0 || status.Kind() == value.KindInt && isTrue(status))
	var fields []value.Field
	for name, v := range returned.Fields() {
		if !slices.Contains(notInResult, name) && !strings.HasPrefix(name, "_ansible_") {
			fields = append(fields, value.Field{Key: name, Value: v})
		}
	}
	report := &Report{Result: value.Map(fields...), Diff: returned.Get("diff")}
	report.Result = value.With(report.Result, "changed", value.Bool(isTrue(returned.Get("changed"))))
	report.Result = value.With(report.Result, "failed", value.Bool(hasFailed))
	for _, warning := range warningsOf(returned) {
		report.remark("warning: " + warning)
	}
	if hasFailed {
		report.remark(returned.Get("stdout").AsString())
		report.remark(returned.Get("stderr").AsString())
		report.remark(got.Stderr)
	}
	return report
}

func (r *Report) remark(text string) {
	if strings.TrimSpace(text) != "" {
		r.Remarks = append(r.Remarks, strings.TrimRight(text, "\n"))
	}
}

// lastObject finds the result among whatever else a module or its libraries have printed.
func lastObject(stdout string) (found value.Value, isFound bool) {
	if found.UnmarshalJSON([]byte(stdout)) == nil && found.Kind() == value.KindMap {
		return found, true
	}
	for _, line := range slices.Backward(strings.Split(stdout, "\n")) {
		if strings.HasPrefix(line, "{") && found.UnmarshalJSON([]byte(line)) == nil {
			return found, true
		}
	}
	return value.Value{}, false
}

// isTrue is Python's truth, since some modules give a count or a list for "changed".
func isTrue(v value.Value) bool {
	return v.AsBool() || v.AsString() != "" || v.Len() > 0 || v.Kind() == value.KindInt && v.AsInt().Sign() != 0
}

// Changed reports whether the module has changed something, or would.
func (r *Report) Changed() bool { return r.Result.Get("changed").AsBool() }

// Skipped reports whether the module did nothing, as one does in a check mode that it lacks.
func (r *Report) Skipped() bool { return isTrue(r.Result.Get("skipped")) }

// Message returns what the module says in words, if anything.
func (r *Report) Message() string {
	message := r.Result.Get("msg")
	if message.IsNull() || message.Kind() == value.KindString {
		return strings.TrimSpace(message.AsString())
	}
	return message.String()
}

// Err returns the module's failure, or nil. With isSecret, that repeats none of its words.
func (r *Report) Err(isSecret bool) error {
	message := r.Message()
	switch {
	case !r.Result.Get("failed").AsBool():
		return nil
	case isSecret:
		return errors.New("the module failed, and secret = True hides its message")
	case strings.Contains(message, "No module named 'ansible_collections"):
		return comm.WithHint(errors.New(message), "it needs another collection: install that here, with `ansible-galaxy collection install`")
	case strings.Contains(message, "Failed to import the required Python library"), strings.Contains(message, "No module named"):
		return comm.WithHint(errors.New(message), "install that library on the host in an earlier step, or name an interpreter that has it with python = ...")
	case strings.Contains(message, "Permission denied"):
		return comm.WithHint(errors.New(message), "if the login may not do this by itself, set sudo = True")
	}
	return errors.New(cmp.Or(message, "the module failed"))
}

// warningsOf returns each warning once. A module repeats one for each place that it arises in.
func warningsOf(returned value.Value) (warnings []string) {
	for _, list := range []string{"warnings", "deprecations"} {
		for warning := range returned.Get(list).Items() {
			text := cmp.Or(warning.AsString(), warning.Get("msg").AsString(), warning.Get("event").Get("msg").AsString())
			if !slices.Contains(warnings, text) {
				warnings = append(warnings, text)
			}
		}
	}
	return warnings
}
