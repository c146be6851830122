package modeltest

import (
	"context"
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/starprov/starprov/comm"
	"github.com/starprov/starprov/runtime"
)

// A thing is named by a letter. Every host has foreignThing from the start.
const (
	allThings    = "abcz"
	foreignThing = "z"
)

const pruningSeeds = 100

// The operations on things.
const (
	hasThing    op = "has"
	makeThing   op = "make"
	removeThing op = "unmake"
)

const thingsLibrary = `def _things(host, names, prunes):
    for name in names.split():
        there = host.ask("has %s %s" % (name, prunes)).exit_code == 0
        host.own("thing " + name, remote_exec("unmake " + name), made = not there)
        if not there:
            host.do(remote_exec("make %s %s" % (name, prunes)))
things = operation(_things)`

// pruningRequired lists what some seed of TestPruning must come to.
var pruningRequired = []string{
	"pruned: a thing", "pruned: under destroy", "pruned: under a flag", "pruned: by a saved plan", "pruned: after a move",
	"pruned: beside a late module", "pruned: in a rollout", "pruned: after a failure or a kill", "failed: unmake",
	"spared: it was there before", "spared: another task declares it",
}

// TestPruning plays the scenarios of TestPromises with things in their tasks, and checks docs/prune.md.
func TestPruning(t *testing.T) {
	playSeeds(t, pruningSeeds, newPruningScenario, func(total coverage) []string {
		return only(pruningRequired, func(name string) bool { return total[name] == 0 })
	})
}

func newPruningScenario(seed uint64) scenario {
	s, random := newScenario(seed), rand.New(rand.NewPCG(seed, 1))
	s.prunes = true
	things := map[id]string{}
	decorate := func(plain script) script {
		return plain.withEach(func(it *item) {
			if _, isDrawn := things[it.id]; it.kind == task && (!isDrawn || random.IntN(3) == 0) {
				things[it.id] = string(only([]byte(allThings), func(byte) bool { return random.IntN(3) == 0 }))
			}
			it.things, it.prunes = things[it.id], (uint64(it.id)+seed)%5 != 0
		})
	}
	for i := range s.commands {
		c := &s.commands[i]
		c.script = decorate(c.script)
		if random.IntN(6) == 0 {
			c.faults = with(c.faults, fault{op: []op{removeThing, makeThing}[random.IntN(2)]})
		}
	}
	s.last = decorate(s.last)
	return s
}

// thingSteps has a step for each thing, which is the same in every task, or one step for them all.
func thingSteps(it *item) []string {
	names, prunes := strings.Split(it.things, ""), map[bool]string{true: "True", false: "False"}[it.prunes]
	if it.id%2 == 1 && len(names) > 0 {
		names = []string{strings.Join(names, " ")}
	}
	var steps []string
	for _, name := range names {
		steps = append(steps, fmt.Sprintf("things(%q, %s)", name, prunes))
	}
	return steps
}

type thingOnHost struct{ host, name string }

// A thingState is what has happened to a thing on one host.
type thingState struct {
	exists bool
	// claimed says that a task with prune has set out to make it, and owed that it did, and that nothing has
	// since ended its ownership.
	claimed, owed bool
}

// Look finds every file in place, so that only things are owned.
func (login) Look(_ context.Context, look comm.Look) (comm.Sight, error) {
	return comm.Sight{Home: "/", Paths: slices.Repeat([]comm.Answer{{Exists: true}}, len(look.Paths))}, nil
}

// onThing carries out a command of thingsLibrary, and returns its status.
func (l login) onThing(words []string) (status int, err error) {
	operation, at, prunes := op(words[0]), thingOnHost{l.host, words[1]}, words[len(words)-1] == "True"
	err = l.act(func() error {
		state := l.things[at]
		state.exists = state.exists || at.name == foreignThing
		if operation == hasThing {
			if !state.exists {
				state.claimed, status = state.claimed || prunes, 1
			}
			l.things[at] = state
			return nil
		}
		if l.step(entry{op: operation, text: at.name, needless: !state.exists, isOwned: state.claimed}) != nil {
			status = 1
			return nil
		}
		state.exists, state.owed = operation == makeThing, operation == makeThing && prunes
		l.things[at] = state
		return nil
	})
	return status, err
}

// checkPruning is all that is checked of a scenario that prunes: the other checks know of no removals.
func (o *outcome) checkPruning() {
	o.checkRefusal()
	for _, e := range o.journal {
		if e.op == removeThing {
			o.checkRemoval(e)
		}
	}
	o.noteSpared()
	if o.killed || o.result == nil {
		return
	}
	for _, failure := range o.result.Failed {
		if !o.happened(func(e entry) bool { return e.failed }) && o.command.tamper == 0 && !o.hasDoubleClaim() {
			o.fail("prune/groundless failure: "+gist(failure.Diagnostic.Summary), "%s: %s", failure.Address, failure.Diagnostic)
		}
	}
	if o.err == nil && o.happened(func(e entry) bool { return e.failed }) {
		o.fail("prune/hidden failure", "something failed, and the command succeeded")
	}
	if o.isWhole() {
		o.checkNothingIsOverdue()
	}
}

// declarers returns the tasks that declare a thing once the command is over.
func (o *outcome) declarers(at thingOnHost) []*item {
	return only(o.layout.order, func(it *item) bool {
		isDestroyed := o.command.destroy && (o.after.current(it.owner) == nil || !o.spared().has(it.owner))
		return it.kind == task && !isDestroyed && strings.Contains(it.things, at.name) && o.after.hostOf(o.layout, it) == at.host
	})
}

// removalsOf returns the approved entries that list a thing as staying, or as going.
func (o *outcome) removalsOf(at thingOnHost, stays bool) []*runtime.Change {
	var found []*runtime.Change
	for _, plan := range o.approved {
		found = append(found, only(plan.Changes, func(change *runtime.Change) bool {
			return slices.ContainsFunc(change.Removals, func(r runtime.Removal) bool {
				return r.Key == "thing "+at.name && r.Host == at.host && r.Stays == stays
			})
		})...)
	}
	return found
}

func (o *outcome) checkRemoval(e entry) {
	at := thingOnHost{e.host, e.text}
	shown := o.removalsOf(at, false)
	switch {
	case len(shown) == 0:
		o.fail("prune/not shown", "no approved plan showed the removal of %v", at)
		return
	case e.hostIsGone:
		o.fail("prune/machine is gone", "%v was to be removed from a machine that no longer exists", at)
	case !e.isOwned:
		o.fail("prune/not owned", "%v was removed, and no task with prune made it", at)
	case len(o.declarers(at)) > 0:
		o.fail("prune/declared", "%v was removed, and t%d declares it", at, o.declarers(at)[0].id)
	case slices.ContainsFunc(shown, func(change *runtime.Change) bool { return !o.excluded().has(idAt(change.Address)) }):
	case (o.hidden & o.history.everMoved).has(idAt(shown[0].Address)):
		o.excused("a task has moved into a late module that is left out")
	default:
		o.fail("prune/left out", "%v was removed for %s, which is excluded", at, shown[0].Address)
	}
	by := o.layout.byID[idAt(shown[0].Address)]
	for name, has := range map[string]bool{
		"a thing": true, "under destroy": o.command.destroy, "under a flag": o.command.selects(), "by a saved plan": o.command.saved,
		"after a move": len(o.moved) > 0, "beside a late module": o.deferred() != 0, "in a rollout": by != nil && by.rollout != 0,
		"after a failure or a kill": o.history.troubled != 0,
	} {
		if has && !e.failed {
			o.saw("pruned: " + name)
		}
	}
}

// noteSpared ends the ownership of the things that the command may leave for good.
func (o *outcome) noteSpared() {
	for at, state := range o.things {
		for _, change := range o.removalsOf(at, true) {
			switch {
			case at.name == foreignThing:
				o.saw("spared: it was there before")
			case len(o.declarers(at)) > 0:
				o.saw("spared: another task declares it")
			case slices.ContainsFunc(change.Removals, func(r runtime.Removal) bool { return strings.Contains(r.Reason, "another address") }):
				state.owed = !o.excused("a task has moved to another address") && state.owed
			}
		}
		if len(o.removalsOf(at, false)) > 0 && len(o.declarers(at)) > 0 {
			o.saw("spared: it turned out to be declared")
		}
		hasEnded := slices.ContainsFunc(o.before.lives, func(l *life) bool {
			isReplaced := o.after.current(l.item) == nil || o.after.current(l.item).id != l.id
			return l.kind == instance && at.host == fixedHost(&item{id: l.item, kind: instance}) && isReplaced
		})
		switch {
		case isBoxID(at.host) && o.boxes[at.host] == nil:
			state.owed = false
		case state.owed && hasEnded:
			state.owed = !o.excused("an instance with no host key is replaced or forgotten")
		case slices.ContainsFunc(o.layout.order, func(it *item) bool { return o.keepsWithoutPrune(it, at) }):
			state.owed = false
		}
		o.things[at] = state
	}
}

func (o *outcome) keepsWithoutPrune(it *item, at thingOnHost) bool {
	return it.kind == task && !it.prunes && strings.Contains(it.things, at.name) && o.after.hostOf(o.layout, it) == at.host
}

// checkNothingIsOverdue lets no owned thing outlast a whole apply that it is not declared in.
func (o *outcome) checkNothingIsOverdue() {
	for at, state := range o.things {
		if !state.owed || len(o.declarers(at)) > 0 {
			continue
		}
		next := &outcome{}
		if o.nextPlan != nil {
			next.approved = []*runtime.Plan{o.nextPlan}
		}
		if len(next.removalsOf(at, false)) == 0 || !o.reportedWarning("has turned out not to be declared") {
			o.fail("prune/overdue", "%v is owned, nothing declares it, and it is still there", at)
		} else {
			o.excused("a removal is left for the next plan, with a warning")
		}
	}
}

func (o *outcome) reportedWarning(phrase string) bool {
	return o.happened(func(e entry) bool { return e.event == runtime.Warning && strings.Contains(e.text, phrase) })
}
