package modeltest

import (
	"math/rand/v2"
	"slices"
	"strings"

	"github.com/starprov/starprov/runtime"
)

// A limit is --limit, --only and --skip: the resources that it names and spares, and the tasks that it keeps and skips.
type limit struct{ named, spared, only, skip set }

// addLimits gives some commands a limit. It has a source of its own, so that it shifts no other draw.
func (s *scenario) addLimits(seed uint64) {
	random := rand.New(rand.NewPCG(seed, 1))
	some := func(from set, rarity int) (drawn set) {
		for i := range from.all() {
			if random.IntN(rarity) == 0 {
				drawn |= setOf(i)
			}
		}
		return drawn
	}
	for n := range s.commands {
		c := &s.commands[n]
		if c.destroy || c.selects() || random.IntN(4) != 0 {
			continue
		}
		l := layOut(c.script)
		resources, tasks := l.where(func(it *item) bool { return it.kind.hasLives() }), l.ofKind(task)
		switch random.IntN(5) {
		case 0:
			c.limit.named = some(resources, 2)
		case 1:
			c.limit.spared = some(resources, 4)
		case 2:
			c.limit.only = some(tasks, 2)
		case 3:
			c.limit.skip = some(tasks, 3)
		default:
			c.limit = limit{spared: some(resources, 6), skip: some(tasks, 6)}
		}
	}
}

// addTo writes the limit into options, less what the script does not declare.
func (l *limit) addTo(options *runtime.Options, script *layout) {
	names := func(items *set, prefix string) (written []string) {
		*items &= script.declared
		for i := range items.all() {
			written = append(written, prefix+script.byID[i].name())
		}
		return written
	}
	options.Limit = strings.Join(slices.Concat(names(&l.named, ""), names(&l.spared, "!")), ":")
	options.Only, options.Skip = names(&l.only, ""), names(&l.skip, "")
}

func (c *command) limits() bool { return c.limit != limit{} }

// passedOver returns the resources and tasks that the limit does not choose, and all that has left the script.
func (o *outcome) passedOver() set {
	l := o.command.limit
	if !o.command.limits() {
		return 0
	}
	isIn := func(resource id) bool { return (l.named == 0 || l.named.has(resource)) && !l.spared.has(resource) }
	tasks := o.layout.where(func(it *item) bool {
		return it.kind == task && isIn(it.owner) && (l.only == 0 || l.only.has(it.id)) && !l.skip.has(it.id)
	})
	passed := o.layout.where(func(it *item) bool {
		isRecordForTask := it.kind != box && o.layout.members[it.id]&tasks != 0
		return it.kind == task && !tasks.has(it.id) || it.kind.hasLives() && (!isIn(it.id) || l.only != 0 && !isRecordForTask)
	})
	for _, life := range o.before.lives {
		passed |= setOf(life.item) &^ o.layout.declared
	}
	return passed
}

// heldForRecords returns what the result lists as waiting for a value that state lacks.
func (o *outcome) heldForRecords() (held set) {
	for _, change := range o.result.LeftOver {
		if strings.Contains(change.Reason, "no record") {
			held |= setOf(idAt(change.Address))
		}
	}
	return held
}

// checkLimit wants a limit to push nothing out: all that it chooses is as the script says afterwards,
// given the rest as it was recorded, unless a value is missing that nothing has recorded.
func (o *outcome) checkLimit() {
	if !o.command.limits() || o.result == nil || o.killed {
		return
	}
	passed := o.passedOver()
	for i := range o.heldForRecords().all() {
		o.saw("result: a limit holds back what needs an unrecorded value")
		if o.waits.may[i]&passed&o.unrecorded() == 0 {
			o.fail("limit/held back", "item %d is held back, and state has all that it waits for", i)
		}
	}
	if o.err != nil || warns(o.rounds, "is held back") || warns(o.rounds, "is left out too") {
		return
	}
	// What is passed over is not looked at, so a lost box is read as it was.
	lost := o.layout.where(func(it *item) bool { return o.before.current(it.id) != nil && o.before.current(it.id).gone })
	behind := o.waits.may.leadingTo(o.unforeseenRuns() | lost&passed)
	for _, it := range o.layout.order {
		if passed.has(it.id) || behind.has(it.id) {
			continue
		}
		if o.waits.must[it.id]&passed != 0 {
			o.saw("checked: what waits for something that a limit passes over is done")
		}
		if it.kind.hasLives() {
			o.checkResourceIsAsDeclared(it)
		} else if it.kind == task && !isWatcher(it) {
			o.checkTaskIsAsDeclared(it)
		}
	}
}

// unrecorded returns the items of which state may lack a value.
func (o *outcome) unrecorded() set {
	return o.layout.where(func(it *item) bool {
		if it.kind == task {
			t, _ := o.before.task(it)
			return !t.ok || o.history.everUnread.has(it.id)
		}
		l := o.before.current(it.id)
		return l == nil || l.gone || l.halfMade || l.unanswered
	})
}
