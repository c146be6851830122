package removal

import (
	"slices"

	"github.com/starprov/starprov/runtime/internal/address"
	"github.com/starprov/starprov/runtime/internal/dag"
)

// Order adds the waits of in.Lives to g, which has no cycle before or after. Records were written at
// different times, so the orders that they ask for can contradict each other and the script. The rules
// are therefore added from the most important to the least, and a wait that would close a cycle gives way.
func Order(g *dag.Graph, in Input) {
	o := &orderer{graph: g, in: in}
	for _, l := range in.Lives {
		o.place(l)
	}
	for _, rule := range []func(){
		o.machinesOutlastSteps,
		o.livesOutlastPrunings,
		o.objectsOutlastHolders,
		o.stepsBeforeSuccessors,
		o.successorsBeforeSteps,
		o.stepsInReverse,
		o.stepsBeforePrunings,
		o.undecidedFirst,
		o.inputsFirst,
		o.dependentsFirst,
		o.usersFirst,
		o.namesAreFreedFirst,
		o.readersLetGoFirst,
		o.allOrNothing,
	} {
		rule()
		o.harden()
	}
}

type orderer struct {
	graph *dag.Graph
	in    Input
	// hasSoft says that a wait was added since the last harden.
	hasSoft bool
	// cycles holds the sets of work in which some life must go before its successor's inputs are made.
	cycles []cycle
}

// prefer makes v wait for from, unless that turns out to close a cycle.
func (o *orderer) prefer(v, from dag.Vertex) {
	o.graph.Wait(v, dag.Edge{From: from, Soft: true})
	o.hasSoft = true
}

func (o *orderer) harden() {
	if o.hasSoft {
		o.graph.Harden()
		o.hasSoft = false
	}
}

// place adds the waits that never give way.
func (o *orderer) place(l *Life) {
	l.Start = l.End
	for _, steps := range slices.Backward(l.Steps) {
		o.graph.After(l.Start, steps.Vertex)
		l.Start = steps.Vertex
	}
	switch l.Fate {
	case DeletedFirst:
		o.graph.Wait(l.Confirm, o.graph.Waits(l.Successor.Vertex)...)
		o.graph.After(l.Successor.Vertex, l.End)
	case Overwritten:
		o.graph.After(l.Successor.Vertex, l.End)
	case DeletedLast:
		o.graph.After(l.Start, l.Successor.Vertex)
		o.graph.After(l.End, l.Successor.settled())
	}
}

// machinesOutlastSteps keeps a machine until the destroy steps that connect to it have run.
func (o *orderer) machinesOutlastSteps() {
	users := map[string][]dag.Vertex{}
	for _, l := range o.in.Lives {
		for _, steps := range l.Steps {
			for _, id := range steps.Machines {
				if id != l.ID {
					users[id] = append(users[id], steps.Vertex)
				}
			}
		}
	}
	for _, l := range o.in.Lives {
		for _, steps := range users[l.ID] {
			o.prefer(l.End, steps)
		}
	}
}

// livesOutlastPrunings keeps a machine until the things on it are removed, and a resource until its tasks' are.
func (o *orderer) livesOutlastPrunings() {
	lives := o.livesByID()
	for _, pruning := range o.in.Prunings {
		for _, id := range pruning.Machines {
			if l := lives[id]; l != nil {
				o.prefer(l.End, pruning.Vertex)
			}
		}
		if l := lives[pruning.Life]; l != nil && l.Fate == Deleted {
			o.prefer(l.End, pruning.Vertex)
		}
	}
}

// stepsBeforePrunings leaves a resource's destroy steps the things that its tasks have made.
func (o *orderer) stepsBeforePrunings() {
	lives := o.livesByID()
	for _, pruning := range o.in.Prunings {
		if l := lives[pruning.Life]; l != nil && l.Fate == Deleted {
			for _, steps := range l.Steps {
				o.prefer(pruning.Vertex, steps.Vertex)
			}
		}
	}
}

// livesByID is empty unless something is pruned.
func (o *orderer) livesByID() map[string]*Life {
	lives := map[string]*Life{}
	if len(o.in.Prunings) > 0 {
		for _, l := range o.in.Lives {
			lives[l.ID] = l
		}
	}
	return lives
}

// objectsOutlastHolders deletes no object that another one, which also goes, may refer to.
func (o *orderer) objectsOutlastHolders() {
	deleted := o.newGates(o.in.Records.Holds)
	for _, l := range o.in.Lives {
		if l.Real {
			deleted.feed(l.Holds, l.End)
		}
	}
	for _, l := range o.in.Lives {
		if l.Real {
			deleted.await(l.End, l.Address)
		}
	}
}

// stepsBeforeSuccessors keeps destroy steps from undoing what a successor did on the same machine.
func (o *orderer) stepsBeforeSuccessors() {
	undone, decided := placeGates{orderer: o}, placeGates{orderer: o}
	for _, l := range o.in.Lives {
		for _, steps := range l.Steps {
			for _, task := range steps.Before {
				o.prefer(task, steps.Vertex)
			}
			if l.Dropped {
				undone.feed(steps.Places, steps.Vertex)
			}
		}
	}
	for _, l := range o.in.Undecided {
		decided.feed(l.Places, l.Vertex)
	}
	for _, task := range o.in.Newcomers {
		undone.await(task.Vertex, task.Places)
	}
	o.harden()
	for _, task := range o.in.Newcomers {
		decided.await(task.Vertex, task.Places)
	}
}

// successorsBeforeSteps keeps a create-first life in service until its successor is provisioned.
func (o *orderer) successorsBeforeSteps() {
	for _, l := range o.in.Lives {
		if l.Fate == DeletedLast || l.Fate == Superseded {
			o.preferAll(l, l.Successor.settled())
		}
	}
}

// preferAll makes as much of a life's end as can be wait for from.
func (o *orderer) preferAll(l *Life, from dag.Vertex) {
	for _, steps := range l.Steps {
		o.prefer(steps.Vertex, from)
	}
	o.prefer(l.End, from)
}

// undecidedFirst keeps a life until it is known whether those that need it must go before it.
func (o *orderer) undecidedFirst() {
	decided := o.newGates(o.in.Records.Needs)
	for _, l := range o.in.Undecided {
		decided.feed(l.Needs, l.Vertex)
	}
	for _, l := range o.in.Lives {
		if l.Fate != Overwritten {
			decided.await(l.Start, l.Address)
		}
	}
}

// dependentsFirst ends lives in the reverse of the order that they began in.
func (o *orderer) dependentsFirst() {
	o.endAfter(o.newGates(o.in.Records.Needs), func(l *Life) []address.Address { return l.Needs })
}

// usersFirst ends a life after those whose tasks waited for it.
func (o *orderer) usersFirst() {
	o.endAfter(o.newGates(o.inLists), func(l *Life) []address.Address { return l.Uses })
}

func (o *orderer) endAfter(ended *gates, waits func(*Life) []address.Address) {
	for _, l := range o.in.Lives {
		if l.Fate != Overwritten {
			ended.feed(waits(l), l.End)
		}
	}
	for _, l := range o.in.Lives {
		switch l.Fate {
		case Overwritten:
		case DeletedFirst:
			// Nothing depends on this order, so it must not stop a replacement that others have gone for.
			ended.follow(l.Start, l.Address)
		default:
			ended.await(l.Start, l.Address)
		}
	}
}

// inLists looks into shared lists, and not past resources.
func (o *orderer) inLists(item address.Address) []address.Address {
	if item.HasType() {
		return nil
	}
	return o.in.Records.Needs(item)
}

// namesAreFreedFirst lets a resource that was renamed without moved(...) free its name before the new
// one takes it, and deletes what needs a resource before that is updated.
func (o *orderer) namesAreFreedFirst() {
	if len(o.in.Resources) == 0 {
		return
	}
	byType, deleted := o.newGates(nil), o.newGates(o.in.Records.Needs)
	for _, l := range o.in.Lives {
		if l.Dropped {
			byType.feed([]address.Address{address.Address(l.Address.Type())}, l.End)
		}
		if l.Fate != Overwritten {
			deleted.feed(l.Needs, l.End)
		}
	}
	for _, r := range o.in.Resources {
		if r.Created {
			byType.followIfPossible(r.Vertex, address.Address(r.Address.Type()))
		} else if r.Updated {
			deleted.followIfPossible(r.Vertex, r.Address)
		}
	}
}

// readersLetGoFirst lets what referred to a life be changed before that life goes.
func (o *orderer) readersLetGoFirst() {
	settled, updated := o.newGates(o.inLists), o.newGates(o.inLists)
	for _, r := range o.in.Resources {
		settled.feed(slices.Concat(r.Needs, r.Uses), r.settled())
		if r.Updated {
			updated.feed(r.Needs, r.Vertex)
		}
	}
	gateOf := map[*Life]dag.Vertex{}
	for _, l := range o.in.Lives {
		readers := updated
		switch l.Fate {
		case DeletedFirst, Overwritten:
			continue
		case DeletedLast, Superseded:
			readers = settled
		}
		if gate, isFed := readers.byItem[l.Address]; isFed {
			gateOf[l] = gate
			o.graph.After(l.End, gate)
		}
	}
	o.harden()
	// Destroy steps that go before a successor's task cannot also wait for those who read it.
	for _, l := range o.in.Lives {
		if gate, isFed := gateOf[l]; isFed {
			o.preferAll(l, gate)
		}
	}
}
