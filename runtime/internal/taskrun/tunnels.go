package taskrun

import (
	"context"

	"github.com/starprov/starprov/runtime/internal/steps"
	"github.com/starprov/starprov/runtime/program"
)

// runStep runs a step, with the tunnels open whose ports it reads.
func (t *running) runStep(ctx context.Context, st *steps.Step) (steps.Result, error) {
	tunnels := t.runner.Tunnels
	host, observer := t.sequence.Through(t.hostOf(st)), stepObserver{t.observer, t}
	if st.Kind.Name != program.LocalExec || len(tunnels.In(st.Arguments)) == 0 {
		return steps.Run(ctx, st, host, observer)
	}
	failed := steps.Result{Outcome: steps.Failed}
	arguments, err := tunnels.Open(ctx, st.Arguments)
	if err != nil {
		return failed, err
	}
	decoded, err := st.Kind.Decode(st.Pos, arguments, st.Folders)
	if err != nil {
		return failed, err
	}
	opened := *st
	opened.Arguments, opened.Action = decoded.Arguments, decoded.Action
	opened.Creates, opened.Unless = decoded.Creates, decoded.Unless
	result, err := steps.Run(ctx, &opened, host, observer)
	return result, tunnels.Explain(st.Arguments, err)
}
