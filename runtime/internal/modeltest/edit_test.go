package modeltest

import "slices"

// edit changes the script as its author might.
func (g *generator) edit() {
	edits := []func(){
		g.changeImage, g.changeImage, g.changeImage, g.changeImage,
		g.changeCommand, g.changeCommand, g.changeReadTask, g.changeReadTask, g.changeReadTask, g.changeSize, g.changeSize,
		g.changeReads, g.changeSetting, g.changeSetting, g.addOne, g.dropOne, g.restoreOne, g.swapTwo,
		g.changeConfig, g.changeConfig, g.changeReactions,
		g.renameWithMoved, g.renameWithoutMoved, g.moveResource, g.moveTask,
	}
	if g.some(func(it *item) bool { return it.rollout == 1 }) != nil && g.oneIn(2) {
		edits = []func(){g.changeFleet}
	}
	g.try(pick(g, edits...))
}

// change calls edit on some item that matches, if there is one.
func (g *generator) change(matches func(*item) bool, edit func(*item)) {
	if it := g.some(matches); it != nil {
		g.edited |= setOf(it.id)
		edit(it)
	}
}

// bump changes a version, at times back to what it was.
func (g *generator) bump(version *int) {
	if *version > 0 && g.oneIn(3) {
		*version--
	} else {
		*version++
	}
}

// changeImage replaces a resource: half the time one that others wait for, if there is one.
func (g *generator) changeImage() {
	l := layOut(g.script)
	choices := l.must.of(l.where(isResource)) & l.where(isResource)
	if choices == 0 || g.oneIn(2) {
		choices = l.where(isResource)
	}
	g.change(func(it *item) bool { return choices.has(it.id) }, func(it *item) { g.bump(&it.image) })
}

func (g *generator) changeSize() { g.change(is(box), func(it *item) { g.bump(&it.size) }) }

func (g *generator) changeCommand() {
	g.change(is(task), func(it *item) {
		g.bump(pick(g, &it.size, &it.size, &it.size, &it.result, &it.result, &it.image, &it.undoVersion))
	})
}

func (g *generator) changeConfig() {
	g.change(func(it *item) bool { return it.config != 0 }, func(it *item) { g.bump(&it.config) })
}

func (g *generator) changeReactions() {
	g.change(is(task), func(it *item) {
		if it.reaction != 0 && !g.oneIn(3) {
			g.bump(&it.reaction)
		} else {
			g.addReactions(it)
		}
	})
}

// changeReadTask makes a task run whose result is read, and seldom makes that result another.
func (g *generator) changeReadTask() {
	var read set
	for _, it := range g.items {
		for _, r := range slices.Concat(it.forcing, it.links) {
			read |= setOf(r.to)
		}
		read |= setOf(it.dependsOn...)
	}
	g.change(func(it *item) bool { return it.kind == task && read.has(it.id) }, func(it *item) { g.bump(pick(g, &it.size, &it.size, &it.result)) })
}

// changeFleet changes the same thing in every member of the first rollout.
func (g *generator) changeFleet() {
	var members set
	for _, it := range g.items {
		if it.rollout == 1 {
			members |= setOf(it.owner)
		}
	}
	machines, rolled := g.oneIn(2), g.oneIn(2)
	for i := range g.items {
		it := &g.items[i]
		if machines && members.has(it.id) {
			it.image++
		} else if !machines && members.has(it.owner) && rolled == (it.rollout == 1) {
			it.size++
		}
		if members.has(it.id) || members.has(it.owner) {
			g.edited |= setOf(it.id)
		}
	}
}

func (g *generator) changeReads() {
	g.change(isWaitable, func(it *item) {
		switch {
		case g.oneIn(4):
			it.dependsOn = g.someWaits()
		case it.kind == null || it.kind == instance || it.kind == box && g.oneIn(2):
			it.forcing = g.someRefs(it.module, 2)
		default:
			it.links = g.someRefs(it.module, 2)
		}
	})
}

func (g *generator) changeSetting() {
	g.change(is(box, null, instance, task, module), func(it *item) {
		switch {
		case it.kind == module:
			it.late = !it.late
		case it.kind == task && g.oneIn(3):
			it.on = pick(g, 0, g.someID(is(box, instance)))
		case it.kind == task && it.kept:
			it.policy = pick(g, "", "once")
		case it.kind == task:
			it.policy = pick(g, "", "", "always")
		case it.guarded || g.draws("guard", 2):
			it.guarded = !it.guarded
		default:
			it.createFirst = !it.createFirst
		}
	})
}

func (g *generator) addOne() { g.addSomething(pick(g, 0, g.someID(is(module)))) }

func (g *generator) dropOne() {
	// A module that was renamed, or that something has left, is a link in a chain of moves.
	moved := g.some(func(it *item) bool { return it.renames > 0 }) != nil
	g.change(func(it *item) bool { return it.kind != module || !moved }, func(it *item) {
		if it.renames == 0 {
			g.dropped = append(g.dropped, *it)
		}
		g.script = g.without(it.id)
	})
}

func (g *generator) restoreOne() {
	if it := pick(g, g.dropped...); it.id != 0 && g.index(it.id) < 0 {
		g.items = append(g.items, it)
		g.dropped = only(g.dropped, func(other item) bool { return other.id != it.id })
	}
}

func (g *generator) swapTwo() {
	if len(g.items) > 1 {
		n := g.IntN(len(g.items) - 1)
		g.items[n], g.items[n+1] = g.items[n+1], g.items[n]
	}
}

func (g *generator) renameWithMoved() {
	g.change(is(box, null, instance, task, module), func(it *item) { it.renames++ })
}

// renameWithoutMoved makes a resource and its tasks new items, which others then read in their place.
func (g *generator) renameWithoutMoved() {
	old := g.someID(isResource)
	renamed := map[id]id{}
	for _, it := range g.items {
		if old != 0 && (it.id == old || it.owner == old) {
			renamed[it.id] = g.lastID + id(len(renamed)) + 1
		}
	}
	if int(g.lastID)+len(renamed) > maxID {
		return
	}
	g.lastID += id(len(renamed))
	g.edited |= setOf(old)
	rename := func(i *id) {
		if now, ok := renamed[*i]; ok {
			*i = now
		}
	}
	g.script = g.withEach(func(it *item) {
		it.forcing, it.links = slices.Clone(it.forcing), slices.Clone(it.links)
		it.dependsOn, it.after = slices.Clone(it.dependsOn), slices.Clone(it.after)
		it.watch = slices.Clone(it.watch)
		for _, i := range []*id{&it.id, &it.owner, &it.on, &it.source} {
			rename(i)
		}
		for _, refs := range [][]ref{it.forcing, it.links} {
			for n := range refs {
				rename(&refs[n].to)
			}
		}
		for _, ids := range [][]id{it.dependsOn, it.after, it.watch} {
			for n := range ids {
				rename(&ids[n])
			}
		}
	})
}

// moveResource takes a resource and its tasks into a module, or out of one.
func (g *generator) moveResource() {
	target := g.someID(is(module))
	g.change(isResource, func(it *item) {
		if it.module != 0 {
			target = 0
		}
		it.module = target
		it.renames++
		for i := range g.items {
			if g.items[i].owner == it.id {
				g.items[i].module = target
			}
		}
	})
}

// moveTask takes a task out of the module that declares it on another's machine, or into a new late one.
func (g *generator) moveTask() {
	moved := g.someID(func(it *item) bool { return it.kind == task && (it.policy == "once" || g.oneIn(2)) })
	if moved == 0 {
		return
	}
	at := g.index(moved)
	it := g.items[at]
	home := g.items[g.index(it.owner)].module
	if it.module != home {
		g.items[at].module = home
		return
	}
	probe := g.add(item{kind: task, module: home, owner: g.add(item{kind: null, module: home})})
	late := g.add(item{kind: module, module: home, late: true, links: []ref{{to: probe, attribute: stdout}}})
	if late != 0 {
		g.items[at].module = late
		added := len(g.items) - 3
		g.items = slices.Concat(g.items[:at], g.items[added:], g.items[at:added])
	}
}

// mistake returns the script with a fault that its author takes back after one command.
func (g *generator) mistake() script {
	s := g.clone()
	l := layOut(s)
	first, second := g.someID(isResource), g.someID(isResource)
	guarded := g.someID(func(it *item) bool { return it.guarded })
	victim := g.someID(is(task))
	switch {
	case guarded != 0:
		return s.without(guarded)
	case l.where(func(it *item) bool { return it.late }) != 0:
		// A late module's mistakes show only in the middle of an apply.
	case first != second && g.oneIn(2):
		s.items[s.index(first)].claim = maxID + 1
		s.items[s.index(second)].claim = maxID + 1
	case victim != 0:
		it := &s.items[s.index(victim)]
		it.dependsOn = with(it.dependsOn, it.owner)
	}
	return s
}
