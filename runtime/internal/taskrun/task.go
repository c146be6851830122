// Package taskrun runs the steps of one task, in order. A resolved [Task] goes in, and events and a
// [Result] come out. It decides nothing and commits nothing, and knows of no graph.
package taskrun

import (
	"context"
	"errors"
	"slices"

	"github.com/starprov/starprov/runtime/diag"
	"github.com/starprov/starprov/runtime/event"
	"github.com/starprov/starprov/runtime/internal/address"
	"github.com/starprov/starprov/runtime/internal/connect"
	"github.com/starprov/starprov/runtime/internal/problem"
	"github.com/starprov/starprov/runtime/internal/steps"
	"github.com/starprov/starprov/runtime/plan"
	"github.com/starprov/starprov/runtime/program"
	"github.com/starprov/starprov/runtime/value"
)

// Runner runs tasks, several at a time.
type Runner interface {
	// Run runs a task's steps until one fails or ctx ends. The result is filled as far as it got,
	// also beside an error. It changes nothing in the task.
	Run(ctx context.Context, task Task, events Events) (Result, error)
}

// Task is all that it takes to run a task, wholly known. Nothing in it leads back to the graph or to state.
type Task struct {
	// Address and Action label its events.
	Address address.Address
	Action  plan.Action
	Steps   []*steps.Step
	// Rescue and Always are as in [program.Task]. The steps that others notify hang from those.
	Rescue, Always []*steps.Step
	// Owed lists the reactions that earlier runs have left to do.
	Owed []Reaction
	// Watched says that other tasks react if this one changes something.
	Watched bool
	// Journal is nil for a task that has no record.
	Journal Journal
	// Before and After count the steps that run under the same address before and after these, as
	// the destroy steps of a resource's other tasks do.
	Before, After int
	// Skip holds, by index, the steps that are not to run, each with the warning to give in its place.
	Skip map[int]*diag.Diagnostic

	// Holder is who the task's connections are held for, until the caller releases them in the pool.
	Holder   string
	Machines connect.Machines
	// Capture lists the results to keep.
	Capture []program.TaskField
}

// AllSteps returns every step that the task may come to, but for those that operations do.
func (t *Task) AllSteps() []*steps.Step {
	return WithReactions(slices.Concat(t.Steps, t.Rescue, t.Always), t.Owed)
}

// WithReactions appends to all the steps that are owed, and then those that any of them notifies, at any depth.
func WithReactions(all []*steps.Step, owed []Reaction) []*steps.Step {
	for _, reaction := range owed {
		if reaction.Step != nil {
			all = append(all, reaction.Step)
		}
	}
	seen := map[*steps.Step]bool{}
	for i := 0; i < len(all); i++ {
		for _, notified := range all[i].Notify {
			if !seen[notified] {
				seen[notified] = true
				all = append(all, notified)
			}
		}
	}
	return all
}

// Events receives what happens in a task. Its methods may be called concurrently.
type Events interface {
	// Emit is given output lines with their secrets masked. Masking any other text is its own duty.
	Emit(event.Event)
	Warn(warning error)
}

// Result is what a task gave.
type Result struct {
	// Steps has an entry for each of the task's own steps that was reached.
	Steps []StepResult
	// LastLines is the end of what the step that failed wrote, or else the last one.
	LastLines []string
	// Debts is what is owed now. It has reactions only if the task failed.
	Debts Debts

	// Values holds the results of the last step that gives any. One that it did not give is null.
	Values map[program.TaskField]value.Value
	// TooLong lists the streams that are not in Values, because they were too long to keep.
	TooLong []program.TaskField
}

// StepResult is how one step ended.
type StepResult struct {
	Outcome steps.Outcome
	// Digest and Description are of the step as it ran, with its source as that was then. They are
	// not set for a destroy step, which leaves no record.
	Digest      string
	Description steps.Description
}

// Require fails if one of the results that a script reads was too long to keep.
func (r Result) Require(reads []program.TaskField) error {
	var errs []error
	for _, field := range r.TooLong {
		if slices.Contains(reads, field) {
			errs = append(errs, problem.New(diag.Pos{}, "its %s is read by the script, and is longer than %d MiB", field, steps.MaxCaptured>>20).
				WithHint("write it to a file, and fetch that with download(...)"))
		}
	}
	return errors.Join(errs...)
}

// MakeSecret marks those of fields as secret that results has.
func MakeSecret(results map[program.TaskField]value.Value, fields ...program.TaskField) {
	for _, field := range fields {
		if v := results[field]; !v.IsNull() {
			results[field] = v.Secret()
		}
	}
}
