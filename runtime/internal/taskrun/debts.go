package taskrun

import (
	"context"
	"slices"

	"github.com/starprov/starprov/runtime/internal/steps"
	"github.com/starprov/starprov/runtime/internal/vault"
)

// Journal makes durable, in the middle of a task, what must outlast a kill.
type Journal interface {
	// Owe replaces the task's debts, and returns once they are durable.
	Owe(ctx context.Context, debts Debts) error
}

// Debts is what a task's changes call for, and what has not been done yet.
type Debts struct {
	Reactions []Reaction
	// Changed says that this run has changed something, or may have. It is set only if the task is watched.
	Changed bool
}

// Reaction is a notified step that is owed.
type Reaction struct {
	Key, Heading string
	// By is the heading of the first step that notified it.
	By string
	// Nested says that an operation named it, so that no plan can find it in the script.
	Nested bool
	// Step is nil for a reaction from an earlier run that state could not hold.
	Step *steps.Step
}

func (d Debts) equal(other Debts) bool {
	return d.Changed == other.Changed && slices.EqualFunc(d.Reactions, other.Reactions, func(a, b Reaction) bool { return a.Key == b.Key })
}

// with returns both debts together. It changes neither.
func (d Debts) with(more Debts) Debts {
	d.Changed = d.Changed || more.Changed
	for _, reaction := range more.Reactions {
		if indexOf(d.Reactions, reaction.Key) < 0 {
			d.Reactions = append(slices.Clip(d.Reactions), reaction)
		}
	}
	return d
}

func indexOf(reactions []Reaction, key string) int {
	return slices.IndexFunc(reactions, func(r Reaction) bool { return r.Key == key })
}

// ReactionsTo returns what a change by a step calls for.
func ReactionsTo(st *steps.Step, nested bool, secrets *vault.Vault) []Reaction {
	var reactions []Reaction
	for _, notified := range st.Notify {
		reactions = append(reactions, Reaction{notified.Key(secrets), notified.Heading(secrets), st.Heading(secrets), nested, notified})
	}
	return reactions
}

// Resolve finds the reactions that an earlier run left owed among those that are named now. One that
// was edited since passes its debt to what its notifier names under the same heading, or else to all that
// may stand for it. A heading alone does not displace a step that state has kept: many have the same.
// lost lists those that nothing stands for any more.
func Resolve(owed, named []Reaction) (due, lost []Reaction) {
	var found Debts
	for _, old := range owed {
		heirs := filter(named, func(r Reaction) bool { return r.Key == old.Key })
		alike := filter(named, func(r Reaction) bool { return r.Nested == old.Nested || old.Step == nil })
		if len(heirs) == 0 {
			heirs = filter(alike, func(r Reaction) bool { return r.By == old.By && r.Heading == old.Heading })
		}
		if len(heirs) == 0 {
			heirs = filter(alike, func(r Reaction) bool { return r.By == old.By || r.Heading == old.Heading && old.Step == nil })
		}
		if len(heirs) == 0 && old.Step != nil {
			heirs = []Reaction{old}
		}
		if len(heirs) == 0 {
			lost = append(lost, old)
		}
		found = found.with(Debts{Reactions: heirs})
	}
	return found.Reactions, lost
}

func filter(reactions []Reaction, keep func(Reaction) bool) []Reaction {
	var kept []Reaction
	for _, reaction := range reactions {
		if keep(reaction) {
			kept = append(kept, reaction)
		}
	}
	return kept
}
