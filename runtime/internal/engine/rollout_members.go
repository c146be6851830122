package engine

import (
	"cmp"
	"context"
	"maps"
	"slices"

	"github.com/starprov/starprov/internal/quiet"
	"github.com/starprov/starprov/runtime/internal/address"
	"github.com/starprov/starprov/runtime/internal/graph"
	"github.com/starprov/starprov/runtime/internal/record"
	"github.com/starprov/starprov/runtime/program"
)

// findMembers lists the tasks of each rollout, with stand-ins for those that a late module hides.
func findMembers(ctx context.Context, r *round) error {
	r.members = map[*program.Rollout][]*taskNode{}
	for _, n := range r.resources {
		for _, task := range n.tasks {
			if spec := task.Spec.Rollout; spec != nil {
				r.members[spec] = append(r.members[spec], task)
				n.members = append(n.members, task)
			}
		}
	}
	for _, members := range r.members {
		// The peer should be one that no late module can hide.
		peer := members[max(0, slices.IndexFunc(members, func(task *taskNode) bool { return !isLate(task.Spec.Module) }))]
		for _, task := range members {
			task.peer = peer.Address
		}
	}
	turns, err := r.session.records.Turns()
	r.openTurns = turns
	if len(r.late) > 0 {
		addHiddenMembers(ctx, r)
	}
	return err
}

func isLate(m *program.Module) bool { return m != nil && (m.Expand != nil || isLate(m.Parent)) }

// unknownRollout stands for a rollout none of whose tasks is in sight. It is the most careful one.
var unknownRollout = &program.Rollout{Batch: 1}

// addHiddenMembers finds the rolled tasks that state has and that a late module may yet declare. Their
// machines must take turns to be replaced, though the module cannot be called before that.
func addHiddenMembers(ctx context.Context, r *round) {
	records := r.session.records
	rolloutOf := map[address.Address]*program.Rollout{}
	for spec, members := range r.members {
		for _, task := range members {
			rolloutOf[task.Address] = spec
			if rec := records.Current(task.resource.Address).Task(task.Spec.Name); rec != nil && rec.Peer != "" {
				rolloutOf[rec.Peer] = spec
			}
			if turn, isOpen := r.openTurns[task.Address]; isOpen {
				rolloutOf[turn.Peer] = spec
			}
		}
	}
	peers := map[address.Address]address.Address{}
	for addr, turn := range r.openTurns {
		peers[addr] = turn.Peer
	}
	for _, n := range r.resources {
		if l := records.Current(n.Address); l != nil {
			for name, rec := range l.Tasks {
				if rec.Peer != "" {
					peers[n.Address.Task(name)] = rec.Peer
				}
			}
		}
	}
	for spec, tasks := range rolledAsInState(ctx, r) {
		for _, addr := range tasks {
			peer := cmp.Or(peers[addr], tasks[0])
			if visible := r.members[spec]; len(visible) > 0 {
				peer = visible[0].peer
			}
			peers[addr], rolloutOf[peer] = peer, spec
		}
	}
	for _, addr := range slices.Sorted(maps.Keys(peers)) {
		if r.find(addr) != nil {
			continue
		}
		resource, name, _ := addr.CutTask()
		n := r.declared(resource)
		if n == nil && r.lateModuleAround(resource) == nil {
			continue
		}
		if n == nil {
			n = &resourceNode{Resource: &graph.Resource{Place: graph.Place{Address: resource}}}
		}
		spec := cmp.Or(rolloutOf[peers[addr]], unknownRollout)
		task := &graph.Task{Place: graph.Place{Address: addr, Pos: n.Pos}, Spec: &program.Task{Name: name, Rollout: spec}, Index: len(n.tasks) - 1}
		standIn := &taskNode{Task: task, resource: n, peer: peers[addr], isHidden: true}
		r.members[spec] = append(r.members[spec], standIn)
		n.members = append(n.members, standIn)
	}
}

// rolledAsInState finds the rollouts that deferred late modules hide, so that their machines are not all
// replaced at once. State may not know of them: they may be new, or recorded by the first release. So if
// such a machine is replaced, each module is called with its inputs as state has them.
func rolledAsInState(ctx context.Context, r *round) map[*program.Rollout][]address.Address {
	isReplaced := func(spec *program.Resource) bool {
		n := r.resource(spec)
		return n != nil && n.isReplaced()
	}
	if !slices.ContainsFunc(lateProvisioners(r), func(group provisioners) bool { return slices.ContainsFunc(group.resources, isReplaced) }) {
		return nil
	}
	rolled := map[*program.Rollout][]address.Address{}
	for _, late := range r.late {
		if len(late.Spec.Provisions) == 0 {
			continue
		}
		inputs, err := r.stateReader.values.Value(ctx, late.Spec.Inputs)
		if err != nil || !inputs.IsKnown() {
			continue
		}
		expansion, err := late.Spec.Expand(quiet.With(ctx), inputs)
		if err != nil {
			continue // its inputs may be out of date
		}
		for _, task := range expansion.Tasks {
			if task.Rollout != nil && r.resource(task.Resource) != nil {
				rolled[task.Rollout] = append(rolled[task.Rollout], address.Address(task.Address()))
			}
		}
	}
	return rolled
}

// downMembers holds, for each rollout, the resources that are down.
type downMembers map[*program.Rollout]map[address.Address]bool

func findDown(ctx context.Context, r *round) downMembers {
	s := r.session
	down := downMembers{}
	for spec, members := range r.members {
		down[spec] = map[address.Address]bool{}
		for _, task := range members {
			_, isOpen := r.openTurns[task.Address]
			// This session does not read what it leaves out.
			isLost := !task.resource.isChosen() && s.options.filters() && s.unfilteredPlan(ctx).lost[task.resource.Address]
			if isLost || task.isDown(s, isOpen) {
				down[spec][task.resource.Address] = true
			}
		}
	}
	return down
}

// isDown reports whether an earlier round or apply has left a member out of service, or it is lost.
func (n *taskNode) isDown(s *session, hasOpenTurn bool) bool {
	l := s.records.Current(n.resource.Address)
	if l != nil && (l.Gone || l.Status == record.StatusFailed) {
		return true
	}
	isPending := func(own *nodeState) bool { return own.change != nil || own.heldBack || !own.isChosen() }
	hasWork := n.isHidden || isPending(&n.resource.nodeState)
	for _, task := range n.resource.tasks[:n.Index+1] {
		if rec := l.Task(task.Spec.Name); rec != nil && !rec.Succeeded() {
			return true
		}
		hasWork = hasWork || isPending(&task.nodeState)
	}
	return hasOpenTurn && hasWork
}
