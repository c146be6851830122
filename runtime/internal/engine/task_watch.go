package engine

import (
	"slices"

	"github.com/starprov/starprov/runtime/internal/address"
	"github.com/starprov/starprov/runtime/internal/graph"
	"github.com/starprov/starprov/runtime/internal/steps"
	"github.com/starprov/starprov/runtime/internal/values"
	"github.com/starprov/starprov/runtime/plan"
	"github.com/starprov/starprov/runtime/program"
)

// likelihood says how sure a plan is that a task will change something.
type likelihood uint8

const (
	changesNothing likelihood = iota
	mayChange
	surelyChanges
)

// foreseenChange says whether the task, as it is planned, will change something.
func (n *taskNode) foreseenChange() likelihood {
	if !n.mayRun() {
		return changesNothing
	}
	d := n.planned
	switch {
	case n.will(plan.Run) && !d.onlyOwed && slices.ContainsFunc(slices.Concat(d.steps, d.always), (*steps.Step).SurelyChanges):
		return surelyChanges
	case n.Spec.Prune, len(d.owed) > 0, slices.ContainsFunc(d.allSteps(), func(st *steps.Step) bool { return !st.ReadOnly }):
		return mayChange
	}
	return changesNothing
}

func (n *taskNode) isWatcher() bool { return n.Spec.Watch != nil }

// whyWatcherRuns is whyRun for a task that has a watch.
func (t taskDecider) whyWatcherRuns() (plan.Action, string) {
	d := t.decision
	switch {
	case d.record != nil && !d.record.Succeeded():
		return plan.Run, "it did not succeed last time"
	case t.isForced():
		return plan.Run, "--replace asks for it"
	}
	if reason := t.whyOwed(); reason != "" {
		return plan.Run, reason
	}
	if t.walk.mode == acting {
		return "", ""
	}
	byLikelihood := map[likelihood][]string{}
	for _, spec := range t.node.Spec.Watch {
		watched := t.walk.round.task(spec)
		likely, isSure := t.walk.session.hosts.changes[watched.Address]
		if !isSure {
			likely = watched.foreseenChange()
		}
		byLikelihood[likely] = append(byLikelihood[likely], watched.Address.String())
	}
	if sure := byLikelihood[surelyChanges]; len(sure) > 0 {
		return plan.Run, "it watches " + values.ListPaths(sure) + ", which will change something"
	}
	if unsure := byLikelihood[mayChange]; len(unsure) > 0 {
		return plan.MayRun, "it watches " + values.ListPaths(unsure) + ", which may change something"
	}
	return "", ""
}

// whyOwed names a change that the task has still to react to, or returns "".
func (t taskDecider) whyOwed() string {
	records, n := t.walk.session.records, t.node
	causes := records.Causes(n.Address)
	for m := n.Spec.Module; m != nil && n.isWatcher(); m = m.Parent {
		causes = append(causes, slices.DeleteFunc(records.Causes(graph.ModuleAddress(m)), func(cause address.Address) bool { return !watches(n.Spec.Watch, cause) })...)
	}
	if len(causes) > 0 {
		return values.ListPaths(address.Strings(address.SortedSet(causes))) + " changed something that it has not reacted to yet"
	}
	if owed := t.decision.owed; len(owed) > 0 {
		return "a notified step (" + owed[0].Heading + ") is still owed"
	}
	return ""
}

func watches(watched []*program.Task, task address.Address) bool {
	return slices.ContainsFunc(watched, func(t *program.Task) bool { return t.Address() == task.String() })
}

// watchersOf returns the tasks that watch n, and the late modules that may yet declare one that does.
func (r *round) watchersOf(n *taskNode) []address.Address {
	var watchers []address.Address
	for _, watcher := range n.Watchers {
		watchers = append(watchers, watcher.Address)
	}
	for _, late := range r.late {
		if slices.Contains(late.Spec.Watches, n.Spec) {
			watchers = append(watchers, late.Address)
		}
	}
	return watchers
}

// handDownCauses gives what is owed by late modules that are now expanded to the watchers in them.
func handDownCauses(r *round) {
	records := r.session.records
	for _, debtor := range records.Debtors() {
		module, isModule := r.graph.Find(debtor).(*graph.Module)
		if !isModule || r.lateModuleAround(debtor) != nil || r.session.options.Destroy {
			continue
		}
		for _, cause := range records.Causes(debtor) {
			if watched, isTask := r.find(cause).(*taskNode); isTask {
				for _, heir := range r.watchersOf(watched) {
					if isDeclaredIn(r.graph.Find(heir), module.Spec) {
						records.AddCause(heir, cause)
					}
				}
			}
			records.RemoveCause(debtor, cause)
		}
	}
}

func isDeclaredIn(n graph.Node, module *program.Module) bool {
	var in *program.Module
	switch n := n.(type) {
	case *graph.Task:
		in = n.Spec.Module
	case *graph.Module:
		in = n.Spec.Parent
	}
	for in != nil && in != module {
		in = in.Parent
	}
	return in != nil
}
