package taskrun

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/starprov/starprov/runtime/diag"
	"github.com/starprov/starprov/runtime/internal/problem"
	"github.com/starprov/starprov/runtime/internal/steps"
	"github.com/starprov/starprov/runtime/plan"
)

const (
	// alwaysGrace is how long `always` steps may go on once the run has been interrupted.
	alwaysGrace = 5 * time.Minute
	// maxRepeats bounds how often operations may notify a step again that has run.
	maxRepeats = 10
)

// runAll runs the task's own steps, and then those of rescue and always. Each of the three ends with
// the steps that it notified.
func (t *running) runAll(ctx context.Context) (Result, error) {
	for _, list := range [][]*steps.Step{t.task.Steps, t.task.Rescue, t.task.Always} {
		t.notices.Add(list, false, t.runner.Secrets)
	}
	err := t.runOwn(ctx)
	result := Result{Steps: t.ended}
	if err == nil {
		result.Values, result.TooLong = t.observer.results.values(t.runner.Secrets)
		t.takeUpOwed()
		err = t.runNotified(ctx)
	}
	t.keepDoubts(err)
	result.LastLines = t.observer.lastLines()

	if err != nil && t.hasBegun && ctx.Err() == nil {
		err = errors.Join(err, t.runList(ctx, plan.Rescue, t.task.Rescue))
	}
	if len(t.task.Always) > 0 && (t.hasBegun || err == nil) {
		alwaysErr := t.runAlways(ctx)
		if err == nil {
			result.LastLines = t.observer.lastLines()
		}
		err = errors.Join(err, alwaysErr)
	}
	result.Debts = t.debts
	if err != nil {
		result.Values = nil
	}
	return result, err
}

// takeUpOwed makes due what earlier runs left owed, now that operations have named their reactions.
func (t *running) takeUpOwed() {
	if len(t.task.Owed) == 0 {
		return
	}
	due, lost := Resolve(t.task.Owed, t.notices.Named)
	for _, reaction := range lost {
		t.observer.events.Warn(&diag.Diagnostic{
			Address: t.task.Address.String(),
			Summary: fmt.Sprintf("%s was owed from an earlier run, and nothing notifies it any more", reaction.Heading),
			Hint:    "it is dropped; if it is still needed, run it by hand",
		})
	}
	t.due = Debts{Reactions: t.due}.with(Debts{Reactions: due}).Reactions
	t.debts.Reactions = t.due
}

func (t *running) runAlways(ctx context.Context) error {
	lasting, cancel := context.WithCancel(context.WithoutCancel(ctx))
	defer cancel()
	stop := context.AfterFunc(ctx, func() {
		select {
		case <-lasting.Done():
		case <-time.After(alwaysGrace):
			cancel()
		}
	})
	defer stop()
	return t.runList(lasting, plan.Always, t.task.Always)
}

// runList runs the steps of rescue or always, and those that they notify.
func (t *running) runList(ctx context.Context, role plan.Role, list []*steps.Step) (err error) {
	defer func() { t.keepDoubts(err) }()
	t.due = nil // what a failure kept from running stays owed
	for i, st := range list {
		if _, err := t.runListed(ctx, st, position{role, i + 1, len(list)}); err != nil {
			return err
		}
	}
	return t.runNotified(ctx)
}

// runNotified runs the reactions that are due, and those that they notify in turn.
func (t *running) runNotified(ctx context.Context) error {
	runs := map[string]int{}
	for number := 1; len(t.due) > 0; number++ {
		next := t.notices.Ordered(t.due)[0]
		runs[next.Key]++
		if runs[next.Key] > maxRepeats {
			return problem.New(next.Step.Pos, "%s has been notified again after each of its %d runs", next.Heading, maxRepeats).
				WithHint("notified steps notify each other in a circle; have one of them change nothing when all is well")
		}
		at := position{plan.Notified, number, number - 1 + len(t.due)}
		t.due = without(t.due, next.Key)
		st := *next.Step
		st.Notify = slices.Concat(st.Notify, t.notices.NotifiedBy(next.Key))
		t.inNested = next.Nested
		_, err := t.runListed(ctx, &st, at)
		t.inNested = false
		if err != nil {
			return err
		}
		if indexOf(t.due, next.Key) < 0 {
			t.debts.Reactions = without(t.debts.Reactions, next.Key)
		}
	}
	return nil
}

func without(reactions []Reaction, key string) []Reaction {
	return filter(reactions, func(r Reaction) bool { return r.Key != key })
}

// atStake returns the debts that a change by the running step brings: its own, and those of the
// operations around it.
func (t *running) atStake() Debts {
	stake := Debts{Changed: t.task.Watched}
	for _, frame := range t.frames {
		stake = stake.with(Debts{Reactions: frame.notifies})
	}
	return stake
}

// writeAhead makes durable what is owed, with what will be if the step that starts now is cut off.
// It also takes back what was written for a step that then changed nothing.
func (t *running) writeAhead(ctx context.Context, st *steps.Step) error {
	t.doubts = Debts{}
	wanted := t.debts
	if !st.ReadOnly {
		wanted = wanted.with(t.atStake())
	}
	if t.task.Journal == nil || wanted.equal(t.durable) {
		return nil
	}
	t.durable = wanted
	return t.task.Journal.Owe(ctx, wanted)
}

// noteEffect turns how the running step ended into debts. A command that said it failed has changed
// something only if that ends the task: it is otherwise an answer that the script expected.
func (t *running) noteEffect(result steps.Result, err error) {
	switch {
	case !result.Changed:
	case result.Exited && errors.As(err, new(*steps.ExitError)):
		t.doubts = t.doubts.with(t.atStake())
	default:
		stake := t.atStake()
		t.debts = t.debts.with(stake)
		t.due = Debts{Reactions: t.due}.with(stake).Reactions
	}
}

func (t *running) keepDoubts(err error) {
	if err != nil {
		t.debts = t.debts.with(t.doubts)
	}
	t.doubts = Debts{}
}
