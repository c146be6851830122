package modeltest

import (
	"fmt"
	"slices"

	"github.com/starprov/starprov/runtime"
)

// An outcome is all that is known of one command, for the checks to judge.
type outcome struct {
	*process
	coverage
	history *history

	text          string
	moved         []move
	flags         runtime.Options
	reviewedFiles map[id]string
	before, after *ledger

	// fullPlan is the plan without the flags that leave work out, if there are any and it can be made.
	fullPlan           *runtime.Plan
	approved, declined []*runtime.Plan
	result             *runtime.Result
	err                error
	// nextPlan is made after a whole apply.
	nextPlan *runtime.Plan
	nextErr  error

	// hidden holds the tasks on other machines of late modules that the first plan could not call, and
	// waits is the layout's without them.
	hidden     set
	waits      waits
	violations []violation
}

// A violation is a broken promise. Its check is "promise/part".
type violation struct{ check, text string }

func (o *outcome) fail(check, format string, arguments ...any) {
	o.violations = append(o.violations, violation{check, fmt.Sprintf(format, arguments...)})
}

func (o *outcome) check(prunes bool) {
	o.waits = o.layout.waits
	o.hidden = o.layout.visitors(o.deferred() | o.perhapsUncalled())
	if o.hidden != 0 {
		o.excused("the tasks of a module that is not called yet are not waited for")
		o.waits = o.layout.findWaits(o.hidden)
	}
	o.history.begin(o)
	defer o.history.end(o)
	o.countFeatures()
	if prunes {
		o.checkPruning()
		return
	}
	if o.layout.rules.bite {
		o.checkRules()
		return
	}
	o.checkRefusal()
	o.checkApproved()
	o.checkWaits()
	o.checkNoGuess()
	o.checkDataSources()
	o.checkLeftOut()
	o.checkLimit()
	o.checkDone()
	o.checkRollouts()
	o.checkOnce()
	o.checkRunsAreNeeded()
	o.checkReactions()
	o.checkDestroySteps()
	o.checkConverged()
	o.checkWords()
}

// isWhole reports whether the command succeeded, and left nothing out.
func (o *outcome) isWhole() bool { return o.err == nil && !o.killed && !o.command.selects() }

// firstPlan returns the plan that was shown before anything was done, or nil.
func (o *outcome) firstPlan() *runtime.Plan {
	for _, plan := range slices.Concat(o.approved, o.declined) {
		if !plan.FollowUp {
			return plan
		}
	}
	return nil
}

// changesOf returns the entries for an item with one of the actions, or with any if none is given.
func changesOf(plans []*runtime.Plan, i id, actions ...runtime.Action) []*runtime.Change {
	var found []*runtime.Change
	for _, plan := range plans {
		for _, change := range plan.Changes {
			if idAt(change.Address) == i && (len(actions) == 0 || slices.Contains(actions, change.Action)) {
				found = append(found, change)
			}
		}
	}
	return found
}

// itemsIn returns the items that have an entry with one of the actions, or with any if none is given.
func itemsIn(plans []*runtime.Plan, actions ...runtime.Action) set {
	var found set
	for _, plan := range plans {
		for _, change := range plan.Changes {
			if len(actions) == 0 || slices.Contains(actions, change.Action) {
				found |= setOf(idAt(change.Address))
			}
		}
	}
	return found
}

// deferred returns what an approved plan showed as deferred, with all that such modules declare.
func (o *outcome) deferred() set {
	shown := itemsIn(o.approved, runtime.Deferred)
	for m := range (shown & o.layout.ofKind(module)).all() {
		shown |= o.layout.members[m]
	}
	return shown
}

// first returns the index of the first entry of the journal that matches, or -1.
func (o *outcome) first(matches func(entry) bool) int { return slices.IndexFunc(o.journal, matches) }

func (o *outcome) happened(matches func(entry) bool) bool { return o.first(matches) >= 0 }

// reportedAs returns the items with an event of that kind.
func (o *outcome) reportedAs(kinds ...runtime.EventKind) set {
	var found set
	for _, e := range o.journal {
		if slices.Contains(kinds, e.event) {
			found |= setOf(e.item)
		}
	}
	return found
}

// builds reports whether an event is about making an item what the script says, and not about a removal.
func (e entry) builds() bool {
	return e.op == reported && e.action != runtime.Delete && e.action != forget && e.action != runtime.Rename
}

// An ending is a life whose removal a command began.
type ending struct {
	*life
	// at is the index in the journal of its first destroy step or its deletion; -1 if it was only forgotten.
	at int
}

func (o *outcome) endings() []ending {
	var found []ending
	for _, l := range o.before.lives {
		at := o.first(func(e entry) bool { return e.ends() && e.life == l.id })
		if at >= 0 || o.after.find(l.id) == nil && !o.lostItsRecord(l) {
			found = append(found, ending{l, at})
		}
	}
	return found
}

// lostItsRecord reports whether a life has left state although its box is still there.
func (o *outcome) lostItsRecord(l *life) bool { return o.boxes[l.id] != nil }

// isReplaced reports whether a life was the current one of a resource that the script still wants.
func (o *outcome) isReplaced(l *life) bool {
	return !o.command.destroy && o.layout.declared.has(l.item) && o.before.current(l.item) == l
}

// deletesFirst returns the resources that a round plans to replace by deleting first.
func (o *outcome) deletesFirst() set {
	var found set
	for i := range itemsIn(o.rounds, runtime.Replace, runtime.Create).all() {
		for _, change := range changesOf(o.rounds, i, runtime.Replace, runtime.Create) {
			if !change.CreateFirst && o.before.current(i) != nil {
				found |= setOf(i)
			}
		}
	}
	return found
}

// forced returns the items that --replace names.
func (o *outcome) forced() set { return o.layout.covered(o.command.replace) }
