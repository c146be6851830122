package modeltest

import (
	"iter"
	"reflect"
	"slices"
)

// shrink returns the smallest scenario that it finds for which stillFails holds.
func shrink(s scenario, stillFails func(scenario) bool) scenario {
	for shrunk := true; shrunk; {
		shrunk = false
		// After a success the candidates are made anew, and those before it are passed over until the next pass.
		for tried := 0; ; {
			candidate, at := firstFailing(s, tried, stillFails)
			if at < 0 {
				break
			}
			s, tried, shrunk = candidate, at, true
		}
	}
	return s
}

func firstFailing(s scenario, from int, stillFails func(scenario) bool) (scenario, int) {
	at := -1
	for candidate := range s.simpler() {
		at++
		if at >= from && !reflect.DeepEqual(candidate, s) && stillFails(candidate) {
			return candidate, at
		}
	}
	return s, -1
}

// itemSimplifications each turn one feature of an item off.
var itemSimplifications = []func(*item){
	func(it *item) { it.module = 0 },
	func(it *item) { it.renames = 0 },
	func(it *item) { it.image = 0 },
	func(it *item) { it.size = 0 },
	func(it *item) { it.result = 0 },
	func(it *item) { it.forcing = nil },
	func(it *item) { it.links = nil },
	func(it *item) { it.forcing = slices.Clip(it.forcing[:min(1, len(it.forcing))]) },
	func(it *item) { it.links = slices.Clip(it.links[:min(1, len(it.links))]) },
	func(it *item) { it.dependsOn = nil },
	func(it *item) { it.output = steady },
	func(it *item) { it.provider = 0 },
	func(it *item) { it.tunnels = false },
	func(it *item) { it.createFirst = false },
	func(it *item) { it.guarded = false },
	func(it *item) { it.ignoresImage = false },
	func(it *item) { it.imports = false },
	func(it *item) { it.claim = 0 },
	func(it *item) { it.late = false },
	func(it *item) { it.on = 0 },
	func(it *item) { it.after = nil },
	func(it *item) { it.policy, it.kept = "", false },
	func(it *item) { it.rollout = 0 },
	func(it *item) { it.undos = 0 },
	func(it *item) { it.undos = min(it.undos, 1) },
	func(it *item) { it.undoVersion = 0 },
	func(it *item) { it.downloads = false },
	func(it *item) { it.source = 0 },
	func(it *item) { it.config = 0 },
	func(it *item) { it.reaction = 0 },
	func(it *item) { it.readOnly = false },
	func(it *item) { it.rescues = false },
	func(it *item) { it.cleansUp = false },
	func(it *item) { it.watch = nil },
	func(it *item) { it.things = it.things[:max(0, len(it.things)-1)] },
	func(it *item) { it.things = it.things[min(1, len(it.things)):] },
}

// commandSimplifications each turn one feature of a command off.
var commandSimplifications = []func(*command){
	func(c *command) { c.lose = 0 },
	func(c *command) { c.touch = 0 },
	func(c *command) { c.destroy = false },
	func(c *command) { c.target, c.exclude = 0, 0 },
	func(c *command) { c.limit = limit{} },
	func(c *command) { c.replace = 0 },
	func(c *command) { c.saved, c.tamper = false, 0 },
	func(c *command) { c.tamper = 0 },
	func(c *command) { c.declines, c.declinesFollowUps = false, false },
	func(c *command) { c.faults = nil },
	func(c *command) { c.faults = c.faults[:min(1, len(c.faults))] },
	func(c *command) { c.faults = c.faults[min(1, len(c.faults)):] },
	func(c *command) { c.killAt, c.killLands = 0, false },
	func(c *command) { c.killsInChange = false },
}

// simpler yields the scenarios that are one step simpler, the largest steps first.
func (s scenario) simpler() iter.Seq[scenario] {
	var candidates []func() scenario
	for n := range slices.Backward(s.commands) {
		candidates = append(candidates, func() scenario {
			shorter := s
			shorter.commands = slices.Delete(slices.Clone(s.commands), n, n+1)
			return shorter
		})
	}
	candidates = append(candidates, func() scenario {
		alone := s
		alone.parallelism, alone.endsEmpty = 1, false
		return alone
	})
	for i := range s.items().all() {
		candidates = append(candidates, func() scenario { return s.withScripts(func(text script) script { return text.without(i) }) })
	}
	for n := range s.commands {
		for _, simplify := range commandSimplifications {
			candidates = append(candidates, func() scenario {
				plainer := s
				plainer.commands = slices.Clone(s.commands)
				simplify(&plainer.commands[n])
				return plainer
			})
		}
	}
	for i := range s.items().all() {
		for _, simplify := range itemSimplifications {
			candidates = append(candidates, func() scenario { return s.withItem(i, simplify) })
		}
	}
	return func(yield func(scenario) bool) {
		for _, candidate := range candidates {
			if !yield(candidate()) {
				return
			}
		}
	}
}

func (s scenario) items() set {
	var all set
	s.withScripts(func(text script) script {
		for _, it := range text.items {
			all |= setOf(it.id)
		}
		return text
	})
	return all
}

func (s scenario) withScripts(change func(script) script) scenario {
	s.commands = slices.Clone(s.commands)
	for n := range s.commands {
		s.commands[n].script = change(s.commands[n].script)
	}
	s.last = change(s.last)
	return s
}

func (s scenario) withItem(i id, change func(*item)) scenario {
	return s.withScripts(func(text script) script {
		return text.withEach(func(it *item) {
			if it.id == i {
				change(it)
			}
		})
	})
}
