package modeltest

import (
	"errors"
	"slices"
	"strings"

	"github.com/starprov/starprov/runtime"
)

// A refusal is an error that a command may end with, if the model sees grounds for it.
type refusal struct {
	name, phrase string
	grounds      func(*outcome) bool
}

var refusals = []refusal{
	{"a cycle", "wait for each other", func(o *outcome) bool { return o.layout.cyclic != 0 }},
	{"a double claim", "claim", (*outcome).hasDoubleClaim},
	{"prevent_destroy", "has prevent_destroy", func(o *outcome) bool { return o.history.everSafe != 0 }},
	{"a rollout that cannot roll", "this rollout cannot", (*outcome).hasRollouts},
	{"a stale saved plan", "no longer holds", func(o *outcome) bool { return o.command.tamper != 0 }},
	{"a tunnel whose bastion is gone", "that machine no longer exists", (*outcome).mayLackBastion},
	{"a policy", "the policy judge refuses", func(o *outcome) bool { return o.layout.rules.hasPolicy() }},
	{"a requirement", "a requirement does not hold", func(o *outcome) bool { return o.layout.unmet() != nil && !o.command.destroy }},
	{"a pattern that matches nothing", "matches nothing", func(o *outcome) bool {
		return setOf(o.command.target, o.command.exclude, o.command.replace)&^o.layout.declared != 0 || o.command.destroy
	}},
	{"a target that takes too much away", "--target", func(o *outcome) bool { return o.command.target != 0 }},
	{"a limit that takes too much away", "leaves out", func(o *outcome) bool { return o.command.limits() }},
	{"a limit that matches nothing", "matches no", func(o *outcome) bool {
		return o.command.limits() && o.layout.where(func(it *item) bool { return it.kind.hasLives() })&^o.passedOver() == 0
	}},
}

func (o *outcome) hasDoubleClaim() bool {
	return o.layout.where(func(it *item) bool { return it.claim > maxID }).size() > 1
}

// mayLackBastion reports whether a provider with a tunnel waits for a box that has no life, or for a task
// whose results are lost. Either leaves only its recorded configuration, whose bastion may be gone.
func (o *outcome) mayLackBastion() bool {
	awaited := o.waits.may.of(o.layout.where(func(it *item) bool { return it.tunnels }))
	return awaited&o.layout.where(func(it *item) bool {
		if it.kind == task {
			t, _ := o.before.task(it)
			return !t.ok
		}
		return it.kind == box && o.before.current(it.id) == nil
	}) != 0
}

func (o *outcome) hasRollouts() bool {
	return o.layout.where(func(it *item) bool { return it.rollout != 0 }) != 0
}

// checkRefusal accepts no error without a reason, and no mistake without an error.
func (o *outcome) checkRefusal() {
	if o.result == nil && len(o.journal) > 0 && o.happened(func(e entry) bool { return e.op != reported }) {
		o.fail("refusal/acted", "something was done, and there is no result")
	}
	switch {
	case o.killed, errors.Is(o.err, runtime.ErrDeclined) && o.command.declines:
	case o.err == nil || errors.Is(o.err, runtime.ErrIncomplete):
		if !o.command.destroy && (o.layout.cyclic != 0 || o.hasDoubleClaim() && o.isWhole()) {
			o.fail("refusal/missing", "a cycle or a double claim was let through")
		}
	default:
		summary := runtime.Diagnostics(o.err)[0].Summary
		at := slices.IndexFunc(refusals, func(r refusal) bool { return strings.Contains(summary, r.phrase) })
		switch {
		case at < 0 || !refusals[at].grounds(o):
			o.fail("refusal/groundless: "+gist(summary), "%v", o.err)
		case o.result != nil:
			o.saw("refused in a later round: " + refusals[at].name)
		default:
			o.saw("refused: " + refusals[at].name)
		}
	}
}

// gist returns the first plain words of a message, by which like errors are counted together.
func gist(message string) string {
	line, _, _ := strings.Cut(message, "\n")
	words := only(strings.Fields(line), func(word string) bool { return !strings.ContainsAny(word, "0123456789") })
	return strings.Join(words[:min(len(words), 6)], " ")
}
