package live

import (
	"context"
	"slices"

	"github.com/starprov/starprov/runtime/internal/steps"
	"github.com/starprov/starprov/runtime/program"
	"github.com/starprov/starprov/runtime/value"
)

// DoWithEffect implements [program.EffectHost]. The effect says only what becomes of the host. Outcomes,
// results and reactions are still those of the steps that apply does.
func (h *host) DoWithEffect(ctx context.Context, list, effect []*program.Step, check bool) (program.Done, error) {
	h.isUsed = true
	actual, err := h.step.AllNested(ctx, list)
	if err != nil {
		return program.Done{}, err
	}
	mayHaveNoEffect := func(st *steps.Step) bool { return st.Creates != "" || st.Unless != "" || st.ContinueOnFailure }
	if !check || slices.ContainsFunc(actual, mayHaveNoEffect) {
		return h.Do(ctx, list, check)
	}
	done, err := h.Do(ctx, effect, check)
	if err != nil {
		return done, err
	}
	changed := done.Changed
	for _, st := range actual {
		s := h.standIn(st, changed)
		s.notifyOthers()
		h.takeUp(st, s.outcome, &done)
	}
	return done, nil
}

// standIn returns the run of a step whose effect has been played in its place, and has changed something or not.
func (h *host) standIn(st *steps.Step, changed value.Value) *stepRun {
	at := h.inner(false)
	o := &outcome{
		doubt:      at.doubt,
		isReadOnly: st.ReadOnly,
		isChanged:  !st.ReadOnly && (changed.AsBool() || st.SurelyChanges()),
		isUnknown:  !changed.IsKnown(),
		returned:   value.Unknown(),
	}
	if o.isChanged && changed.IsKnown() && !changed.AsBool() {
		o.commands = []string{st.Heading(h.play.group.survey.Secrets)}
	}
	if st.Kind.GivesResults {
		o.result = unknownResult()
	}
	if st.IsCommand() && st.Accepts(0, h.login.Platform) { // an effect is that of a success
		o.result.ExitCode = value.Int(0)
	}
	return &stepRun{taskRun: h.taskRun, step: st, at: at, login: h.login, outcome: o}
}
