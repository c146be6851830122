package modeltest

import (
	"math/rand/v2"
	"slices"
)

// A fault makes one operation on one item fail.
type fault struct {
	op   op
	item id
}

// A command is one run of apply or destroy, with all that happens around it.
type command struct {
	script script
	// Before it, a box is lost and a local file is edited.
	lose, touch id

	destroy                  bool
	target, exclude, replace id
	limit                    limit
	// saved makes a plan first and applies that; tamper edits a local file between the two.
	saved  bool
	tamper id

	declines, declinesFollowUps bool
	faults                      []fault
	// killAt counts the commit in which the process dies from 1; killLands says whether that is made.
	killAt    int
	killLands bool
	// killsInChange has the process die in the first step that changes a file, once that is in place.
	killsInChange bool
}

func (c *command) selects() bool { return c.target != 0 || c.exclude != 0 || c.limits() }

// A scenario is a sequence of commands. Playing it adds those that mend everything and then remove it.
type scenario struct {
	commands []command
	// last is the script that is applied in the end.
	last        script
	parallelism int
	// endsEmpty removes everything with an empty script instead of destroy.
	endsEmpty bool
	// prunes says that its tasks have things, and that only their removal is checked.
	prunes bool
}

func newScenario(seed uint64) scenario {
	g := &generator{Rand: rand.New(rand.NewPCG(seed, 0)), enabled: map[string]bool{}}
	s := scenario{parallelism: pick(g, 1, 1, 1, 8), endsEmpty: g.oneIn(3)}
	g.firstScript()
	next := command{script: g.script}
	if g.oneIn(4) {
		next = g.newCommand(nil)
	}
	s.commands = append(s.commands, next)
	for range 1 + g.IntN(4) {
		troubled := len(next.faults) > 0 || next.killAt != 0 || next.killsInChange
		if !troubled || g.oneIn(3) {
			g.edited = 0
			for range 1 + g.IntN(3) {
				g.edit()
			}
		}
		next = g.newCommand(next.faults)
		s.commands = append(s.commands, next)
	}
	s.last = g.script
	s.addLimits(seed)
	return s
}

// aim returns an item that matches: more often than not, one that was just edited.
func (g *generator) aim(matches func(*item) bool) id {
	edited := g.someID(func(it *item) bool { return matches(it) && (g.edited.has(it.id) || g.edited.has(it.owner)) })
	if edited != 0 && !g.oneIn(3) {
		return edited
	}
	return g.someID(matches)
}

func (g *generator) newCommand(lastFaults []fault) command {
	c := command{script: g.script, declines: g.oneIn(40), declinesFollowUps: g.oneIn(3), saved: g.oneIn(5), destroy: g.oneIn(12)}
	if g.oneIn(25) {
		c.script = g.mistake()
	}
	if len(lastFaults) > 0 && !g.oneIn(3) {
		c.faults = lastFaults
	} else if g.oneIn(2) {
		c.faults = g.newFaults()
	}
	if g.draws("kills", 4) {
		c.killAt, c.killLands = 1+g.IntN(pick(g, 4, 12)), g.oneIn(2)
	}
	if g.some(func(it *item) bool { return it.config != 0 && g.edited.has(it.id) }) != nil {
		c.killsInChange = g.oneIn(4)
	}
	if g.draws("losses", 5) {
		c.lose = g.someID(is(box))
	}
	if reader := g.some(func(it *item) bool { return it.source != 0 }); reader != nil {
		c.touch = pick(g, 0, 0, 0, reader.source)
		if g.oneIn(4) {
			c.saved, c.tamper = true, reader.source
		}
	}
	g.addFlags(&c)
	if c.replace != 0 && g.oneIn(3) {
		c.faults = with(c.faults, fault{run, c.replace})
	}
	return c
}

func (g *generator) addFlags(c *command) {
	address := pick(g, g.aim(isWaitable), g.someID(isWaitable), g.someID(isWaitable))
	if g.oneIn(6) && len(g.dropped) > 0 {
		address = pick(g, only(g.dropped, func(it item) bool { return isResource(&it) })...).id
	}
	rarity := 4
	if c.destroy {
		rarity = 1
	}
	if g.draws("exclude", rarity) {
		c.exclude = address
	} else if g.draws("target", rarity) {
		c.target = address
	}
	if !c.destroy && g.draws("replace", 4) {
		c.replace = pick(g, g.someID(is(box, null, instance, task)), g.someID(func(it *item) bool { return it.policy == "once" }))
	}
}

// neededWork returns a box or a task that the edits may reach, and that a resource waits for.
func (g *generator) neededWork() id {
	l := layOut(g.script)
	reached := g.edited | l.must.leadingTo(g.edited)
	needed := l.must.of(l.where(isResource))
	return g.someID(func(it *item) bool { return is(box, task)(it) && (reached & needed).has(it.id) })
}

func (g *generator) newFaults() []fault {
	victim := g.aim(is(box, task))
	if needed := g.neededWork(); needed != 0 && g.oneIn(2) {
		victim = needed
	}
	if victim == 0 {
		return nil
	}
	it := g.items[g.index(victim)]
	failing := pick(g, create, create, halfCreate, remove, remove)
	if it.size > 0 && g.oneIn(2) {
		failing = update
	}
	if it.kind == task {
		failing = pick(g, run, run, run, undo)
	}
	if it.reaction != 0 && g.oneIn(2) {
		failing = pick(g, react, react, configure)
	} else if it.cleansUp && g.oneIn(4) {
		failing = cleanUp
	}
	faults := []fault{{failing, victim}}
	if g.oneIn(2) {
		// A bad change fails wherever it goes.
		for _, other := range g.items {
			if other.kind == it.kind && other.rollout == it.rollout && other.id != victim && g.edited.has(other.id) {
				faults = append(faults, fault{failing, other.id})
			}
		}
	}
	if gone := pick(g, g.dropped...); g.oneIn(3) && gone.id != 0 {
		faults = append(faults, fault{remove, gone.id})
	}
	if it.rescues && g.oneIn(4) {
		faults = append(faults, fault{rescue, victim})
	}
	if g.oneIn(8) {
		faults = append(faults, fault{undo, 0})
	}
	return faults
}

// fails reports whether an operation is to fail. A fault with no item is one for all.
func (c *command) fails(operation op, i id) bool {
	return slices.Contains(c.faults, fault{operation, i}) || slices.Contains(c.faults, fault{operation, 0})
}
