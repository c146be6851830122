package engine

import (
	"context"
	"slices"

	"github.com/starprov/starprov/runtime/internal/record"
	"github.com/starprov/starprov/runtime/plan"
)

// lookForDeferredMachines looks for the machines that this round's destroy steps connect to, and that
// only a later round decides. Nothing else would find one lost, and a step on it would fail in every apply.
func lookForDeferredMachines(ctx context.Context, r *round) {
	isLost := map[string]bool{} // by life
	for _, e := range r.endings {
		if e.undecidedBy != nil {
			continue
		}
		for _, task := range e.tasks {
			for _, machine := range r.session.records.MachinesOfTask(e.life.Tasks[task.Name]) {
				if _, isSeen := isLost[machine.Life]; !isSeen {
					isLost[machine.Life] = isLostUnseen(ctx, r, machine)
				}
			}
			for _, st := range task.Steps {
				if st.Endpoint != nil && slices.ContainsFunc(st.Endpoint.Machines, func(life string) bool { return isLost[life] }) {
					e.skip(st)
				}
			}
		}
	}
}

// isLostUnseen reports whether a machine that the round has not looked at is gone. If that cannot be told, its steps are tried.
func isLostUnseen(ctx context.Context, r *round, l *record.Life) bool {
	if l.Refreshed || l.Gone || !isDecidedLater(r, l) {
		return false
	}
	if n := r.providerNodeOf(l); n != nil && n.bound == nil && n.postponed {
		return !r.session.options.NoRefresh && r.session.lives.SeemsGone(ctx, l, n.Spec)
	}
	if bound, err := r.providerOf(ctx, l); err == nil {
		_, _ = r.refresh(ctx, l, bound)
	}
	return l.Gone
}

func isDecidedLater(r *round, l *record.Life) bool {
	if late := r.lateModuleAround(l.Address); late != nil {
		return late.isChosen()
	}
	if n := r.declared(l.Address); n != nil && !r.session.options.Destroy {
		return n.isChosen() && n.will(plan.Deferred)
	}
	provider := r.providerNodeOf(l)
	return provider != nil && provider.postponed
}
