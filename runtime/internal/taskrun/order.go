package taskrun

import (
	"slices"

	"github.com/starprov/starprov/runtime/internal/steps"
	"github.com/starprov/starprov/runtime/internal/vault"
)

// Notices holds the notifications that a task's steps declare, whether or not they come about.
type Notices struct {
	// Named has an entry for each step in each notify list, in the order of the script.
	Named []Reaction
	// after holds, by key, what goes before a reaction: its notifier, and what precedes it in a list.
	after map[string][]string
	seen  map[*steps.Step]bool
}

// Add takes up what steps notify, and what that notifies in turn.
func (n *Notices) Add(list []*steps.Step, nested bool, secrets *vault.Vault) {
	for _, st := range list {
		n.add(st, "", nested, secrets)
	}
}

// add takes up one step, whose key is given if it is itself notified.
func (n *Notices) add(st *steps.Step, key string, nested bool, secrets *vault.Vault) {
	if len(st.Notify) == 0 || n.seen[st] {
		return
	}
	if n.seen == nil {
		n.seen = map[*steps.Step]bool{}
		n.after = map[string][]string{}
	}
	n.seen[st] = true
	previous := key
	for _, reaction := range ReactionsTo(st, nested, secrets) {
		n.Named = append(n.Named, reaction)
		if previous != "" && !slices.Contains(n.after[reaction.Key], previous) {
			n.after[reaction.Key] = append(n.after[reaction.Key], previous)
		}
		previous = reaction.Key
		n.add(reaction.Step, reaction.Key, nested, secrets)
	}
}

// Ordered returns reactions in the order that they run: as the script first names them, except that
// each list keeps its own order. Of lists that contradict each other, one gives way.
func (n *Notices) Ordered(reactions []Reaction) []Reaction {
	var ordered []Reaction
	visited := map[string]bool{}
	var visit func(key string)
	visit = func(key string) {
		if visited[key] {
			return
		}
		visited[key] = true
		for _, earlier := range n.after[key] {
			visit(earlier)
		}
		if i := indexOf(reactions, key); i >= 0 {
			ordered = append(ordered, reactions[i])
		}
	}
	for _, reaction := range slices.Concat(n.Named, reactions) {
		visit(reaction.Key)
	}
	return ordered
}

// NotifiedBy returns what follows if the reaction with that key changes something, by whichever of
// the equal steps it was named.
func (n *Notices) NotifiedBy(key string) []*steps.Step {
	var all []*steps.Step
	for _, reaction := range n.Named {
		if reaction.Key == key {
			all = append(all, reaction.Step.Notify...)
		}
	}
	return all
}
