package taskrun

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/starprov/starprov/comm"
	"github.com/starprov/starprov/runtime/diag"
	"github.com/starprov/starprov/runtime/internal/connect"
	"github.com/starprov/starprov/runtime/internal/localfs"
	"github.com/starprov/starprov/runtime/internal/steps"
	"github.com/starprov/starprov/runtime/internal/tunnel"
	"github.com/starprov/starprov/runtime/internal/vault"
	"github.com/starprov/starprov/runtime/plan"
)

// InProcess is the [Runner] that runs tasks in this process.
type InProcess struct {
	Pool      *connect.Pool
	Tunnels   *tunnel.Set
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
		runner:      p,
		task:        task,
		unreachable: map[*connect.Endpoint]error{},
		observer:    &observer{events: events, masker: &p.Secrets.Masker, task: &task},
	}
	t.debts.Reactions = task.Owed
	t.durable = t.debts
	return t.runAll(ctx)
}

// running is one task as it runs.
type running struct {
	runner   *InProcess
	task     Task
	observer *observer
	ended    []StepResult
	// ran ranks the steps so far.
	ran localfs.Writers
	// frames holds the step that is running, after the operations around it.
	frames   []frame
	hasBegun bool
	// sequence, if not nil, is the one that the running step belongs to.
	sequence *steps.Sequence
	// unreachable holds why connecting has failed, for each endpoint whose last try did.
	unreachable map[*connect.Endpoint]error

	notices Notices
	// debts is what is owed, durable what the journal has, and doubts what is owed if the task fails now.
	debts, durable, doubts Debts
	// due lists the debts to pay once the list of steps that is running has ended.
	due []Reaction
	// inNested is set while a reaction runs that an operation named.
	inNested bool
}

// frame is a step that has started and not ended.
type frame struct {
	step     *steps.Step
	notifies []Reaction
}

// position says which of a task's steps is meant.
type position struct {
	role          plan.Role
	number, count int
}

func (p position) String() string {
	return strings.TrimSpace(fmt.Sprintf("%s step %d of %d", p.role, p.number, p.count))
}

// runOwn runs the task's own steps.
func (t *running) runOwn(ctx context.Context) error {
	for len(t.ended) < len(t.task.Steps) {
		if warning := t.task.Skip[len(t.ended)]; warning != nil {
			t.observer.events.Warn(warning)
			t.ended = append(t.ended, StepResult{Outcome: steps.Skipped})
		} else if err := t.runNext(ctx); err != nil {
			return err
		}
	}
	return nil
}

// runNext runs the next of the task's own steps, and those that its machine goes on with by itself.
func (t *running) runNext(ctx context.Context) error {
	rest := t.task.Steps[len(t.ended):]
	if len(t.task.Skip) == 0 {
		t.sequence = steps.NewSequence(rest, t.runner.Halted)
	}
	if t.sequence != nil {
		done := t.runner.Guard.Working(rest[0].Rank(), "") // also between its steps
		defer done()
		defer func() { t.sequence = nil }()
	}
	count := t.task.Before + len(t.task.Steps) + t.task.After
	for _, st := range rest {
		result, err := t.runListed(ctx, st, position{number: t.task.Before + len(t.ended) + 1, count: count})
		if result.Outcome != "" {
			t.ended = append(t.ended, result)
		}
		if err != nil || !t.sequence.HasBegunNext() {
			return err
		}
	}
	return nil
}

// withPresentSource returns a step with its source as that is now. A recorded step has its own from state.
func (t *running) withPresentSource(ctx context.Context, planned *steps.Step) (*steps.Step, error) {
	if planned.OnDestroy || planned.FromState {
		return planned, nil
	}
	st := *planned
	return &st, st.Rescan(ctx, t.runner.Files.Scan, t.runner.Guard, max(st.Writers, t.ran), t.runner.Secrets)
}

// runListed runs a step that no operation does. It returns an error if the task is to fail here. The
// result is zero if the step did not start.
func (t *running) runListed(ctx context.Context, planned *steps.Step, at position) (StepResult, error) {
	st, err := t.withPresentSource(ctx, planned)
	if err != nil {
		return StepResult{}, err
	}
	heading := st.Heading(t.runner.Secrets)
	name := fmt.Sprintf("%s (%s)", at, heading)
	if err := t.enter(ctx, st); err != nil {
		return StepResult{}, stepError(ctx, st, "stopped before "+name, err)
	}
	t.observer.stepStarted(st, at, heading)
	result, err := t.perform(ctx, st, heading)
	ended := StepResult{Outcome: result.Outcome}
	if !st.OnDestroy && at.role == "" {
		ended.Digest = st.Digest
		ended.Description = t.runner.Describer.Describe(st)
	}
	if err == nil {
		return ended, nil
	}

	failure := stepError(ctx, st, name+" failed", err)
	if st.FromState {
		note := "an earlier run left this step owed; to go on without it: starprov state done " + t.task.Address.String()
		failure.Notes = append(failure.Notes, diag.Note{Text: note})
	}
	if !st.ContinueOnFailure || ctx.Err() != nil {
		return ended, failure
	}
	failure.Address = t.task.Address.String()
	failure.Hint = `the task goes on, because on_failure is "continue"`
	t.observer.events.Warn(failure)
	return ended, nil
}

// Do implements [steps.Observer]. A step that has a source must have its Tree.
func (t *running) Do(ctx context.Context, nested *steps.Step) (steps.Result, error) {
	o := t.observer
	outer, gaveResults := o.step, o.givesResults
	st := *nested
	st.KeepOutput = true
	st.SecretOutput = st.SecretOutput || outer.SecretOutput
	t.notices.Add([]*steps.Step{&st}, true, t.runner.Secrets)
	if err := t.enter(ctx, &st); err != nil {
		return steps.Result{Outcome: steps.Failed}, err
	}
	o.step = &st
	o.givesResults = gaveResults && st.Kind.GivesResults
	defer func() { o.step, o.givesResults = outer, gaveResults }()
	return t.perform(ctx, &st, st.Heading(t.runner.Secrets))
}

// enter is the last check before any step starts, and makes durable what a kill in it must not lose.
// Unless it fails, perform must follow.
func (t *running) enter(ctx context.Context, st *steps.Step) error {
	if err := cmp.Or(t.runner.Halted(), ctx.Err()); err != nil && !t.sequence.HasBegunNext() {
		return err
	}
	depth := len(t.frames)
	t.frames = append(t.frames, frame{st, ReactionsTo(st, depth > 0 || t.inNested, t.runner.Secrets)})
	err := t.writeAhead(ctx, st)
	if err != nil {
		t.frames = t.frames[:depth]
	}
	return err
}

// perform runs a step that has been entered. Every step ends here, also one that an operation does.
func (t *running) perform(ctx context.Context, st *steps.Step, heading string) (steps.Result, error) {
	t.hasBegun = true
	done := t.runner.Guard.Working(st.Rank(), st.Product())
	result, err := t.runStep(ctx, st)
	done()
	t.ran = max(t.ran, st.Rank())
	if st.Rank() == localfs.LocalWork {
		t.runner.Files.Touched()
	}
	t.noteEffect(result, err)
	t.frames = t.frames[:len(t.frames)-1]
	t.observer.stepEnded(result, heading, len(t.frames))
	return result, err
}

// stepObserver is the [steps.Observer] of a task's steps.
type stepObserver struct {
	*observer
	*running
}

// stepError places err at a step. what says which step that is, and what happened to it.
func stepError(ctx context.Context, st *steps.Step, what string, err error) *diag.Diagnostic {
	if ctx.Err() != nil {
		interrupted := &diag.Diagnostic{Pos: st.Pos, Summary: what + ": interrupted", Cause: ctx.Err()}
		if errors.Is(err, comm.ErrUnaccounted) {
			interrupted.Detail = comm.ErrUnaccounted.Error()
		}
		return interrupted
	}
	cause := diag.Diagnostics(err)[0]
	summary, detail, _ := strings.Cut(cause.Summary, "\n")
	failure := &diag.Diagnostic{
		Pos:     st.Pos,
		Summary: what + ": " + summary,
		Detail:  strings.TrimSpace(detail + "\n" + cause.Detail),
		Hint:    cause.Hint,
		Cause:   err,
	}
	if (st.Operation != nil || st.ChangedWhen != nil) && cause.Pos.File != "" && cause.Pos != st.Pos { // its Starlark stack
		failure.Pos = cause.Pos
		failure.Notes = append(slices.Clip(cause.Notes), diag.Note{Pos: st.Pos, Text: "the step is declared here"})
	} else if st.Kind.Local {
		failure.Notes = slices.Clip(cause.Notes) // of its tunnels
	}
	return failure
}
