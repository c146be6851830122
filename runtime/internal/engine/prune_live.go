package engine

import (
	"cmp"
	"slices"

	"github.com/starprov/starprov/runtime/internal/address"
	"github.com/starprov/starprov/runtime/internal/dag"
	"github.com/starprov/starprov/runtime/internal/live"
	"github.com/starprov/starprov/runtime/internal/owned"
	"github.com/starprov/starprov/runtime/internal/steps"
	"github.com/starprov/starprov/runtime/plan"
)

// addRemovals tells a live plan of the removals that may come before each task, and has it say what the
// tasks declare that removals wait for.
func addRemovals(r *round, tasks []*live.Task, nodes []*taskNode) {
	if r.ownership == nil || len(r.ownership.prunes) == 0 {
		return
	}
	described := map[*taskNode]*live.Task{}
	for i, n := range nodes {
		described[n] = tasks[i]
	}
	var running []*taskNode
	for _, n := range nodes {
		if n.mayRun() {
			running = append(running, n)
		}
	}
	machinesOf := map[*taskNode][]owned.Machine{}
	for _, n := range running {
		for _, st := range slices.DeleteFunc(slices.Clone(n.planned.allSteps()), func(st *steps.Step) bool { return st.Endpoint == nil }) {
			machinesOf[n] = append(machinesOf[n], r.ownership.book.Locate(st.Endpoint))
		}
	}
	for _, prune := range r.ownership.prunes {
		if !prune.will(plan.Prune) {
			continue
		}
		var before dag.Set
		for _, n := range running {
			if !slices.ContainsFunc(prune.holdings, func(h *owned.Holding) bool { return slices.ContainsFunc(machinesOf[n], h.Machine.Same) }) {
				continue
			}
			if before == nil {
				before = r.graph.Upstream([]dag.Vertex{prune.Vertex}, nil)
			}
			if !before[n.Vertex] {
				described[n].Doubt = cmp.Or(described[n].Doubt, "what "+prune.Address.String()+" made may be removed first")
			}
		}
		for _, other := range prune.awaits {
			if n, isTask := other.(*taskNode); isTask && described[n] != nil {
				described[n].Declares = r.session.hosts.declarer(n.Address)
			}
		}
	}
}

// declarer returns the function that notes what a task declares. Notes only add up, so that planning ends.
func (h *hostFindings) declarer(task address.Address) func(key string) {
	if h.declared[task] == nil {
		h.declared[task] = map[string]bool{}
	}
	keys := h.declared[task]
	return func(key string) { keys[key] = true }
}

// isForeseen reports whether a live plan has seen that a step which is to run still declares a thing.
func (r *round) isForeseen(v *owned.Verdict) bool {
	return slices.ContainsFunc(v.Doubts, func(source *owned.Source) bool {
		return v.IsAmong(r.session.hosts.declared[source.Task.Address])
	})
}

// sparesMore reports whether the round's look at the hosts has found a removal needless.
func (r *round) sparesMore() bool {
	return r.ownership != nil && slices.ContainsFunc(r.ownership.prunes, func(n *pruneNode) bool { return slices.ContainsFunc(n.goes, r.isForeseen) })
}
