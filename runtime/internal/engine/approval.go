package engine

import (
	"cmp"

	"github.com/starprov/starprov/runtime/internal/ledger"
	"github.com/starprov/starprov/runtime/internal/localfs"
	"github.com/starprov/starprov/runtime/internal/removal"
	"github.com/starprov/starprov/runtime/plan"
)

// entryOf returns the ledger's entry for a node that has a change, or for an ending.
func entryOf(s *session, n node) ledger.Entry {
	entry := ledger.Entry{Key: n.key(), Change: n.state().change}
	switch n := n.(type) {
	case *resourceNode:
		entry.DeclaredIn = n.Spec.Module
	case *taskNode:
		entry.DeclaredIn = n.Spec.Module
		entry.Steps = n.planned.shownSteps()
	case *pruneNode:
		entry = ledgerEntryOf(n)
	case *ending:
		if n.successor != nil {
			entry.Change = n.successor.change
		}
	}
	entry.Action = entry.Change.Action
	if _, isEnding := n.(*ending); isEnding && entry.Action != plan.Deferred && entry.Action != plan.Forget {
		entry.Action = plan.Delete
	}
	// In the middle of an apply, nobody is asked about what may yet turn out needless.
	if s.hasActed && entry.Change.Uncertain && !s.ledger.Covers(entry) {
		entry.Action = plan.Deferred
	}
	return entry
}

// entriesOf returns all the work that approving a round's plan approves.
func entriesOf(r *round) []ledger.Entry {
	s := r.session
	changes := len(r.endings)
	for _, n := range r.nodes {
		if n != nil && n.state().change != nil {
			changes++
		}
	}
	entries := make([]ledger.Entry, 0, changes)
	for _, n := range r.nodes {
		switch n.(type) {
		case *resourceNode, *taskNode, *moduleNode, *pruneNode:
			if n.state().change != nil {
				entries = append(entries, entryOf(s, n))
			}
		}
	}
	for _, n := range r.resources {
		for _, task := range n.dropped {
			entries = append(entries, task.entry())
		}
	}
	for _, e := range r.endings {
		if e.successor == nil || e.fate != removal.Overwritten && !e.life.Gone {
			entries = append(entries, entryOf(s, e))
		}
		if e.will(plan.Replace) { // under a late module, so that no resource stands for it
			entry := entryOf(s, e)
			entry.Key.Life = ""
			if entry.Action == plan.Delete {
				entry.Action = plan.Replace
			}
			entries = append(entries, entry)
		}
	}
	return entries
}

// approve enters a round's plan in the ledger, and takes out what that plan shows to be needless.
func approve(r *round) {
	s := r.session
	entries := entriesOf(r)
	if s.hasActed {
		dropNeedless(r, entries)
	}
	s.ledger.Approve(entries)
	for _, n := range r.late {
		if n.change != nil {
			s.ledger.ApproveModule(n.Address)
		}
	}
}

func dropNeedless(r *round, entries []ledger.Entry) {
	s := r.session
	planned := make(map[ledger.Key]bool, len(entries))
	for _, entry := range entries {
		planned[entry.Key] = true
	}
	for _, entry := range s.ledger.Open() {
		// A life under a late module was only listed in case it would end.
		wasOnlyListed := entry.Action == plan.Deferred && entry.Key.Life != ""
		if planned[entry.Key] || !wasOnlyListed && !wasDecided(r, entry.Key) {
			continue
		}
		s.ledger.Drop(entry.Key)
		if entry.Action != plan.Deferred && (entry.Key.Life == "" || entry.Change.Action != plan.Replace) {
			s.report.Needless(entry.Key.Address, entry.Change.Action)
		}
	}
}

// wasDecided reports whether the round had the chance to plan some work, and so has found it needless
// if its plan lacks it.
func wasDecided(r *round, key ledger.Key) bool {
	records := r.session.records
	n := r.find(key.Address)
	if resource, _, isTask := key.Address.CutTask(); isTask && n == nil {
		n = r.find(resource)
	}
	if l := records.Find(key.Life); l != nil && (n == nil || l != records.Current(key.Address) || r.session.options.Destroy) {
		return false
	}
	return n == nil || n.state().isChosen() && !n.state().heldBack
}

// settle tells the ledger and the session what a round that has acted leaves for the later ones.
func settle(r *round) {
	s := r.session
	for _, n := range r.nodes {
		if n == nil || !n.state().isChosen() {
			continue
		}
		switch n := n.(type) {
		case *resourceNode, *taskNode:
			s.ledger.Settle(n.At().Address)
			if wrote := n.state().wrote; wrote != localfs.NoWriter {
				s.wrote[n.At().Address] = wrote
			}
		case *providerNode:
			if n.bound != nil {
				s.configured[n.Key] = n.bound
			}
		}
	}
}

// withholdUnapproved leaves the work of entries out of the later rounds, and returns its changes. State
// notes a deletion or a replacement, in case the next plan must defer it again.
func withholdUnapproved(s *session, entries []ledger.Entry) []*plan.Change {
	var changes []*plan.Change
	listed := map[*plan.Change]bool{}
	for _, entry := range entries {
		s.ledger.Withhold(entry.Key)
		s.ledger.Drop(entry.Key)
		if !listed[entry.Change] {
			listed[entry.Change] = true
			changes = append(changes, entry.Change)
		}
		l := s.records.Current(entry.Key.Address)
		if l == nil || entry.Key.Life != "" && entry.Key.Life != l.Life {
			continue
		}
		switch entry.Change.Action {
		case plan.Replace:
			l.LeftOver = plan.Replace
			s.ledger.Drop(lifeKey(l))
		case plan.Delete, plan.Forget:
			l.LeftOver = plan.Delete
		}
		s.records.Save(l)
	}
	return changes
}

// leftOver returns the approved work that has neither been done nor failed, each with why.
func leftOver(s *session) []*plan.Change {
	var changes []*plan.Change
	listed := map[*plan.Change]bool{}
	for _, entry := range s.ledger.Open() {
		if listed[entry.Change] {
			continue
		}
		listed[entry.Change] = true
		change := *entry.Change
		change.Reason = cmp.Or(s.ledger.Explanation(ledger.Key{Address: entry.Key.Address}), "it waits for work that was not done")
		changes = append(changes, &change)
	}
	return changes
}
