package engine

import (
	"slices"

	"github.com/starprov/starprov/runtime/event"
	"github.com/starprov/starprov/runtime/internal/address"
	"github.com/starprov/starprov/runtime/internal/ledger"
	"github.com/starprov/starprov/runtime/plan"
)

// droppedTask is a task that state has and the script does not declare.
type droppedTask struct {
	name   string
	module address.Address
	change *plan.Change
	// mayReturn says that a late module may yet declare the task. It is then kept for this round.
	mayReturn bool
}

func (t droppedTask) entry() ledger.Entry {
	return ledger.Entry{Key: ledger.Key{Address: address.Address(t.change.Address)}, Action: plan.Forget, RecordedIn: t.module, Change: t.change}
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
			case anyLateLeftOut, !s.chooses(addr, rec.Module), s.ledger.IsWithheld(ledger.Key{Address: addr}):
				r.leavesOut = true
			default:
				n.dropped = append(n.dropped, dropTask(n, name, len(r.late) > 0))
			}
		}
	}
}

const (
	unlessReplaced = "; if its resource is replaced, it goes with that instead"
	madeStays      = "; what it made stays, and nothing runs"
)

func dropTask(n *resourceNode, name string, mayReturn bool) droppedTask {
	rec := n.planned.life.Tasks[name]
	change := &plan.Change{Address: n.Address.Task(name).String(), Action: plan.Forget, Uncertain: mayReturn, Reason: "the script no longer declares it"}
	if mayReturn {
		change.Reason += ", unless a late module does"
	}
	change.Reason += madeStays
	if len(rec.Destroy) > 0 {
		change.Reason += ", not even its destroy steps"
	}
	if n.will(plan.Replace, plan.Deferred) {
		change.Uncertain = true
		change.Reason += unlessReplaced
	}
	return droppedTask{name, rec.Module, change, mayReturn}
}

func (n *resourceNode) forgetDropped(w *walk) {
	s := w.session
	for _, task := range n.dropped {
		entry := task.entry()
		if task.mayReturn || !s.ledger.Covers(entry) {
			continue
		}
		work := s.report.Start(entry.Key.Address, plan.Forget)
		s.records.ForgetTask(n.planned.life, task.name)
		s.ledger.End(entry.Key, nil)
		work.Finish()
	}
}

// holdBackDropped gives up on the tasks that a late module might declare, once one cannot be called.
func holdBackDropped(r *round, cause *event.Failure) {
	for _, n := range r.resources {
		n.holdBackDropped(r.session, cause)
	}
}

func (n *resourceNode) holdBackDropped(s *session, cause *event.Failure) {
	for _, task := range n.dropped {
		key := task.entry().Key
		if _, isOpen := s.ledger.Approved(key); isOpen {
			s.report.HoldBack(key.Address, plan.Forget, cause)
			s.ledger.Drop(key)
		}
	}
}
