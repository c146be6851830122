package modeltest

import (
	"errors"
	"slices"
	"strings"

	"github.com/starprov/starprov/runtime"
)

// checkDone is promise 5: what is planned is done, or turns out needless, or the command fails.
func (o *outcome) checkDone() {
	if o.killed || o.result == nil {
		return
	}
	if o.err != nil {
		o.checkFailuresAreReal()
		return
	}
	if o.happened(func(e entry) bool { return e.failed }) {
		o.fail("done/hidden failure", "something failed, and the command succeeded")
	}
	ended := o.reportedAs(runtime.Finished, runtime.Unchanged)
	for _, plan := range o.approved {
		for _, change := range plan.Changes {
			// A later round's plan takes the place of a deferred entry; checkConverged sees that it left nothing out.
			if !ended.has(idAt(change.Address)) && change.Action != runtime.Deferred {
				o.fail("done/unreported "+string(change.Action), "%s %s neither finished nor turned out unchanged", change.Action, change.Address)
			}
			if !o.reallyDone(change) {
				o.fail("done/not done "+string(change.Action), "%s %s did not happen, and the command succeeded", change.Action, change.Address)
			}
		}
	}
}

// reallyDone looks in the world for an entry that the plan showed as certain.
func (o *outcome) reallyDone(change *runtime.Change) bool {
	i := idAt(change.Address)
	old, now := o.before.current(i), o.after.current(i)
	switch {
	case uncertain(change):
		return true
	case change.Action == runtime.Run:
		if o.happened(func(e entry) bool { return (e.op == run || e.op == react) && e.item == i }) {
			return true
		}
		source := o.layout.byID[i].source
		return o.happened(func(e entry) bool { return e.op == download && e.item == source }) && o.excused("a run is needless once its file is rewritten")
	case change.Action == runtime.Create:
		return now != nil && (old == nil || now.id != old.id)
	case change.Action == runtime.Replace:
		if now == nil || old != nil && now.id == old.id {
			return false
		}
		return old == nil || o.after.find(old.id) == nil || o.command.selects() && warns(o.rounds, change.Address) && o.excused("an old life is kept for what is left out")
	case (change.Action == runtime.Delete || change.Action == forget) && !strings.Contains(change.Address, ":"):
		return slices.ContainsFunc(o.before.lives, func(l *life) bool { return l.item == i && o.after.find(l.id) == nil })
	}
	return true
}

func warns(plans []*runtime.Plan, phrase string) bool {
	return slices.ContainsFunc(plans, func(plan *runtime.Plan) bool {
		return slices.ContainsFunc(plan.Warnings, func(warning *runtime.Diagnostic) bool { return strings.Contains(warning.Summary, phrase) })
	})
}

// checkFailuresAreReal accepts only the failures that the scenario caused.
func (o *outcome) checkFailuresAreReal() {
	for _, failure := range o.result.Failed {
		i, message := idAt(failure.Address), failure.Diagnostic.Error()
		caused := o.happened(func(e entry) bool {
			return e.failed && (e.item == i || o.history.everInside[e.item].has(i))
		})
		switch {
		case caused:
			o.saw("result: a failure")
		case o.command.tamper != 0 && strings.Contains(failure.Diagnostic.Summary, fileName(o.command.tamper)):
			o.saw("result: an unreviewed file is refused by name")
		case o.hasDoubleClaim() && strings.Contains(failure.Diagnostic.Summary, "claim"):
		default:
			o.fail("done/groundless failure: "+gist(failure.Diagnostic.Summary), "%s: %s", failure.Address, message)
		}
	}
	if len(o.result.LeftOver) > 0 {
		o.saw("result: work is left over")
		o.checkLeftOver()
	}
	if errors.Is(o.err, runtime.ErrIncomplete) && len(o.result.Failed)+len(o.result.LeftOver) == 0 {
		o.fail("done/no reason", "the command failed with no failure; not started: %v", o.result.NotStarted)
	}
}

func (o *outcome) checkLeftOver() {
	if len(o.declined) > 0 || o.command.saved || o.rolloutIsStopped() {
		return
	}
	if o.command.exclude != 0 && warns(o.rounds[1:], "is left out too") {
		o.excused("a later round finds that what is excluded needs more")
		return
	}
	for _, change := range o.result.LeftOver {
		i := idAt(change.Address)
		if o.heldForRecords().has(i) {
			continue // checkLimit wants grounds for it
		}
		if o.deferred() != 0 && o.layout.may[i]&o.layout.covered(o.command.exclude) != 0 {
			o.excused("work turns out to wait for what is excluded, and is left over")
		} else {
			o.fail("done/left over "+string(change.Action), "%s is left over, and nothing was declined: %s", change.Address, change.Reason)
		}
	}
}
