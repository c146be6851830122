package engine

import (
	"fmt"
	"maps"
	"slices"

	"github.com/starprov/starprov/runtime/internal/address"
	"github.com/starprov/starprov/runtime/internal/dag"
	"github.com/starprov/starprov/runtime/internal/record"
	"github.com/starprov/starprov/runtime/internal/removal"
)

// protection keeps what is excluded from being touched, and all that it needs from being deleted. That
// can leave out a replacement, and so more that must be protected in its turn.
type protection struct {
	round     *round
	followers dag.Followers
	// neededBy maps each protected address to the one that was left out, and needs it.
	neededBy map[address.Address]address.Address
	queue    []address.Address
	// machines holds the lives that the destroy steps of what is protected connect to.
	machines map[*record.Life]bool
}

func protectExcluded(r *round) *protection {
	s := r.session
	p := &protection{round: r, neededBy: map[address.Address]address.Address{}, machines: map[*record.Life]bool{}}
	if !s.options.filters() && !s.ledger.WithholdsAny() {
		return p
	}
	p.followers = r.graph.Followers()
	for _, n := range r.resources {
		isOut := func(own node) bool { return own.state().choice == excluded || isExcluded(s, own) }
		if isOut(n) || slices.ContainsFunc(n.tasks, func(task *taskNode) bool { return isOut(task) }) {
			p.keep(n.Address, n.Address)
		}
	}
	for _, l := range s.records.Filter(p.isExcluded) {
		p.keep(l.Address, l.Address)
	}
	p.spread()
	return p
}

func (p *protection) isExcluded(l *record.Life) bool {
	s := p.round.session
	if late := p.round.lateModuleAround(l.Address); late != nil && late.choice == excluded {
		return true
	}
	for name := range l.Tasks {
		if choiceOfRecorded(p.round, l, name) == excluded {
			return true
		}
	}
	return l.Address.MatchesAny(s.options.Excludes) || s.ledger.IsWithheld(lifeKey(l))
}

func (p *protection) keeps(l *record.Life) bool { return p.neededBy[l.Address] != "" }

func (p *protection) keep(item, neededBy address.Address) {
	if p.neededBy[item] == "" {
		p.neededBy[item] = neededBy
		p.queue = append(p.queue, item)
	}
}

// spread protects all that the queued items need, and leaves out the replacements that would delete any of it.
func (p *protection) spread() {
	records := p.round.session.records
	for len(p.queue) > 0 {
		var found []*resourceNode
		for len(p.queue) > 0 {
			item := p.queue[0]
			p.queue = p.queue[1:]
			for _, needed := range records.WaitsOf(item) {
				p.keep(needed, p.neededBy[item])
			}
			for _, l := range records.Lives(item) {
				for _, machine := range records.MachinesOf(l) {
					p.machines[machine] = true
				}
			}
		}
		for _, n := range p.round.resources {
			if p.neededBy[n.Address] != "" && n.isChosen() && n.isReplaced() {
				found = append(found, n)
			}
		}
		for _, n := range found {
			if n.isChosen() && p.isHarmedBy(n) {
				p.round.session.warn(n.At(), p.whyKept(n), "an apply without --exclude replaces it")
				p.leaveOut(n)
			}
		}
	}
}

// isHarmedBy reports whether replacing a protected resource would take something from what is left out.
func (p *protection) isHarmedBy(n *resourceNode) bool {
	l := n.planned.life
	hasTaskLeftOut := slices.ContainsFunc(l.TaskNames(), func(name string) bool {
		return choiceOfRecorded(p.round, l, name) == excluded && (!l.Gone || len(l.Tasks[name].Destroy) > 0)
	})
	switch {
	case l.Gone:
		return hasTaskLeftOut
	case isBare(l):
		return hasTaskLeftOut || p.machines[l] // nothing is lost with a mere record
	}
	return !n.planned.createFirst // the old life is then kept beside the new
}

func (p *protection) whyKept(n *resourceNode) string {
	if by := p.neededBy[n.Address]; by != n.Address {
		return fmt.Sprintf("replacing %s is left out too, because %s is left out and needs it", n.Address, by)
	}
	return fmt.Sprintf("replacing %s is left out too, because a task of it is", n.Address)
}

// leaveOut takes a planned node out of the round, with all that waits for it.
func (p *protection) leaveOut(first node) {
	r := p.round
	r.leavesOut = true
	followers := dag.Reach([]dag.Vertex{first.At().Vertex}, func(v dag.Vertex) []dag.Vertex {
		if n := r.nodeAt(v); n != nil && n.state().choice == excluded {
			return nil
		}
		return p.followers.Of(v)
	})
	for _, v := range slices.Sorted(maps.Keys(followers)) {
		switch n := r.nodeAt(v).(type) {
		case nil, *requirementNode:
			continue
		case *outputNode:
			n.planned = nil
			continue
		case *resourceNode:
			n.planned = nil
			p.keep(n.Address, n.Address)
		case *taskNode:
			p.keep(n.resource.Address, n.resource.Address)
		case *providerNode:
			n.bound = nil
		case *moduleNode:
			for _, l := range r.session.records.Filter(func(l *record.Life) bool { return l.Address.IsInside(n.Address) }) {
				p.keep(l.Address, l.Address)
			}
		}
		*r.nodes[v].state() = nodeState{choice: excluded}
	}
}

// holdSuccessors leaves out each task whose work the destroy steps of a life that is kept might undo
// later. It reports whether it left any out.
func (p *protection) holdSuccessors(kept []*record.Life) (leftOut bool) {
	r := p.round
	if len(kept) == 0 {
		return false
	}
	candidates := firstRuns(r)
	for _, l := range kept {
		for _, task := range successorsOf(r, l, candidates) {
			if task.isChosen() {
				summary := fmt.Sprintf("%s is left out too, because the destroy steps of %s are still to run on its machine, and might undo it", task.Address, l.Address)
				r.session.warn(task.At(), summary, "apply the two together")
				p.leaveOut(task)
				leftOut = true
			}
		}
	}
	p.spread()
	return leftOut
}

// stillRead returns the addresses whose earlier lives something that is left out may still read.
func stillRead(r *round) map[address.Address]bool {
	records := r.session.records
	read := map[address.Address]bool{}
	var note func(items []address.Address)
	note = func(items []address.Address) {
		for _, item := range items {
			if !read[item] && record.IsWaitsKey(item) {
				note(records.NeedsOf(item))
			}
			read[item] = true
		}
	}
	for _, n := range r.resources {
		l := records.Current(n.Address)
		hasTaskLeftOut := slices.ContainsFunc(n.tasks, func(task *taskNode) bool { return !task.isChosen() })
		if l != nil && len(r.late) > 0 {
			isLeftOut := func(name string) bool { return choiceOfRecorded(r, l, name) != chosen }
			hasTaskLeftOut = hasTaskLeftOut || slices.ContainsFunc(l.TaskNames(), isLeftOut)
		}
		if l != nil && !n.isChosen() {
			read[n.Address] = true
			note(l.Needs)
		}
		if l != nil && hasTaskLeftOut {
			read[n.Address] = true
			note(l.Uses)
		}
	}
	return read
}

// addReadByEarlierLives adds to read what the earlier lives refer to that stay beside their successors.
// An old machine that is kept must keep its old subnet.
func addReadByEarlierLives(r *round, read map[address.Address]bool, protected *protection) {
	records := r.session.records
	var queue []*resourceNode
	for _, n := range r.resources {
		if read[n.Address] || slices.ContainsFunc(records.Lives(n.Address), protected.keeps) {
			queue = append(queue, n)
		}
	}
	for ; len(queue) > 0; queue = queue[1:] {
		n := queue[0]
		createsFirst := n.isReplaced() && fateOf(n.planned) == removal.DeletedLast
		for _, l := range records.Lives(n.Address) {
			if !isReal(l) || l == records.Current(n.Address) && !createsFirst {
				continue
			}
			for _, item := range directNeeds(records, l) {
				if needed := r.declared(item); needed != nil && !read[item] {
					read[item] = true
					queue = append(queue, needed)
				}
			}
		}
	}
}
