package engine

import (
	"context"
	"errors"

	"github.com/starprov/starprov/runtime/internal/address"
	"github.com/starprov/starprov/runtime/internal/dag"
	"github.com/starprov/starprov/runtime/internal/graph"
	"github.com/starprov/starprov/runtime/internal/ledger"
	"github.com/starprov/starprov/runtime/internal/lives"
	"github.com/starprov/starprov/runtime/internal/owned"
	"github.com/starprov/starprov/runtime/internal/plugins"
	"github.com/starprov/starprov/runtime/internal/problem"
	"github.com/starprov/starprov/runtime/internal/record"
	"github.com/starprov/starprov/runtime/internal/removal"
	"github.com/starprov/starprov/runtime/internal/report"
	"github.com/starprov/starprov/runtime/internal/steps"
	"github.com/starprov/starprov/runtime/plan"
	"github.com/starprov/starprov/runtime/program"
)

// ending is the end of one life: its destroy steps, and then its deletion, which is at its vertex.
// Its change is nil in a replacement, which the plan shows as one change of the successor.
type ending struct {
	graph.Place
	nodeState
	life     *record.Life
	fate     removal.Fate
	provider *plugins.Bound
	tasks    []lives.DestroyTask
	// skips holds those of their steps whose system is taken to be gone.
	skips map[*steps.Step]bool
	// successor is the resource whose new life, made in this apply, takes this one's place; or nil.
	successor *resourceNode
	// undecidedBy, if not nil, is the node for whose sake only a later round can end the life.
	undecidedBy node
	// isForgotten says that removed(...) names the life: nothing is deleted or run, and holdings are let go.
	isForgotten bool
	holdings    []*owned.Holding
	// order is set once the ending is in the graph.
	order *removal.Life
	work  *report.Attempt
}

func lifeKey(l *record.Life) ledger.Key { return ledger.Key{Address: l.Address, Life: l.Life} }

func (e *ending) key() ledger.Key { return lifeKey(e.life) }

// skip notes that the machine of a destroy step is gone.
func (e *ending) skip(st *steps.Step) {
	if e.skips == nil {
		e.skips = map[*steps.Step]bool{}
	}
	e.skips[st] = true
}

// planEndings decides which lives end in this round, or may.
func planEndings(ctx context.Context, r *round) error {
	s := r.session
	protected := protectExcluded(r)
	unwanted := s.records.Filter(func(l *record.Life) bool { return isUnwanted(r, l) })
	going, kept := chooseEnding(r, unwanted, protected)
	for protected.holdSuccessors(kept) {
		going, kept = chooseEnding(r, unwanted, protected)
	}
	addEndings(r, going, kept)
	planDroppedTasks(r)

	errs := make([]error, len(r.endings))
	// Configurations read other lives, so they are all settled before any life is refreshed.
	for i, e := range r.endings {
		errs[i] = locate(e, e.findProvider(ctx, r))
	}
	dag.Each(ctx, len(r.endings), s.options.Parallelism, func(ctx context.Context, i int) {
		if e := r.endings[i]; errs[i] == nil && ctx.Err() == nil {
			errs[i] = locate(e, e.prepare(ctx, r))
		}
	})
	lookForDeferredMachines(ctx, r)
	// An address may read other lives too, so it is followed only once they are all refreshed.
	for i, e := range r.endings {
		if errs[i] == nil && !e.will(plan.Deferred) {
			e.followMachines(ctx, r)
		}
	}
	return errors.Join(append(errs, checkImportsStay(r), checkTargetsStandAlone(ctx, r))...)
}

// isUnwanted reports whether the script has no place for a life.
func isUnwanted(r *round, l *record.Life) bool {
	s := r.session
	if _, ended := s.ledger.Ended(lifeKey(l)); ended || l.Status == record.StatusCreating {
		return false
	}
	return s.options.Destroy || r.declared(l.Address) == nil || l != s.records.Current(l.Address)
}

// chooseEnding applies the flags to unwanted lives. What needs a target goes with it. kept also holds
// the lives that stay although a successor is created.
func chooseEnding(r *round, unwanted []*record.Life, protected *protection) (going, kept []*record.Life) {
	s := r.session
	var wanted map[address.Address]bool
	if len(s.options.Targets) > 0 {
		var targets []address.Address
		for _, l := range unwanted {
			if _, isApproved := s.ledger.Approved(lifeKey(l)); isApproved || l.Address.MatchesAny(s.options.Targets) {
				targets = append(targets, l.Address)
			}
		}
		for _, n := range r.resources {
			if n.isReplaced() {
				targets = append(targets, n.Address)
			}
		}
		wanted = s.records.Needing(targets)
	}
	var read map[address.Address]bool
	if r.leavesOut && !s.options.Destroy {
		read = stillRead(r)
		addReadByEarlierLives(r, read, protected)
	}
	for _, l := range unwanted {
		late := r.lateModuleAround(l.Address)
		isLateLeftOut := late != nil && !late.isChosen() && !s.options.Destroy
		isStillRead := read[l.Address] && r.declared(l.Address) != nil
		isBeyondLimit := s.limit != nil && (r.declared(l.Address) == nil || !r.declared(l.Address).isChosen())
		if protected.keeps(l) || isBeyondLimit || isLateLeftOut || isStillRead || wanted != nil && !wanted[l.Address] {
			kept = append(kept, l)
		} else {
			going = append(going, l)
		}
	}
	for _, n := range r.resources {
		if n.isReplaced() && fateOf(n.planned) == removal.DeletedLast && (read[n.Address] || protected.keeps(n.planned.life)) {
			kept = append(kept, n.planned.life)
		}
	}
	return going, kept
}

func addEndings(r *round, unwanted, kept []*record.Life) {
	isKept := map[*record.Life]bool{}
	for _, l := range kept {
		isKept[l] = true
		r.leavesOut = true
		if n := r.declared(l.Address); n != nil && n.isChosen() {
			r.session.ledger.Drop(lifeKey(l)) // only a later round may see that it must stay
			r.session.warn(n.At(), "the earlier life of "+l.Address.String()+" is kept for now, because the new one's tasks or readers are left out",
				"an apply that includes them deletes it")
		}
	}
	for _, n := range r.resources {
		if !n.isReplaced() {
			continue
		}
		e := newEnding(r, n.planned.life, n)
		n.ending = e
		n.change.CreateFirst = e.fate == removal.DeletedLast && !isBare(e.life) || n.will(plan.Replace) && n.Spec.Lifecycle.CreateBeforeDestroy
		if !isKept[e.life] {
			r.endings = append(r.endings, e)
		}
	}
	for _, l := range unwanted {
		e := newEnding(r, l, nil)
		e.describe(r)
		r.endings = append(r.endings, e)
	}
}

// fateOf says how the life that a decision replaces makes way for its successor.
func fateOf(d *resourceDecision) removal.Fate {
	switch {
	case isBare(d.life) && (!d.createFirst || d.life.Address.Type() == program.TypeNull):
		// An instance that is created first stays, since others' destroy steps may connect to it.
		return removal.Overwritten
	case d.createFirst:
		return removal.DeletedLast
	}
	return removal.DeletedFirst
}

func newEnding(r *round, l *record.Life, successor *resourceNode) *ending {
	e := &ending{Place: graph.Place{Address: l.Address, Vertex: dag.None}, life: l, successor: successor}
	n := r.declared(l.Address)
	if n != nil {
		e.Pos = n.Pos
	}
	if successor == nil {
		if n != nil && !r.session.options.Destroy {
			e.fate = removal.Superseded
		}
		return e
	}
	e.fate = fateOf(successor.planned)
	if successor.postponed || successor.planned.uncertain && e.fate != removal.Overwritten {
		e.undecidedBy = successor
	}
	return e
}

// describe gives the end of a life that has no successor its entry in the plan.
func (e *ending) describe(r *round) {
	e.change = &plan.Change{Address: e.Address.String(), Action: plan.Delete, Reason: "the script no longer declares it", Pos: e.Pos}
	late := r.lateModuleAround(e.Address)
	switch removed := r.removed.Covering(e.Address); {
	case removed != nil:
		e.isForgotten = true
		e.change.Action, e.change.Pos = plan.Forget, removed.Pos
		e.change.Reason = "the script says that it is removed; it stays as it is, and no destroy step runs"
		if late != nil && !r.session.options.Destroy {
			e.undecidedBy = late // which may turn out to declare it
		}
	case r.session.options.Destroy:
		e.change.Reason = "everything is destroyed"
	case late != nil && e.life.LeftOver != "":
		e.undecidedBy = late
		e.change.Action = e.life.LeftOver
		e.change.Reason = wasLeftOver
		e.change.Uncertain = true
	case late != nil:
		e.undecidedBy = late
		e.change.Action = plan.Deferred
		e.change.Reason = "it is under " + late.Address.String() + ", whose inputs are not known until apply"
	case e.life != r.session.records.Current(e.Address):
		e.change.Reason = "it is an earlier life, left over from a replacement"
	}
}

func (e *ending) findProvider(ctx context.Context, r *round) (err error) {
	if e.undecidedBy != nil || e.isForgotten {
		return nil
	}
	if e.successor != nil {
		e.provider = e.successor.planned.provider // a refresh finds it if it is elsewhere
		return nil
	}
	if n := r.providerNodeOf(e.life); n != nil && n.bound == nil && (n.postponed || n.heldBack) && e.life.Home == nil {
		// That it goes is certain, and is approved now. Only when it goes is not.
		e.undecidedBy = n
		return nil
	}
	e.provider, err = r.providerOf(ctx, e.life)
	if err == nil {
		r.followTunnels(ctx, e.provider.Config)
	}
	return err
}

func (e *ending) prepare(ctx context.Context, r *round) (err error) {
	s, l := r.session, e.life
	if e.isForgotten {
		return nil
	}
	if from := s.movedFrom[e.Address]; from != "" && r.declared(e.Address) == nil {
		if err := r.removed.CheckMove(from, e.Address); err != nil {
			return err
		}
	}
	if e.will(plan.Deferred) {
		e.tasks, _ = s.lives.DestroyTasks(l, s.script()) // only for their order; it may stay
		return nil
	}
	if err := r.removed.CheckDoubt(l); err != nil {
		return err
	}
	if e.undecidedBy == nil {
		e.provider, err = r.refresh(ctx, l, e.provider)
		if err != nil {
			return err
		}
	}
	e.tasks, err = s.lives.DestroyTasks(l, s.script())
	if err != nil {
		return err
	}
	switch {
	case !e.will(plan.Delete):
	case l.Gone:
		e.change.Action, e.change.Reason = plan.Forget, "it no longer exists"
	case l.Provider == "" && l.Address.Type() == program.TypeInstance:
		e.change.Action = plan.Forget
		e.change.Reason += "; the machine stays"
	}
	return e.checkPreventDestroy(r)
}

func (e *ending) checkPreventDestroy(r *round) error {
	l, verb := e.life, "deleted"
	if l.Gone || l != r.session.records.Current(l.Address) {
		return nil
	}
	if e.successor != nil {
		verb = "replaced, as " + e.successor.planned.reason
	}
	refusal := problem.New(e.Pos, "%s has prevent_destroy, and would be %s", l.Address, verb)
	switch n := r.declared(l.Address); {
	case n != nil && n.Spec.Lifecycle.PreventDestroy:
		return refusal.WithHint("if that is meant, remove prevent_destroy; to leave it alone, use --exclude " + l.Address.String())
	case n == nil && l.PreventDestroy:
		return refusal.WithHint("if that is meant, declare it again without prevent_destroy, apply, and then remove it;\n" +
			"to forget it and leave it running: starprov state rm " + l.Address.String() + ", or removed(...) in the script")
	}
	return nil
}
