package engine

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/starprov/starprov/runtime/diag"
	"github.com/starprov/starprov/runtime/internal/address"
	"github.com/starprov/starprov/runtime/internal/record"
	"github.com/starprov/starprov/runtime/internal/trigger"
	"github.com/starprov/starprov/runtime/plan"
	"github.com/starprov/starprov/runtime/program"
	"github.com/starprov/starprov/runtime/value"
)

// warnOfIgnored warns of each argument and flag that was accepted, and has no effect.
func warnOfIgnored(r *round) {
	s := r.session
	for _, n := range r.resources {
		if n.planned != nil && n.planned.schema != nil {
			warnOfIgnoredLifecycle(s, n)
		}
		for _, task := range n.tasks {
			if task.isChosen() && task.isWatcher() && len(task.Spec.Watch) == 0 {
				s.warn(task.At(), "watch is empty, so nothing ever runs this task", "to have it run as tasks do, use watch = None")
			}
			if triggers, isConstant := task.Spec.Triggers.Constant(); task.isChosen() && task.Spec.Run == program.RunOnce && (!isConstant || triggers.Len() > 0) {
				s.warn(task.At(), `triggers never run a task again that has run = "once"`, "to wait for something, use depends_on")
			}
		}
	}
	for _, pattern := range s.options.Replace {
		if !replacesAnything(r, pattern) {
			s.report.Warn(&diag.Diagnostic{Summary: "--replace " + pattern + " has no effect: it matches no resource or task that this plan could replace or run"})
		}
	}
	for _, pattern := range s.options.Targets {
		hasLife := func(l *record.Life) bool { return l.Address.Matches(pattern) }
		if s.options.Destroy && len(s.records.Filter(hasLife)) == 0 && matchesRecordedTask(s.records, pattern) {
			s.report.Warn(&diag.Diagnostic{Summary: "--target " + pattern + " has no effect: a task is destroyed only with its resource"})
		}
	}
}

func warnOfIgnoredLifecycle(s *session, n *resourceNode) {
	lifecycle := n.Spec.Lifecycle
	if n.Spec.Data {
		if lifecycle.PreventDestroy || lifecycle.CreateBeforeDestroy || len(lifecycle.IgnoreChanges) > 0 || lifecycle.ImportID != nil || lifecycle.Claims != nil {
			s.warn(n.At(), "lifecycle has no effect on a data source", "remove it")
		}
		return
	}
	// A built-in type has attributes, but no argument other than its triggers and a terraform_data's input.
	arguments := []string{trigger.Name}
	if n.provider != nil {
		arguments = slices.Concat(arguments, n.planned.schema.Attributes, value.Keys(n.planned.arguments))
	} else if n.Spec.Type == program.TypeNull && n.Spec.Arguments != nil {
		arguments = append(arguments, program.InputArgument)
	}
	for _, path := range lifecycle.IgnoreChanges {
		name, _, _ := strings.Cut(path, ".")
		if name != "*" && s.mode != simulating && !slices.Contains(arguments, name) {
			hint := cmp.Or(diag.DidYouMean(name, arguments), `name one of its triggers as "triggers.KEY"`)
			s.warn(n.At(), fmt.Sprintf("%q in ignore_changes has no effect: a %s has no such argument to ignore", path, n.Spec.Type), hint)
		}
	}
}

func replacesAnything(r *round, pattern string) bool {
	patterns := []string{pattern}
	return slices.ContainsFunc(r.nodes, func(n node) bool {
		if n == nil || !n.state().isChosen() {
			return false
		}
		switch n := n.(type) {
		case *resourceNode:
			return !n.Spec.Data && n.Address.Matches(pattern)
		case *taskNode:
			return matchesAny(patterns, n.Address, n.module())
		case *moduleNode:
			return n.Address.Matches(pattern) || n.mayHoldMatch(pattern)
		}
		return false
	})
}

func matchesRecordedTask(records *record.Records, pattern string) bool {
	for _, l := range records.Filter(nil) {
		for name, task := range l.Tasks {
			if matchesAny([]string{pattern}, l.Address.Task(name), task.Module) {
				return true
			}
		}
	}
	return false
}

func warnOfMisspeltRemovals(r *round) {
	var deleted []address.Address
	for _, e := range r.endings {
		if e.will(plan.Delete) && r.declared(e.Address) == nil {
			deleted = append(deleted, e.Address)
		}
	}
	for _, warning := range r.removed.NearMisses(deleted) {
		r.session.report.Warn(warning)
	}
}
