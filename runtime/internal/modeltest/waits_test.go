package modeltest

// A relation gives a set of items for each item.
type relation [maxID + 1]set

func (r *relation) of(items set) set {
	var union set
	for i := range items.all() {
		union |= r[i]
	}
	return union
}

// leadingTo returns the items whose sets hold one of targets.
func (r *relation) leadingTo(targets set) set {
	var found set
	for i, related := range r {
		if related&targets != 0 {
			found |= setOf(id(i))
		}
	}
	return found
}

func (r relation) closed() relation {
	for i := range r {
		for before := set(0); before != r[i]; {
			before = r[i]
			r[i] |= r.of(before)
		}
	}
	return r
}

// waits is "What waits for what" of the language's manual, at any depth. A module stands for its start.
type waits struct {
	// must holds what an item is sure to wait for. may adds what it would wait for but for a group, so
	// that the order of a group's waves lies between the two.
	must, may relation
	// cyclic holds the items on a cycle that no group resolves.
	cyclic set
}

// findWaits leaves the hidden tasks out of their resources' tasks, as they are until their module is called.
func (l *layout) findWaits(hidden set) waits {
	var hard, soft, both relation
	for _, it := range l.order {
		hard[it.id], soft[it.id] = l.directWaits(it, hidden)
		always, byReading := l.directWaits(it, 0)
		both[it.id] = always | byReading
	}
	w := waits{may: both.closed()}
	for i, upstream := range hard.closed() {
		if upstream.has(id(i)) {
			w.cyclic |= setOf(id(i))
		}
	}
	for _, it := range l.order {
		hard[it.id] |= soft[it.id] &^ w.may.leadingTo(setOf(it.id))
	}
	w.must = hard.closed()
	return w
}

// directWaits returns what an item waits for with no exception, and the tasks that it waits for by reading.
func (l *layout) directWaits(it *item, hidden set) (hard, soft set) {
	hard = setOf(it.module, it.provider, it.owner) | setOf(it.after...) | setOf(it.watch...)
	if it.kind == task {
		hard |= l.tasksBefore(it) &^ hidden
	}
	for _, target := range it.dependsOn {
		hard |= setOf(target) | l.members[target]
		if l.byID[target].kind.hasLives() {
			hard &^= l.members[target] & hidden
		}
	}
	for _, r := range l.refs(it) {
		if r.attribute == input {
			continue
		}
		hard |= setOf(r.to)
		if r.to != it.owner {
			soft |= l.members[r.to] &^ hidden
		}
		for _, through := range l.between(r.to, it.module) {
			for member := range l.covered(through).all() {
				if owner := l.byID[member].owner; owner != 0 {
					hard |= setOf(owner)
					soft |= setOf(member)
				} else {
					hard |= setOf(member)
				}
			}
		}
	}
	return hard, soft
}

// visitors returns the tasks that the given modules declare on resources outside them.
func (l *layout) visitors(modules set) set {
	return l.where(func(it *item) bool {
		return it.kind == task && l.around(it.id)&^l.around(it.owner)&modules != 0
	})
}

// inGroups returns the resources whose tasks would wait for those of another resource, and those for them.
func (l *layout) inGroups() set {
	var members set
	for t := range l.ofKind(task).all() {
		for other := range (l.may[t] & l.ofKind(task)).all() {
			if l.may[other].has(t) && l.byID[other].owner != l.byID[t].owner {
				members |= setOf(l.byID[t].owner)
			}
		}
	}
	return members
}
