package engine

import (
	"cmp"
	"context"
	"path"
	"slices"

	"github.com/starprov/starprov/runtime/internal/dag"
	"github.com/starprov/starprov/runtime/internal/owned"
	"github.com/starprov/starprov/runtime/internal/removal"
	"github.com/starprov/starprov/runtime/plan"
)

// addPruning puts a round's removals into the graph, each after its own task and those that may declare its things.
func (o *ordering) addPruning(ctx context.Context) {
	r := o.round
	if r.ownership == nil || len(r.ownership.prunes) == 0 {
		return
	}
	expanded := r.graph.Add()
	for _, late := range r.late {
		if !r.session.options.Destroy {
			r.graph.After(expanded, o.expansionOf(ctx, late))
		}
	}
	for _, n := range r.ownership.prunes {
		v := r.add(n)
		if n.will(plan.Prune) {
			r.graph.After(v, expanded)
		}
		if n.task != nil {
			n.task.pruning = n
			r.graph.After(v, n.task.Vertex)
		}
		for _, other := range n.awaits {
			r.graph.After(v, other.At().Vertex)
		}
	}
}

// prefer makes v wait for from, unless the next Harden finds that to close a cycle.
func (o *ordering) prefer(v, from dag.Vertex) {
	o.round.graph.Wait(v, dag.Edge{From: from, Soft: true})
}

// prunings describes a round's removals of things, for the lives that end to be ordered around them.
func prunings(r *round) []removal.Pruning {
	if r.ownership == nil {
		return nil
	}
	var list []removal.Pruning
	for _, n := range r.ownership.prunes {
		pruning := removal.Pruning{Vertex: n.Vertex}
		resource, _, _ := n.Address.CutTask()
		if l := r.session.records.Current(resource); l != nil {
			pruning.Life = l.Life
		}
		for _, h := range n.holdings {
			for hop := n.routeTo(r, h); hop != nil; hop = hop.Jump {
				pruning.Machines = append(pruning.Machines, hop.Machines...)
			}
		}
		list = append(list, pruning)
	}
	return list
}

// orderPruning adds the waits among removals, and for them. The earlier ones count for more.
func (o *ordering) orderPruning() {
	r := o.round
	if r.ownership == nil || len(r.ownership.prunes) == 0 {
		return
	}
	byMachine := owned.Group(r.ownership.prunes, func(n *pruneNode) []*owned.Holding { return n.holdings })
	for _, nodes := range byMachine {
		o.foldersLast(nodes)
	}
	r.graph.Harden()
	for _, nodes := range byMachine {
		slices.SortFunc(nodes, func(a, b *pruneNode) int { return cmp.Compare(b.firstMade(), a.firstMade()) })
		for i := 1; i < len(nodes); i++ {
			r.graph.Wait(nodes[i].Vertex, dag.Edge{From: nodes[i-1].Vertex, Soft: true, OrderOnly: true})
		}
	}
	r.graph.Harden()
	o.pruneBeforeFollowers()
}

// foldersLast removes a folder after what other tasks own in it.
func (o *ordering) foldersLast(nodes []*pruneNode) {
	removers := map[string]*pruneNode{}
	for _, n := range nodes {
		for _, v := range n.goes {
			removers[v.Path] = n
		}
	}
	for _, n := range nodes {
		waiting := map[*pruneNode]bool{n: true, nil: true}
		for _, v := range n.goes {
			if around := removers[path.Dir(v.Path)]; v.Path != "" && !waiting[around] {
				waiting[around] = true
				o.prefer(around.Vertex, n.Vertex)
			}
		}
	}
}

func (n *pruneNode) firstMade() int64 {
	if len(n.goes) == 0 {
		return 0
	}
	return slices.MinFunc(n.goes, func(a, b *owned.Verdict) int { return cmp.Compare(a.Thing.Made, b.Thing.Made) }).Thing.Made
}

// pruneBeforeFollowers makes what waits for a task wait for its removals too, where those need no later round.
func (o *ordering) pruneBeforeFollowers() {
	r, s := o.round, o.round.session
	followers := r.graph.Followers()
	for _, n := range r.ownership.prunes {
		if n.task == nil || s.hasActed && !s.ledger.Covers(ledgerEntryOf(n)) {
			continue
		}
		for _, follower := range followers.Of(n.task.Vertex) {
			task, isTask := r.nodeAt(follower).(*taskNode)
			if follower != n.Vertex && (len(r.late) == 0 || isTask && task.isWatcher()) {
				o.prefer(follower, n.Vertex)
			}
		}
	}
	r.graph.Harden()
}

// addPruneTurn gives the removals of a rolled task a turn of their own, unless that of a replacement covers them.
func (p *turnPlanner) addPruneTurn(member *taskNode) {
	if n := member.pruning; n != nil && n.will(plan.Prune) {
		p.addTurnUpTo(member.resource, []*taskNode{member}, n)
	}
}
