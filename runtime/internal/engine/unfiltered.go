package engine

import (
	"context"
	"time"

	"github.com/starprov/starprov/internal/quiet"
	"github.com/starprov/starprov/runtime/internal/address"
	"github.com/starprov/starprov/runtime/internal/ledger"
	"github.com/starprov/starprov/runtime/plan"
)

// unfilteredLimit bounds the planning of what flags leave out, which may be left out because it hangs.
const unfilteredLimit = 10 * time.Second

// unfilteredPlan is what would change without the flags that leave work out.
type unfilteredPlan struct {
	changes map[ledger.Key]*plan.Change
	// lost holds the resources whose objects are gone.
	lost map[address.Address]bool
	// isPartial says that planning it failed, or took too long.
	isPartial bool
}

// unfilteredPlan plans in a session of its own, so that nothing of it can bear on what is done.
func (s *session) unfilteredPlan(ctx context.Context) *unfilteredPlan {
	if s.unfiltered != nil {
		return s.unfiltered
	}
	s.unfiltered = &unfilteredPlan{isPartial: true}
	options := s.options
	options.Targets = nil
	options.Excludes = nil
	options.Saved = nil
	options.Events = nil
	options.Limit = ""
	options.Only, options.Skip = nil, nil
	other, err := newSession(s.program, s.snapshot, options, planning)
	if err != nil {
		return s.unfiltered
	}
	other.secrets.UseDrafts()
	ctx, cancel := context.WithTimeout(quiet.With(ctx), unfilteredLimit)
	defer cancel()
	r, err := other.planRound(ctx)
	if r != nil {
		s.unfiltered.changes = changesByKey(r)
		s.unfiltered.lost = map[address.Address]bool{}
		for _, n := range r.resources {
			if n.isReplaced() && n.planned.life.Gone {
				s.unfiltered.lost[n.Address] = true
			}
		}
	}
	s.unfiltered.isPartial = other.finish(ctx, err) != nil
	return s.unfiltered
}

// changesByKey returns each of a round's changes once. A replacement goes by its resource, not by the life that it ends.
func changesByKey(r *round) map[ledger.Key]*plan.Change {
	keys := map[*plan.Change]ledger.Key{}
	for _, entry := range entriesOf(r) {
		if _, seen := keys[entry.Change]; !seen || entry.Change.Action == plan.Replace && entry.Key.Life == "" {
			keys[entry.Change] = entry.Key
		}
	}
	changes := make(map[ledger.Key]*plan.Change, len(keys))
	for change, key := range keys {
		changes[key] = change
	}
	for addr := range r.session.movedFrom {
		if key := (ledger.Key{Address: addr}); changes[key] == nil && r.find(addr) != nil {
			changes[key] = &plan.Change{Action: plan.Rename}
		}
	}
	return changes
}

// mayRemove reports whether the plan would delete the resource at addr before it creates another, or cannot tell.
func (p *unfilteredPlan) mayRemove(addr address.Address) bool {
	change := p.changes[ledger.Key{Address: addr}]
	if change == nil || change.Action == plan.Rename {
		return p.isPartial
	}
	return change.Action == plan.Replace && !change.Uncertain && !change.CreateFirst
}

func countLeftOut(ctx context.Context, r *round) *plan.LeftOut {
	if !r.leavesOut {
		return &plan.LeftOut{}
	}
	all, own := r.session.unfilteredPlan(ctx), changesByKey(r)
	leftOut := &plan.LeftOut{AtLeast: all.isPartial}
	for key, change := range all.changes {
		if change.Action == plan.Deferred && key.Life != "" && own[ledger.Key{Address: key.Address}] != nil {
			continue // it is under a late module that this plan could call, and is planned
		}
		// Under a limit, a resource may be only updated where what is passed over would have replaced it.
		isSpared := r.session.limit != nil && change.Action == plan.Replace && own[key] != nil && own[key].Action != plan.Replace
		if own[key] == nil || isSpared || own[key].Action == plan.Rename && change.Action != plan.Rename {
			leftOut.Changes++
		}
	}
	return leftOut
}
