package engine

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/starprov/starprov/runtime/internal/address"
	"github.com/starprov/starprov/runtime/internal/dag"
	"github.com/starprov/starprov/runtime/internal/plugins"
	"github.com/starprov/starprov/runtime/internal/problem"
	"github.com/starprov/starprov/runtime/internal/record"
	"github.com/starprov/starprov/runtime/plan"
)

// removal is the end of one life: its destroy steps, and then its deletion.
type removal struct {
	nodeBase
	life     *record.Life
	provider *plugins.Bound
	tasks    []destroyTask
	steps    destroyStepsNode

	// successor is the resource whose new life takes this one's place, if any.
	successor *resourceNode
	// createFirst keeps this life until its successor is provisioned.
	createFirst bool
	// inline is set where there is nothing to do but forget the record, as the successor is created.
	inline bool
	// inputs, unless it is dag.None, is a vertex before steps after which the successor's inputs are known.
	inputs dag.Vertex
	// spared is set where a replacement turned out not to be needed.
	spared bool
	work   *attempt
}

type destroyStepsNode struct {
	nodeBase
	removal *removal
}

func isRemoval(n node) bool {
	switch n.(type) {
	case *removal, *destroyStepsNode:
		return true
	}
	return false
}

// planRemovals decides which lives end in this round.
func (r *round) planRemovals(ctx context.Context) error {
	r.findRemovals()
	errs := make([]error, len(r.removals))
	// Configurations read other lives, so they are all settled before any life is refreshed.
	for i, rm := range r.removals {
		errs[i] = problem.Locate(r.findProvider(ctx, rm), rm.address, rm.pos, nil)
	}
	dag.Each(ctx, len(r.removals), r.options.Parallelism, func(ctx context.Context, i int) {
		if rm := r.removals[i]; !rm.postponed && errs[i] == nil && ctx.Err() == nil {
			errs[i] = problem.Locate(r.prepareRemoval(ctx, rm), rm.address, rm.pos, nil)
		}
	})
	r.postponeNeeded()
	r.spreadCreateFirst()
	return errors.Join(append(errs, r.checkImportsStay())...)
}

// checkImportsStay refuses to delete an object that a resource imports, as after a rename with no moved(...).
func (r *round) checkImportsStay() error {
	type object struct{ provider, kind, id string }
	importers := map[object]*resourceNode{}
	for _, n := range r.resources {
		if d := n.planned; d != nil && d.importID != "" && d.prior != nil {
			importers[object{d.provider.Key, n.Type, d.prior.Attributes.Get("id").AsString()}] = n
		}
	}
	var errs []error
	for _, rm := range r.removals {
		l := rm.life
		if l.Object == nil || l.Gone || l.Home != nil {
			continue
		}
		id := l.Object.Attributes.Get("id").AsString()
		if n := importers[object{l.Provider, l.Address.Type(), id}]; n != nil && id != "" {
			errs = append(errs, problem.New(n.pos, "%s imports the object that would be deleted as %s", n.address, l.Address).
				WithHint(fmt.Sprintf("if it was renamed, add moved(%q, %q)", l.Address, n.address)))
		}
	}
	return errors.Join(errs...)
}

func (r *round) findRemovals() {
	var ending []*record.Life
	for _, n := range r.resources {
		if d := n.planned; d != nil && d.life != nil && (d.action == plan.Create || d.action == plan.Replace) {
			n.removal = r.addRemoval(d.life, n)
			n.removal.createFirst = n.Lifecycle.CreateBeforeDestroy && !d.life.Gone
			ending = append(ending, d.life)
		}
	}
	for _, l := range r.selectEnding(r.records.Filter(r.isUnwanted), ending) {
		rm := r.addRemoval(l, nil)
		rm.change = &plan.Change{Address: l.Address.String(), Action: plan.Delete, Reason: "the script no longer declares it", Pos: rm.pos}
		switch late := r.lateModuleAround(l.Address); {
		case r.options.Destroy:
			rm.change.Reason = "everything is destroyed"
		case late != nil:
			rm.postpone("it is under " + late.address.String() + ", whose inputs are not known until apply")
		case l != r.records.Current(l.Address):
			rm.change.Reason = "it is an earlier life, left over from a replacement"
		}
	}
}

// isUnwanted reports whether the script has no place for a life.
func (r *round) isUnwanted(l *record.Life) bool {
	if _, ended := r.report.hasEnded(l.Life); ended || l.Status == record.StatusCreating {
		return false
	}
	_, declared := r.byAddress[l.Address].(*resourceNode)
	return r.options.Destroy || !declared || l != r.records.Current(l.Address)
}

func (r *round) addRemoval(l *record.Life, successor *resourceNode) *removal {
	rm := &removal{nodeBase: nodeBase{address: l.Address}, life: l, successor: successor, inputs: dag.None}
	if n := r.byAddress[l.Address]; n != nil {
		rm.pos = n.base().pos
	}
	rm.steps = destroyStepsNode{rm.nodeBase, rm}
	r.removals = append(r.removals, rm)
	return rm
}

func (rm *removal) postpone(reason string) {
	rm.postponed, rm.steps.postponed = true, true
	rm.change.Action, rm.change.Reason, rm.change.Steps = plan.Deferred, reason, nil
}

// lateModuleAround returns the late module, not expanded yet, that an address is under; or nil.
func (g *graph) lateModuleAround(addr address.Address) *moduleNode {
	for _, n := range g.late {
		if addr.IsInside(n.address) {
			return n
		}
	}
	return nil
}

func (r *round) findProvider(ctx context.Context, rm *removal) (err error) {
	if rm.postponed {
		return nil
	} else if n := rm.successor; n != nil {
		rm.provider = n.planned.provider // refresh knows if the life is elsewhere
		return nil
	}
	if rm.provider, err = r.providerOf(ctx, rm.life); errors.Is(err, errProviderPostponed) {
		rm.postpone("its provider cannot be configured until other work is done")
		return nil
	}
	return err
}

func (r *round) prepareRemoval(ctx context.Context, rm *removal) (err error) {
	l := rm.life
	if rm.provider, err = r.refresh(ctx, l, rm.provider); err != nil {
		return err
	}
	if rm.tasks, err = r.destroyTasks(l); err != nil {
		return err
	}
	if rm.successor != nil {
		rm.inline = len(rm.tasks) == 0 && (l.Gone || l.Provider == "")
	} else if l.Gone {
		rm.change.Reason = "it no longer exists, and is forgotten"
	}
	return r.checkPreventDestroy(rm)
}

func (r *round) checkPreventDestroy(rm *removal) error {
	l, verb := rm.life, "deleted"
	if l.Gone || l != r.records.Current(l.Address) {
		return nil
	} else if rm.successor != nil {
		verb = "replaced, as " + rm.successor.planned.reason
	}
	d := problem.New(rm.pos, "%s has prevent_destroy, and would be %s", l.Address, verb)
	if n, declared := r.byAddress[l.Address].(*resourceNode); declared && n.Lifecycle.PreventDestroy {
		return d.WithHint("if that is meant, remove prevent_destroy; to leave it alone, use --exclude " + l.Address.String())
	} else if !declared && l.PreventDestroy {
		return d.WithHint("if that is meant, declare it again without prevent_destroy, apply, and then remove it;\n" +
			"to forget it and leave it running: starprov state rm " + l.Address.String())
	}
	return nil
}

// postponeNeeded keeps what a postponed life needs until that life's fate is known.
func (r *round) postponeNeeded() {
	var waiting []*record.Life
	for _, rm := range r.removals {
		if rm.postponed {
			waiting = append(waiting, rm.life)
		}
	}
	if len(waiting) == 0 {
		return
	}
	needed := r.records.NeededBy(waiting)
	for _, rm := range r.removals {
		if needed[rm.address] && !rm.postponed && rm.successor == nil {
			rm.postpone("something that is deferred needs it")
		}
	}
}

// spreadCreateFirst creates first all that a create-first resource waits for: its old life needs the
// old ones until its new life, which needs the new ones, is ready.
func (r *round) spreadCreateFirst() {
	var first []dag.Vertex
	for _, rm := range r.removals {
		if rm.createFirst {
			first = append(first, rm.successor.settled())
		}
	}
	if len(first) == 0 {
		return
	}
	upstream := r.Upstream(first, nil)
	for _, rm := range r.removals {
		if rm.successor != nil && !rm.life.Gone && upstream[rm.successor.vertex] {
			rm.createFirst = rm.createFirst || !rm.inline
			rm.successor.change.CreateFirst = rm.createFirst
		}
	}
}

// selectEnding applies --target and --exclude to unwanted lives. What needs a target goes with it,
// and what an excluded resource needs stays. replaced holds lives that end in any case.
func (r *round) selectEnding(unwanted, replaced []*record.Life) []*record.Life {
	if len(r.options.Targets) > 0 {
		matched := r.records.Filter(func(l *record.Life) bool { return r.isUnwanted(l) && l.Address.MatchesAny(r.options.Targets) })
		wanted := r.records.Needing(slices.Concat(matched, replaced))
		unwanted = slices.DeleteFunc(unwanted, func(l *record.Life) bool { return !wanted[l.Address] })
	}
	if len(r.options.Excludes)+len(r.withheld) > 0 {
		kept := r.records.NeededBy(r.records.Filter(func(l *record.Life) bool { return r.excludes(l.Address) }))
		unwanted = slices.DeleteFunc(unwanted, func(l *record.Life) bool { return kept[l.Address] })
	}
	return unwanted
}
