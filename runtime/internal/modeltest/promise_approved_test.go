package modeltest

import (
	"slices"
	"strings"

	"github.com/starprov/starprov/runtime"
)

// checkApproved is promise 1: nothing starts that was not approved.
func (o *outcome) checkApproved() {
	deferred := o.deferred()
	for n, e := range o.journal {
		switch {
		case e.op == create || e.op == update:
			o.checkApprovedResource(e, deferred)
		case e.isStep():
			o.checkApprovedStep(e, deferred)
		case e.op == undo && !o.showedDestroyStep(e) && !o.isGoneAndDeferred(o.before.find(e.life)):
			o.fail("approved/destroy step", "no approved plan showed %q", e.text)
		}
		if e.op == upload {
			o.checkReviewedFile(n)
		}
	}
	removable := itemsIn(o.approved, runtime.Replace, runtime.Delete, forget)
	for _, l := range o.endings() {
		madeAgain := l.gone && itemsIn(o.approved, runtime.Create).has(l.item)
		if !removable.has(l.item) && !madeAgain && !o.isGoneAndDeferred(l.life) && !o.isForgottenAndDeferred(l) {
			o.fail("approved/delete", "%s (%s) was removed, which no approved plan showed", l.address, l.id)
		}
	}
	for _, l := range o.after.lives {
		if o.before.find(l.id) == nil && l.kind != box {
			o.checkApprovedResource(entry{op: create, item: l.item}, deferred)
		}
	}
}

func (o *outcome) isGoneAndDeferred(l *life) bool {
	return l != nil && l.gone && o.deferred().has(l.item)
}

// isForgottenAndDeferred reports whether deferred work only dropped the record of an instance.
func (o *outcome) isForgottenAndDeferred(l ending) bool {
	return l.kind == instance && l.at < 0 && o.deferred().has(l.item) && !o.layout.declared.has(l.item) &&
		o.excused("a deferred instance is forgotten without a question")
}

func (o *outcome) checkApprovedResource(e entry, deferred set) {
	covered := itemsIn(o.approved, runtime.Replace, runtime.Action(e.op))
	old := o.before.current(e.item)
	if e.op == update || old == nil || old.gone {
		covered |= deferred
	}
	if !covered.has(e.item) {
		o.fail("approved/"+string(e.op), "no approved plan showed the %s of r%d", e.op, e.item)
	}
}

func (o *outcome) checkApprovedStep(e entry, deferred set) {
	shown := changesOf(o.approved, e.item, runtime.Run, runtime.MayRun)
	switch {
	case len(shown) == 0 && deferred.has(e.item):
		o.saw("checked: a run under a deferred entry")
	case len(shown) == 0:
		o.fail("approved/run", "no approved plan showed a run of t%d", e.item)
	case e.op == run && !slices.ContainsFunc(shown, func(change *runtime.Change) bool { return showsCommand(change, e.text) }):
		o.fail("approved/step", "no approved plan showed the step %q", e.text)
	}
}

// showsCommand reports whether a task's last step is shown as that text, or as not known yet.
func showsCommand(change *runtime.Change, text string) bool {
	steps := only(change.Steps, func(step runtime.StepChange) bool { return !step.Removed && !step.OnDestroy && step.Role == "" })
	if len(steps) == 0 {
		return false
	}
	shown := steps[len(steps)-1].Text
	return shown == text || strings.HasPrefix(shown, "(")
}

func (o *outcome) showedDestroyStep(e entry) bool {
	for _, plan := range o.approved {
		for _, change := range plan.Changes {
			if slices.ContainsFunc(change.Steps, func(step runtime.StepChange) bool { return step.OnDestroy && step.Text == e.text }) {
				return true
			}
		}
	}
	return false
}

// checkReviewedFile lets a step send a file only as the plan saw it, or as this run wrote it.
func (o *outcome) checkReviewedFile(at int) {
	sent := o.journal[at]
	source := o.layout.byID[sent.item].source
	written := slices.ContainsFunc(o.journal[:at], func(e entry) bool { return e.op == download && e.item == source && e.text == sent.text })
	switch {
	case written:
		o.saw("checked: a file that the run wrote")
	case sent.text != o.reviewedFiles[source]:
		o.fail("approved/file", "t%d used %s with %q, and the plan saw %q", sent.item, fileName(source), sent.text, o.reviewedFiles[source])
	}
}
