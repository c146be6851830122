package engine

import (
	"cmp"
	"context"
	"slices"

	"github.com/starprov/starprov/runtime/internal/dag"
	"github.com/starprov/starprov/runtime/internal/record"
	"github.com/starprov/starprov/runtime/program"
)

// maxLateWaits is how many edges the modules that reach the same resources may have, one to each.
// Beyond it they are waited for together, which keeps a plan linear.
const maxLateWaits = 10_000

// provisioners is late modules that may declare tasks on the same resources, in the order written.
type provisioners struct {
	modules   []*moduleNode
	resources []*program.Resource
}

// lateProvisioners returns the late modules that may declare tasks on resources outside them.
func lateProvisioners(r *round) []provisioners {
	type list struct {
		first  **program.Resource
		length int
	}
	var lists []list
	sharing := map[list][]*moduleNode{}
	for _, late := range r.late {
		if len(late.Spec.Provisions) == 0 {
			continue
		}
		key := list{&late.Spec.Provisions[0], len(late.Spec.Provisions)}
		if sharing[key] == nil {
			lists = append(lists, key)
		}
		sharing[key] = append(sharing[key], late)
	}
	var groups []provisioners
	for _, key := range lists {
		modules := sharing[key]
		slices.SortStableFunc(modules, func(a, b *moduleNode) int { return cmp.Compare(a.TasksBefore, b.TasksBefore) })
		size := 1
		if len(modules)*key.length > maxLateWaits {
			size = len(modules)
		}
		for group := range slices.Chunk(modules, size) {
			groups = append(groups, provisioners{group, group[0].Spec.Provisions})
		}
	}
	return groups
}

// writtenBefore counts the modules that stand before a task.
func (p provisioners) writtenBefore(task *taskNode) int {
	count, _ := slices.BinarySearchFunc(p.modules, task.Order+1, func(late *moduleNode, order int) int { return cmp.Compare(late.TasksBefore, order) })
	return count
}

// lateTasksInPlace makes a machine's tasks wait for a late module that was written before them, and
// may declare tasks on it. So does its replacement. Neither does if the module's inputs wait for it.
func (o *ordering) lateTasksInPlace(ctx context.Context) {
	r := o.round
	groups := lateProvisioners(r)
	if len(groups) == 0 {
		return
	}
	hasRollout := slices.ContainsFunc(r.resources, func(n *resourceNode) bool {
		return slices.ContainsFunc(n.tasks, func(task *taskNode) bool { return task.Spec.Rollout != nil })
	})
	for _, group := range groups {
		group.modules = slices.DeleteFunc(slices.Clone(group.modules), func(late *moduleNode) bool { return !late.isChosen() })
		var expanded []dag.Vertex // for each module, a vertex that waits for it and all before it
		waitForFirst := func(v dag.Vertex, count int) {
			for len(expanded) < count {
				next := o.expansionOf(ctx, group.modules[len(expanded)])
				if len(expanded) > 0 {
					both := r.graph.Add()
					r.graph.After(both, next)
					r.graph.After(both, expanded[len(expanded)-1])
					next = both
				}
				expanded = append(expanded, next)
			}
			if count > 0 {
				r.graph.Wait(v, dag.Edge{From: expanded[count-1], Soft: true})
			}
		}
		for _, spec := range group.resources {
			n := r.resource(spec)
			if n == nil {
				continue
			}
			if n.isReplaced() && !n.planned.life.Gone {
				waitForFirst(n.Vertex, len(group.modules))
			}
			// A rolled task that is out of sight needs its turn before the earlier ones run.
			mayBeRolled := hasHiddenTask(r, n, func(rec *record.Task) bool { return rec.Peer != "" || hasRollout })
			for _, task := range n.tasks {
				switch {
				case !task.mayRun():
				case mayBeRolled:
					waitForFirst(task.Vertex, len(group.modules))
				default:
					waitForFirst(task.Vertex, group.writtenBefore(task))
				}
			}
		}
	}
	r.graph.Harden()
}

// hasHiddenTask reports whether state has a task of n that is not declared now, and that matches.
func hasHiddenTask(r *round, n *resourceNode, matches func(*record.Task) bool) bool {
	if l := r.session.records.Current(n.Address); l != nil {
		for name, rec := range l.Tasks {
			if r.find(n.Address.Task(name)) == nil && matches(rec) {
				return true
			}
		}
	}
	return false
}
