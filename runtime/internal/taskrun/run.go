package taskrun

import (
	"cmp"
	"context"
	"fmt"
	"strings"

	"github.com/starprov/starprov/runtime/diag"
	"github.com/starprov/starprov/runtime/internal/connect"
	"github.com/starprov/starprov/runtime/internal/localfs"
	"github.com/starprov/starprov/runtime/internal/steps"
	"github.com/starprov/starprov/runtime/internal/vault"
)

// InProcess is the [Runner] that runs tasks in this process.
type InProcess struct {
	Pool      *connect.Pool
	Files     *localfs.Cache
	Guard     *localfs.Guard
	Secrets   *vault.Vault
	Describer *steps.Describer
	// Halted returns why no further step may start, such as a state that cannot be written, or nil.
	Halted func() error
}

// Run implements [Runner].
func (p *InProcess) Run(ctx context.Context, task Task, events Events) (Result, error) {
	t := &running{
		runner:   p,
		task:     task,
		observer: &observer{events: events, masker: &p.Secrets.Masker, task: &task},
	}
	err := t.runSteps(ctx)
	result := Result{Steps: t.ended, LastLines: t.observer.lastLines()}
	if err == nil {
		result.Values, result.TooLong = t.observer.results.values(p.Secrets)
	}
	return result, err
}

// running is one task as it runs.
type running struct {
	runner   *InProcess
	task     Task
	observer *observer
	ended    []StepResult
	// ran ranks the steps so far.
	ran localfs.Writers
}

func (t *running) runSteps(ctx context.Context) error {
	for i, st := range t.task.Steps {
		if warning := t.task.Skip[i]; warning != nil {
			t.observer.events.Warn(warning)
			t.ended = append(t.ended, StepResult{Outcome: steps.Skipped})
			continue
		}
		st, err := t.withPresentSource(ctx, st)
		if err != nil {
			return err
		}
		if err := t.runStep(ctx, st, t.task.Before+i+1); err != nil {
			return err
		}
	}
	return nil
}

// withPresentSource returns a step with its source as that is now. A destroy step has its own from state.
func (t *running) withPresentSource(ctx context.Context, planned *steps.Step) (*steps.Step, error) {
	if planned.OnDestroy {
		return planned, nil
	}
	st := *planned
	return &st, st.Rescan(ctx, t.runner.Files.Scan, t.runner.Guard, max(st.Writers, t.ran), t.runner.Secrets)
}

// runStep returns an error if the task is to end here.
func (t *running) runStep(ctx context.Context, st *steps.Step, number int) error {
	heading := st.Heading(t.runner.Secrets)
	name := fmt.Sprintf("step %d of %d (%s)", number, t.task.stepCount(), heading)
	if err := cmp.Or(t.runner.Halted(), ctx.Err()); err != nil {
		return stepError(ctx, st, "stopped before "+name, err)
	}

	t.observer.stepStarted(st, number, heading)
	host := t.runner.Pool.Lease(st.Endpoint, t.task.Holder, t.task.Machines, t.observer.Waiting)
	done := t.runner.Guard.Working(st.Rank(), st.Product())
	result, err := steps.Run(ctx, st, host, t.observer)
	done()
	t.ran = max(t.ran, st.Rank())
	if st.Rank() == localfs.LocalWork {
		t.runner.Files.Touched()
	}
	t.observer.stepEnded(result)
	t.noteOutcome(st, result.Outcome)
	if err == nil {
		return nil
	}

	failure := stepError(ctx, st, name+" failed", err)
	if !st.ContinueOnFailure || ctx.Err() != nil {
		return failure
	}
	failure.Address = t.task.Address.String()
	failure.Hint = `the task goes on, because on_failure is "continue"`
	t.observer.events.Warn(failure)
	return nil
}

func (task *Task) stepCount() int { return task.Before + len(task.Steps) + task.After }

func (t *running) noteOutcome(st *steps.Step, outcome steps.Outcome) {
	result := StepResult{Outcome: outcome}
	if !st.OnDestroy {
		result.Digest = st.Digest
		result.Description = t.runner.Describer.Describe(st)
	}
	t.ended = append(t.ended, result)
}

// stepError places err at a step. what says which step that is, and what happened to it.
func stepError(ctx context.Context, st *steps.Step, what string, err error) *diag.Diagnostic {
	if ctx.Err() != nil {
		return &diag.Diagnostic{Pos: st.Pos, Summary: what + ": interrupted", Cause: ctx.Err()}
	}
	cause := diag.Diagnostics(err)[0]
	summary, detail, _ := strings.Cut(cause.Summary, "\n")
	return &diag.Diagnostic{
		Pos:     st.Pos,
		Summary: what + ": " + summary,
		Detail:  strings.TrimSpace(detail + "\n" + cause.Detail),
		Hint:    cause.Hint,
		Cause:   err,
	}
}
