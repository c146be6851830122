package modeltest

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/starprov/starprov/runtime"
)

const rulesSeeds = 80

// rules is what a script demands of its plans. The zero value demands nothing.
type rules struct {
	// allowAll adds requirements that hold and a policy that reads all and refuses nothing. Every promise is then checked.
	allowAll bool
	// bite says that the scenario has the rules below, and that only those are checked.
	bite bool
	// No box may be made from a value that holds an id of the box tainted, and no task may run with one.
	tainted id
	// kept may be neither deleted nor replaced.
	kept id
	// A requirement on the address of the box required never holds, and guarded waits for it.
	required, guarded id
	// removed holds the resources that have left the script, and are only to be forgotten.
	removed set
}

func (r rules) hasPolicy() bool { return r.tainted != 0 || r.kept != 0 }

func (r rules) taint() string { return fmt.Sprintf("box%d-", r.tainted) }

// Some seed of TestRules must come to each of rulesRequired, and in the full run to each of rulesRare too.
var (
	rulesRequired = []string{"refused: a policy", "refused: a requirement", "rules: a requirement fails during apply", "rules: forgotten"}
	rulesRare     = []string{
		"refused in a later round: a policy", "rules: a policy refuses just before acting", "rules: a policy refuses a destroy",
		"rules: a requirement reads what is left out", "rules: destroy ignores a requirement",
		"rules: forgotten with destroy steps", "rules: forgotten by a saved plan",
	}
)

// TestRules plays the scenarios of TestPromises with require, policy and removed, and checks docs/rules.md.
func TestRules(t *testing.T) {
	playSeeds(t, rulesSeeds, newRulesScenario, func(total coverage) []string {
		required := rulesRequired
		if total["seeds"] >= 10*rulesSeeds {
			required = slices.Concat(required, rulesRare)
		}
		return only(required, func(name string) bool { return total[name] == 0 })
	})
}

func newRulesScenario(seed uint64) scenario {
	s, g := newScenario(seed), &generator{Rand: rand.New(rand.NewPCG(seed, 18))}
	allowAll := g.oneIn(4)
	var declared set
	// What the scenario removes stays so, whenever it is not declared.
	removable := set(g.Uint64() | g.Uint64() | g.Uint64())
	removedFrom := func(l *layout) set {
		declared |= l.where(func(it *item) bool { return it.kind.hasLives() })
		return declared & removable &^ l.declared
	}
	for i := range s.commands {
		c := &s.commands[i]
		c.script.rules = rules{allowAll: true}
		if !allowAll {
			l := layOut(c.script)
			c.script.rules = g.newRules(l, c)
			c.script.rules.removed = removedFrom(l)
		}
	}
	s.last.rules = rules{allowAll: true}
	if !allowAll {
		s.last.rules = rules{bite: true, removed: removedFrom(layOut(s.last))}
	}
	return s
}

func (g *generator) newRules(l *layout, c *command) rules {
	anyOf := func(matches func(*item) bool) id { return pick(g, slices.Collect(l.where(matches).all())...) }
	drawn := rules{bite: true}
	choice := g.IntN(6)
	if c.destroy || c.selects() && g.oneIn(2) {
		choice = pick(g, 2, 3, 3)
	}
	switch choice {
	case 0, 1:
		drawn.tainted = anyOf(func(it *item) bool {
			return it.kind == box && slices.ContainsFunc(l.order, func(reader *item) bool {
				return slices.ContainsFunc(slices.Concat(reader.forcing, reader.links), func(read ref) bool { return read.to == it.id })
			})
		})
	case 2:
		drawn.kept = anyOf(is(box))
	case 3:
		drawn.required = anyOf(func(it *item) bool { return it.kind == box && it.module == 0 })
		if left := l.byID[c.exclude]; left != nil && left.kind == box {
			drawn.required = left.id
		}
		drawn.guarded = anyOf(func(it *item) bool { return is(box, task)(it) && it.module == 0 && it.id > drawn.required })
	}
	return drawn
}

// unmet returns the box whose requirement never holds, if the script has it in reach.
func (l *layout) unmet() *item {
	if it := l.byID[l.rules.required]; it != nil && it.module == 0 {
		return it
	}
	return nil
}

func (l *layout) isGuarded(it *item) bool {
	required := l.unmet()
	if it.id != l.rules.guarded || it.module != 0 || required == nil {
		return false
	}
	return slices.Index(l.order, required) < slices.Index(l.order, it) && !l.may[required.id].has(it.id)
}

func (r *renderer) unmetRequirement() string {
	return fmt.Sprintf(`require(%s.ip == "nowhere", "never")`, variable(r.rules.required))
}

func (r *renderer) requirementsOf(it *item) []string {
	if r.isGuarded(it) {
		return []string{r.unmetRequirement()}
	}
	return nil
}

const policyText = `def judge(change):
    is_kept = change.type == "fake_box" and change.before and change.before["label"] == %d
    if is_kept and change.action in ("delete", "replace"):
        fail("it is kept")
    texts = [step.text for step in change.steps if step.when == "create" and "script" not in step.arguments] if change.action == "run" else []
    if change.type == "fake_box" and change.action in ("create", "replace"):
        texts = [change.after["base"]]
    for text in texts:
        if %q in text:
            fail("it is tainted")
policy(judge)`

func (r *renderer) addRules() {
	if r.rules.allowAll || r.rules.hasPolicy() {
		r.line(policyText, r.rules.kept, r.rules.taint())
	}
	for _, it := range r.order {
		if r.rules.allowAll && it.module == 0 && it.kind.hasLives() {
			r.line(`require(%s.id != "", "always")`, variable(it.id))
		}
	}
	if r.unmet() != nil {
		r.line("%s", r.unmetRequirement())
	}
	for i := range r.rules.removed.all() {
		r.line(`removed("*.r%d")`, i)
		r.line(`removed("*.r%d_*")`, i)
	}
}

// checkRules is all that is checked of a scenario whose rules bite: the other checks know of no such failures.
func (o *outcome) checkRules() {
	o.checkRefusal()
	o.checkPolicy()
	o.checkRequirement()
	o.checkRemoved()
	if o.killed || o.result == nil {
		return
	}
	for _, failure := range o.result.Failed {
		switch summary := failure.Diagnostic.Summary; {
		case strings.Contains(summary, "the policy judge refuses") && o.layout.rules.hasPolicy():
			o.saw("rules: a policy refuses just before acting")
		case strings.Contains(summary, "a requirement does not hold") && o.layout.unmet() != nil:
			o.saw("rules: a requirement fails during apply")
		case !o.happened(func(e entry) bool { return e.failed }) && o.command.tamper == 0 && !o.hasDoubleClaim():
			o.fail("rules/groundless failure: "+gist(summary), "%s: %s", failure.Address, failure.Diagnostic)
		}
	}
}

func (o *outcome) checkPolicy() {
	demands := o.layout.rules
	for _, e := range o.journal {
		if demands.tainted != 0 && (e.op == create || e.op == run) && strings.Contains(e.text, demands.taint()) {
			o.fail("rules/policy evaded", "%s of item %d went ahead with %q", e.op, e.item, e.text)
		}
		if demands.kept != 0 && e.op == remove && e.item == demands.kept {
			o.fail("rules/policy evaded", "%s was deleted", e.life)
		}
	}
	if o.command.destroy && o.err != nil && strings.Contains(o.err.Error(), "it is kept") {
		o.saw("rules: a policy refuses a destroy")
	}
}

func (o *outcome) checkRequirement() {
	required := o.layout.unmet()
	if required == nil {
		return
	}
	if o.command.destroy {
		o.saw("rules: destroy ignores a requirement") // checkRefusal allows it no error
		return
	}
	l := o.after.current(required.id)
	exists := l != nil && !l.gone && !l.halfMade && !l.unanswered
	if exists && o.err == nil && !o.killed {
		o.fail("rules/requirement skipped", "%s exists, and the command succeeded", l.id)
	}
	if exists && (o.excluded() | o.passedOver()).has(required.id) {
		o.saw("rules: a requirement reads what is left out")
	}
	for _, e := range o.journal {
		if it := o.layout.byID[e.item]; it != nil && o.layout.isGuarded(it) && (e.op == create || e.op == update || e.isStep()) {
			o.fail("rules/requirement not waited for", "%s of item %d went ahead", e.op, e.item)
		}
	}
}

func (o *outcome) checkRemoved() {
	for _, l := range o.before.lives {
		if !o.layout.rules.removed.has(l.item) {
			continue
		}
		if o.happened(func(e entry) bool { return e.ends() && e.life == l.id }) {
			o.fail("rules/removed is deleted", "%s was deleted, or its destroy steps ran", l.id)
		}
		if o.after.find(l.id) != nil {
			if o.isWhole() {
				o.fail("rules/removed is kept", "state still has %s", l.id)
			}
			continue
		}
		if len(changesOf(o.approved, l.item, runtime.Forget)) == 0 && !l.unanswered {
			o.fail("rules/removed is not shown", "no approved plan showed that %s is forgotten", l.id)
		}
		delete(o.boxes, l.id) // it is somebody else's now
		for name, has := range map[string]bool{"": true, " with destroy steps": l.hasUndos(), " by a saved plan": o.command.saved} {
			if has {
				o.saw("rules: forgotten" + name)
			}
		}
	}
}
