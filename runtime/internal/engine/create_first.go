package engine

import (
	"github.com/starprov/starprov/runtime/internal/address"
	"github.com/starprov/starprov/runtime/internal/dag"
	"github.com/starprov/starprov/runtime/plan"
)

// spreadCreateFirst creates first all that a create-first resource waits for: its old life needs the
// old ones until its new life, which needs the new ones, is ready. It reports whether the walk took one
// of them to be deleted first, and so must be repeated.
func spreadCreateFirst(r *round) (misled bool) {
	records := r.session.records
	var first []dag.Vertex
	for _, n := range r.resources {
		d := n.planned
		switch {
		case d == nil || d.life == nil:
		case n.Spec.Lifecycle.CreateBeforeDestroy && n.will(plan.Replace, plan.Deferred):
			first = append(first, n.Settled())
		case len(records.Lives(n.Address)) > 1:
			// An earlier life is still in service, unless the resource itself now goes first.
			for _, edge := range r.graph.Waits(n.Vertex) {
				first = append(first, edge.From)
			}
		}
	}
	if len(first) == 0 {
		return false
	}
	upstream := r.graph.Upstream(first, nil)
	r.createFirst = map[address.Address]bool{}
	for _, n := range r.resources {
		if n.will(plan.Replace) && upstream[n.Vertex] {
			r.createFirst[n.Address] = true
			n.planned.createFirst = true
			misled = misled || n.hasForcedOut.Load()
		}
	}
	return misled
}
