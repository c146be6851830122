package engine

import (
	"slices"

	"github.com/starprov/starprov/runtime/internal/address"
	"github.com/starprov/starprov/runtime/internal/ledger"
	"github.com/starprov/starprov/runtime/internal/record"
	"github.com/starprov/starprov/runtime/plan"
)

// droppedTask is a task that state has and the script does not declare.
type droppedTask struct {
	name   string
	module address.Address
	// change is Uncertain while a late module may yet declare the task. It is then kept for this round.
	change *plan.Change
}

func (t droppedTask) entry() ledger.Entry {
	return ledger.Entry{Key: ledger.Key{Address: address.Address(t.change.Address)}, Action: plan.Forget, Module: t.module, Change: t.change}
}

// planDroppedTasks finds the tasks to forget on the resources that stay, or may.
func planDroppedTasks(r *round) {
	s := r.session
	anyLateLeftOut := slices.ContainsFunc(r.late, func(n *moduleNode) bool { return !n.isChosen() || n.heldBack })
	for _, n := range r.resources {
		if n.planned == nil || n.planned.life == nil || len(n.planned.life.Tasks) == 0 || n.isSurelyNew() {
			continue
		}
		l := n.planned.life
		for _, name := range l.TaskNames() {
			addr, rec := n.Address.Task(name), l.Tasks[name]
			switch {
			case r.graph.Find(addr) != nil, r.lateModuleAround(rec.Module) != nil:
			case anyLateLeftOut, !s.options.chooses(addr, rec.Module), s.ledger.IsWithheld(ledger.Key{Address: addr}):
				r.leavesOut = true
			default:
				n.dropped = append(n.dropped, droppedTask{name, rec.Module, describeDropped(addr, rec, len(r.late) > 0)})
			}
		}
	}
}

func describeDropped(addr address.Address, rec *record.Task, uncertain bool) *plan.Change {
	change := &plan.Change{Address: addr.String(), Action: plan.Forget, Uncertain: uncertain, Reason: "the script no longer declares it"}
	if uncertain {
		change.Reason += ", unless a late module does"
	}
	change.Reason += "; what it made stays, and nothing runs"
	if len(rec.Destroy) > 0 {
		change.Reason += ", not even its destroy steps"
	}
	return change
}

func (n *resourceNode) forgetDropped(w *walk) {
	s := w.session
	for _, task := range n.dropped {
		entry := task.entry()
		if task.change.Uncertain || !s.ledger.Covers(entry) {
			continue
		}
		work := s.report.Start(entry.Key.Address, plan.Forget)
		s.records.ForgetTask(n.planned.life, task.name)
		s.ledger.End(entry.Key, nil)
		work.Finish()
	}
}
