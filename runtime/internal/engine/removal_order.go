package engine

import (
	"slices"

	"github.com/starprov/starprov/runtime/internal/address"
	"github.com/starprov/starprov/runtime/internal/dag"
	"github.com/starprov/starprov/runtime/internal/record"
	"github.com/starprov/starprov/runtime/plan"
)

// orderRemovals puts the removals into the graph. Records were written at different times, so the
// orders that they ask for can contradict each other. They are added from the most important to the
// least, and each gives way where it would close a cycle.
func (r *round) orderRemovals() {
	if len(r.removals) == 0 {
		return
	}
	o := &removalOrder{round: r, gates: map[gateKey]dag.Vertex{}}
	for _, rm := range r.removals {
		if !rm.inline {
			o.place(rm)
		}
		if rm.postponed {
			o.deferred = append(o.deferred, rm)
		} else if !rm.inline {
			o.active = append(o.active, rm)
		}
	}
	for _, order := range []func(){o.dependentsFirst, o.stepsInReverse, o.deferredFirst, o.inputsFirst, o.earlierInputsFirst, o.deleteBeforeCreate, o.detachFirst} {
		order()
		r.Harden()
	}
}

type removalOrder struct {
	*round
	active, deferred []*removal
	gates            map[gateKey]dag.Vertex
}

// gateKey names a join that waits for one kind of work on everything that depends on an item.
type gateKey struct {
	kind gateKind
	item address.Address
}

type gateKind uint8

const (
	neederDeleted   gateKind = iota // what needs the item is deleted
	userFinished                    // the destroy steps that use it have run
	userDeleted                     // what has tasks that use it is deleted
	neederUpdated                   // what needed it is updated
	readerSettled                   // what read it is applied, with its tasks
	deferredDecided                 // the fate of each deferred life that needs or uses it is known
)

func (o *removalOrder) place(rm *removal) {
	o.add(&rm.steps)
	o.After(o.add(rm), rm.steps.vertex)
	switch n := rm.successor; {
	case n == nil:
	case rm.createFirst:
		o.After(rm.steps.vertex, n.settled())
	default:
		rm.inputs = o.join(o.Waits(n.vertex)...)
		o.After(n.vertex, rm.vertex)
	}
}

// feed makes the gates of items wait for v. It passes through shared lists, and if deep through the
// resources in between, which may be staying.
func (o *removalOrder) feed(kind gateKind, items []address.Address, v dag.Vertex, deep bool) {
	for _, item := range items {
		gate, known := o.gates[gateKey{kind, item}]
		if !known {
			gate = o.join()
			if o.gates[gateKey{kind, item}] = gate; deep || record.IsWaitsKey(item) {
				o.feed(kind, o.records.NeedsOf(item), gate, deep)
			}
		}
		o.Wait(gate, dag.Edge{From: v, Soft: true})
	}
}

// await makes v wait for the gate of an address, if anything feeds that.
func (o *removalOrder) await(v dag.Vertex, kind gateKind, addr address.Address, orderOnly bool) {
	if gate, ok := o.gates[gateKey{kind, addr}]; ok {
		o.Wait(v, dag.Edge{From: gate, Soft: true, OrderOnly: orderOnly})
	}
}

// dependentsFirst deletes nothing that another life, or its destroy steps, still needs.
func (o *removalOrder) dependentsFirst() {
	for _, rm := range o.active {
		o.feed(neederDeleted, rm.life.Needs, rm.vertex, true)
		if len(rm.tasks) > 0 {
			o.feed(userFinished, rm.life.Uses, rm.steps.vertex, true)
		}
	}
	for _, rm := range o.removals {
		o.await(rm.end(), neederDeleted, rm.address, false)
		o.await(rm.end(), userFinished, rm.address, false)
	}
}

// end returns the vertex at which the life is forgotten.
func (rm *removal) end() dag.Vertex {
	if rm.inline {
		return rm.successor.vertex
	}
	return rm.vertex
}

// stepsInReverse runs destroy steps in the reverse of the order that tasks ran in.
func (o *removalOrder) stepsInReverse() {
	for _, rm := range o.active {
		o.feed(userDeleted, rm.life.Uses, rm.vertex, false)
	}
	for _, rm := range o.active {
		o.await(rm.steps.vertex, neederDeleted, rm.address, false)
	}
	o.Harden()
	for _, rm := range o.active {
		o.await(rm.steps.vertex, userDeleted, rm.address, false)
	}
}

// deferredFirst keeps a replaced life for the deferred ones that need it. A replacement that deletes
// first cannot wait for them if they are deferred until such a replacement is done.
func (o *removalOrder) deferredFirst() {
	if len(o.deferred) == 0 {
		return
	}
	var causes []dag.Vertex
	for _, n := range o.late {
		causes = append(causes, n.vertex)
	}
	for _, n := range o.providerByKey {
		if n.postponed {
			causes = append(causes, n.vertex)
		}
	}
	upstream := o.Upstream(causes, nil)
	circular := slices.ContainsFunc(o.removals, func(rm *removal) bool {
		return rm.successor != nil && (rm.inline || !rm.createFirst) && upstream[rm.successor.vertex]
	})
	for _, rm := range o.deferred {
		o.feed(deferredDecided, slices.Concat(rm.life.Needs, rm.life.Uses), rm.vertex, true)
	}
	for _, rm := range o.removals {
		switch {
		case rm.successor == nil, circular && (rm.inline || !rm.createFirst):
		case rm.inline:
			o.await(rm.end(), deferredDecided, rm.address, false)
		default:
			o.await(rm.steps.vertex, deferredDecided, rm.address, false)
		}
	}
}

// inputsFirst keeps a life until its successor can be created, so that a failure upstream, or an
// input that turns out as it was, costs no machine.
func (o *removalOrder) inputsFirst() {
	for _, rm := range o.active {
		if rm.inputs != dag.None {
			o.Wait(rm.steps.vertex, dag.Edge{From: rm.inputs, Soft: true})
		}
	}
}

// earlierInputsFirst is for a life that must go before its successor's inputs can be made, as a machine
// before its image. It stays until all is done that those inputs need and that waits for no deletion.
func (o *removalOrder) earlierInputsFirst() {
	var starts, inputs []dag.Vertex
	var early []*removal
	for _, rm := range o.active {
		starts = append(starts, rm.steps.vertex)
		if rm.inputs != dag.None && !slices.ContainsFunc(o.Waits(rm.steps.vertex), func(edge dag.Edge) bool { return edge.From == rm.inputs }) {
			early, inputs = append(early, rm), append(inputs, rm.inputs)
		}
	}
	if len(early) == 0 {
		return
	}
	blocked, wanted := o.Followers().Downstream(starts), o.Upstream(inputs, nil)
	// before stands for the unblocked work upstream of a blocked vertex.
	before := map[dag.Vertex]dag.Vertex{}
	for _, v := range o.Order(nil) {
		if !blocked[v] || !wanted[v] {
			continue
		}
		before[v] = o.join()
		for _, edge := range o.Waits(v) {
			if blocked[edge.From] {
				edge.From = before[edge.From]
			}
			o.Wait(before[v], edge)
		}
	}
	for _, rm := range early {
		if blocked[rm.inputs] {
			o.After(rm.steps.vertex, before[rm.inputs])
		}
		rm.inputs = dag.None
	}
}

// deleteBeforeCreate lets a resource that was renamed without moved(...) free its name first, and
// deletes what needs a resource before that is updated.
func (o *removalOrder) deleteBeforeCreate() {
	deleted := map[string]dag.Vertex{}
	for _, rm := range o.active {
		if _, declared := o.byAddress[rm.address]; !declared {
			resourceType := rm.address.Type()
			if _, ok := deleted[resourceType]; !ok {
				deleted[resourceType] = o.join()
			}
			o.After(deleted[resourceType], rm.vertex)
		}
	}
	for _, n := range o.resources {
		if n.change == nil || n.Data {
			continue
		} else if join, ok := deleted[n.Type]; ok && n.change.Action == plan.Create {
			o.Wait(n.vertex, dag.Edge{From: join, Soft: true, OrderOnly: true})
		} else if n.change.Action == plan.Update {
			o.await(n.vertex, neederDeleted, n.address, true)
		}
	}
}

// detachFirst lets what referred to a life be changed before that life is deleted.
func (o *removalOrder) detachFirst() {
	for _, n := range o.resources {
		l := o.records.Current(n.address)
		if n.planned == nil || l == nil {
			continue
		}
		if o.feed(readerSettled, slices.Concat(l.Needs, l.Uses), n.settled(), false); n.planned.action == plan.Update {
			o.feed(neederUpdated, l.Needs, n.vertex, false)
		}
	}
	for _, rm := range o.active {
		n, declared := o.byAddress[rm.address].(*resourceNode)
		switch {
		case o.options.Destroy, rm.successor != nil && !rm.createFirst:
		case declared:
			o.Wait(rm.steps.vertex, dag.Edge{From: n.settled(), Soft: true})
			o.await(rm.steps.vertex, readerSettled, rm.address, false)
		default:
			o.await(rm.steps.vertex, neederUpdated, rm.address, false)
		}
	}
}
