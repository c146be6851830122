package modeltest

import (
	"math/rand/v2"
	"slices"
)

// A generator draws a scenario. Each seed has only some features, so that those meet more often.
type generator struct {
	*rand.Rand
	script
	lastID  id
	enabled map[string]bool
	// everGuarded holds what state may protect, and so what the last script has to declare.
	everGuarded set
	dropped     []item
	// edited holds what the latest edits touched, for failures and flags to aim at.
	edited set
}

func (g *generator) oneIn(n int) bool { return g.IntN(n) == 0 }

// draws reports whether to use a feature here: one time in n, in the seeds that have it.
func (g *generator) draws(feature string, n int) bool {
	if _, decided := g.enabled[feature]; !decided {
		g.enabled[feature] = g.oneIn(2)
	}
	return g.enabled[feature] && g.oneIn(n)
}

func pick[T any](g *generator, choices ...T) T {
	if len(choices) == 0 {
		var none T
		return none
	}
	return choices[g.IntN(len(choices))]
}

// some returns an item of the script that matches, or nil. It may be changed until the next is added.
func (g *generator) some(matches func(*item) bool) *item {
	var found []*item
	for i := range g.items {
		if matches(&g.items[i]) {
			found = append(found, &g.items[i])
		}
	}
	return pick(g, found...)
}

func (g *generator) someID(matches func(*item) bool) id {
	if it := g.some(matches); it != nil {
		return it.id
	}
	return 0
}

func is(kinds ...kind) func(*item) bool {
	return func(it *item) bool { return slices.Contains(kinds, it.kind) }
}

var (
	isResource = is(box, null, instance)
	isReadable = is(box, null, instance, data, task)
	isWaitable = is(box, null, instance, data, task, module)
)

func (g *generator) refTo(target id) ref {
	read := ref{to: target, computed: g.oneIn(5)}
	switch g.items[g.index(target)].kind {
	case box:
		read.attribute = pick(g, idAttribute, idAttribute, ip, zone, zone, links)
	case instance:
		read.attribute = pick(g, idAttribute, host)
	case data:
		read.attribute = value
	case task:
		read.attribute = stdout
	default:
		read.attribute = idAttribute
	}
	return read
}

func (g *generator) someRefs(scope id, most int) []ref {
	var refs []ref
	for range g.IntN(most + 1) {
		if scope != 0 && g.oneIn(4) {
			refs = append(refs, ref{to: scope, attribute: input})
		} else if target := g.someID(isReadable); target != 0 {
			refs = append(refs, g.refTo(target))
		}
	}
	return refs
}

// add appends an item under a new id. It returns zero once there are no more.
func (g *generator) add(it item) id {
	if g.lastID == maxID {
		return 0
	}
	g.lastID++
	it.id = g.lastID
	g.items = append(g.items, it)
	g.edited |= setOf(it.id)
	return it.id
}

func (g *generator) someWaits() []id {
	if g.draws("depends_on", 4) {
		return []id{g.someID(isWaitable)}
	}
	return nil
}

func (g *generator) newResource(scope id) item {
	it := item{kind: pick(g, box, box, box, null, null, instance), module: scope, dependsOn: g.someWaits()}
	it.forcing = g.someRefs(scope, pick(g, 1, 1, 2))
	it.createFirst = g.draws("create first", 3)
	it.guarded = g.draws("guard", 12)
	it.ignoresImage = it.kind != instance && g.draws("ignore", 8)
	it.sharedHost = g.IntN(2)
	if g.draws("claims", 6) {
		it.claim = int(g.lastID) + 1
	}
	if it.kind == box {
		it.links = g.someRefs(scope, 1)
		it.imports = g.draws("import", 8)
		if !g.oneIn(3) {
			it.provider = g.someID(is(provider))
		}
	}
	return it
}

func (g *generator) newTask(scope, owner id) item {
	it := item{kind: task, module: scope, owner: owner, dependsOn: g.someWaits(), output: pick(g, steady, steady, steady, echo, volatile)}
	it.links = g.someRefs(scope, pick(g, 0, 1, 2))
	if g.oneIn(6) {
		it.forcing = g.someRefs(scope, 1)
	}
	if g.draws("triggers", 3) {
		it.after = []id{g.someID(is(task))}
	}
	if g.draws("elsewhere", 3) {
		it.on = g.someID(is(box, instance))
	}
	if g.draws("once", 3) {
		it.policy, it.kept = "once", true
	} else if g.draws("always", 8) {
		it.policy = "always"
	}
	if g.draws("undo", 1) || g.oneIn(6) {
		it.undos = pick(g, 0, 1, 1, 2)
	}
	if g.draws("stray rollout", 8) {
		it.rollout = 1 + g.IntN(2)
	}
	it.downloads = g.draws("files", 3)
	if g.draws("files", 2) {
		it.source = g.someID(func(other *item) bool { return other.downloads })
		it.sourceIsScript = g.oneIn(2)
		if it.source == 0 || g.oneIn(2) {
			it.source = min(g.lastID+1, maxID)
		}
	}
	g.addReactions(&it)
	return it
}

func (g *generator) addReactions(it *item) {
	if g.draws("notify", 2) {
		it.config, it.reaction = 1, pick(g, 0, 1, 1, 1)
	}
	it.readOnly = it.config != 0 && !g.oneIn(3)
	it.rescues = g.draws("rescue", 2)
	it.cleansUp = g.draws("rescue", 2)
	if g.draws("watch", 2) {
		it.watch = only([]id{g.someID(is(task)), pick(g, 0, g.someID(is(task)))}, func(i id) bool { return i != 0 })
	}
}

// addSomething adds one random declaration to a module, or to the top level.
func (g *generator) addSomething(scope id) {
	owner := g.some(func(it *item) bool { return isResource(it) && (it.module == scope || it.module == 0) })
	switch {
	case g.draws("modules", 6):
		g.addModule(scope)
	case g.draws("data", 5):
		g.add(item{kind: data, module: scope, links: g.someRefs(scope, 2), dependsOn: g.someWaits(), output: pick(g, steady, echo)})
	case scope == 0 && g.draws("providers", 10):
		g.add(item{kind: provider, tunnels: true, links: g.someRefs(0, 1), dependsOn: g.someWaits()})
	case owner != nil && g.oneIn(2):
		g.add(g.newTask(scope, owner.id))
	default:
		g.add(g.newResource(scope))
	}
}

func (g *generator) addModule(scope id) {
	added := g.add(item{kind: module, module: scope, late: g.oneIn(2), links: g.someRefs(scope, 2), dependsOn: g.someWaits()})
	for n := 1 + g.IntN(2); n > 0 && added != 0; n-- {
		g.addSomething(added)
	}
}

// addFleet adds alike machines whose last task is in a rollout.
func (g *generator) addFleet() {
	machine := g.newResource(0)
	machine.guarded, machine.claim = false, 0
	install, serve := g.newTask(0, 0), g.newTask(0, 0)
	serve.rollout, install.rollout = 1, pick(g, 0, 0, 0, 0, 2)
	serve.downloads, install.downloads, serve.source, install.source = false, false, 0, 0
	installs, follows, grouped := !g.oneIn(3), g.oneIn(2), g.oneIn(6)
	var members []id
	for range 3 + g.IntN(2) {
		members = append(members, g.add(machine))
	}
	for n, member := range members {
		install.owner, serve.owner = member, member
		if grouped {
			serve.links = []ref{{to: members[(n+1)%len(members)], attribute: idAttribute}}
		}
		if installs {
			first := g.add(install)
			if follows && g.draws("watch", 1) {
				serve.watch = []id{first}
			} else if follows {
				serve.after = []id{first}
			}
		}
		g.add(serve)
	}
}

// addGroup adds machines whose tasks read one another.
func (g *generator) addGroup() {
	members := []id{g.add(g.newResource(0)), g.add(g.newResource(0))}
	for n := range 2 + g.IntN(2) {
		it := g.newTask(0, members[n%2])
		it.links = []ref{g.refTo(members[(n+1)%2])}
		g.add(it)
	}
}

// addLateChain adds late modules of which each has the one before as its input.
func (g *generator) addLateChain() {
	last := g.add(g.newResource(0))
	for range 3 + g.IntN(2) {
		stage := g.add(item{kind: module, late: true, links: []ref{g.refTo(last)}})
		it := g.newResource(stage)
		it.forcing = []ref{{to: stage, attribute: input}}
		last = g.add(it)
	}
}

// addBuild adds a task, and a chain of resources that its result may replace.
func (g *generator) addBuild() {
	last := g.add(g.newTask(0, g.add(g.newResource(0))))
	for range 1 + g.IntN(3) {
		it := g.newResource(0)
		it.forcing = []ref{g.refTo(last)}
		last = g.add(it)
	}
}

// addLateWork adds a task, and resources that cannot be planned until it has run.
func (g *generator) addLateWork() {
	probe := g.add(g.newTask(0, g.add(g.newResource(0))))
	gate := item{kind: pick(g, module, provider), late: true, links: []ref{g.refTo(probe)}}
	if gate.kind == provider {
		gate.late, gate.tunnels = false, true
		if g.oneIn(2) {
			gate.links, gate.dependsOn = nil, []id{probe}
		}
		if probe != 0 && probe%2 == 0 { // a bastion that the task sets up
			gate.links = with(gate.links, ref{to: g.items[g.index(probe)].owner, attribute: idAttribute})
		}
	}
	added := g.add(gate)
	for range 1 + g.IntN(2) {
		if gate.kind == module {
			g.addSomething(added)
		} else {
			g.add(item{kind: box, provider: added, forcing: g.someRefs(0, 1), createFirst: g.draws("create first", 3)})
		}
	}
}

// addLookup adds a module of boxes, a data source that reads one of them, and a box that the answer may replace.
func (g *generator) addLookup() {
	network := g.add(item{kind: module})
	g.add(item{kind: box, module: network})
	read := g.add(item{kind: box, module: network})
	last := g.add(item{kind: data, links: []ref{g.refTo(read)}, output: pick(g, steady, echo)})
	for range 2 {
		last = g.add(item{kind: box, forcing: []ref{g.refTo(last)}})
	}
}

func (g *generator) firstScript() {
	for n := range g.rollouts {
		g.rollouts[n] = rollout{batch: pick(g, 1, 1, 2), maxFailures: pick(g, 0, 0, 1)}
	}
	for range g.IntN(3) {
		g.try(func() { g.addSomething(0) })
	}
	more := 2 + g.IntN(5)
	if !g.oneIn(3) {
		g.try(pick(g, g.addFleet, g.addFleet, g.addFleet, g.addGroup, g.addLateChain, g.addBuild, g.addBuild, g.addLateWork, g.addLateWork, g.addLookup))
		more = g.IntN(3)
	}
	for range more {
		g.try(func() { g.addSomething(0) })
	}
}

// try makes a change, and takes it back unless the script can still be applied in the end.
func (g *generator) try(change func()) {
	before := g.script
	g.script = g.clone()
	change()
	l := layOut(g.script)
	if l.cyclic != 0 || g.everGuarded&^l.declared != 0 {
		g.script = before
		return
	}
	g.items = only(g.items, func(it item) bool { return l.declared.has(it.id) })
	g.everGuarded |= l.where(func(it *item) bool { return it.guarded })
}
