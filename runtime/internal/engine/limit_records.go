package engine

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/starprov/starprov/runtime/diag"
	"github.com/starprov/starprov/runtime/internal/address"
	"github.com/starprov/starprov/runtime/internal/evaluate"
	"github.com/starprov/starprov/runtime/internal/graph"
	"github.com/starprov/starprov/runtime/internal/record"
	"github.com/starprov/starprov/runtime/internal/values"
	"github.com/starprov/starprov/runtime/plan"
	"github.com/starprov/starprov/runtime/program"
	"github.com/starprov/starprov/runtime/value"
)

// lack is a value that a limit passes over and state does not have, with the chosen work that must wait for it.
type lack struct {
	// needed is the value, as in "instance.web4.host", and source what would give it.
	needed string
	source address.Address
	// held lists the work that needs the value, and then what waits for that.
	held []node
}

// recordedFacts gives the nodes that are passed over what state has of them, and finds what it lacks.
type recordedFacts struct {
	round  *round
	lacks  map[string]*lack
	search evaluate.Search[*lack]
}

// holdBackUnrecorded passes over what needs a value that was never recorded, and all that waits for that.
func holdBackUnrecorded(r *round) {
	f := &recordedFacts{round: r, lacks: map[string]*lack{}}
	f.search.Expansions, f.search.Look = r.session.expansions, f.look
	for _, n := range r.nodes {
		if n != nil && n.state().choice == passedOver {
			f.restore(n)
		}
	}
	waitsFor := make([]*lack, r.graph.Len())
	for _, v := range r.graph.Order(nil) {
		for _, edge := range r.graph.Waits(v) {
			if waitsFor[v] == nil {
				waitsFor[v] = waitsFor[edge.From]
			}
		}
		n := r.nodeAt(v)
		if n == nil || !n.state().isChosen() {
			continue
		}
		own := f.lackOf(n)
		waitsFor[v] = cmp.Or(own, waitsFor[v])
		// A requirement is checked whenever state has what it reads.
		if _, isRequirement := n.(*requirementNode); waitsFor[v] != nil && (own != nil || !isRequirement) {
			f.hold(n, waitsFor[v])
		}
	}
}

func (f *recordedFacts) hold(n node, cause *lack) {
	if _, isOutput := n.(*outputNode); isOutput {
		n.state().choice = passedOver // it stays as it is
		return
	}
	f.round.passOver(n)
	f.restore(n)
	if len(cause.held) == 0 {
		f.round.lacks = append(f.round.lacks, cause)
	}
	cause.held = append(cause.held, n)
}

// restore gives a node the attributes or results that state has for it, if any.
func (f *recordedFacts) restore(n node) {
	s := f.round.session
	switch n := n.(type) {
	case *resourceNode:
		if l := s.records.Current(n.Address); l != nil && !l.Gone && l.Status == record.StatusReady {
			n.view, _ = s.lives.View(l) // what cannot be read counts as not recorded
		}
	case *taskNode:
		rec := s.records.Current(n.resource.Address).Task(n.Spec.Name)
		n.results = n.resultsAfter(&walk{session: s}, &taskDecision{record: rec})
		if rec.EverSucceeded() {
			n.results[program.LatestRun] = value.String(rec.Run) // also if a later run has failed
		}
	}
}

func (f *recordedFacts) lack(needed string, source address.Address) *lack {
	if f.lacks[needed] == nil {
		f.lacks[needed] = &lack{needed: needed, source: source}
	}
	return f.lacks[needed]
}

func (f *recordedFacts) look(x *program.Expr) (found *lack, deeper bool) {
	parts := program.PartsOf(x)
	switch target := parts.Target.(type) {
	case *program.Resource:
		return f.lackOfResource(target, "."+parts.Name), false
	case *program.Task:
		n := f.round.task(target)
		if _, isKept := n.results[program.TaskField(parts.Name)]; isKept || n.choice != passedOver {
			return nil, false
		}
		if parts.Name == string(program.LatestRun) {
			return f.lack("a run of "+n.Address.String(), n.Address), false
		}
		return f.lack(n.Address.String()+"."+parts.Name, n.Address), false
	}
	return nil, true
}

func (f *recordedFacts) lackOfResource(spec *program.Resource, attribute string) *lack {
	if n := f.round.resource(spec); n.choice == passedOver && n.view.Life == "" {
		return f.lack(n.Address.String()+attribute, n.Address)
	}
	return nil
}

// lackOf returns a value that a node reads and state lacks, or nil.
func (f *recordedFacts) lackOf(n node) *lack {
	switch n := n.(type) {
	case *resourceNode:
		r := n.Spec
		var identity []*program.Expr
		if graph.IsInstance(r) {
			_, identity = graph.IdentityArguments(r.Connection)
		}
		return f.search.In(append(identity, r.Arguments, r.Triggers, r.Identity, r.Lifecycle.ImportID, r.Lifecycle.Claims)...)
	case *taskNode:
		return f.lackOfTask(n)
	case *providerNode:
		return f.search.In(n.Spec.Config)
	case *moduleNode:
		return f.search.In(n.Spec.Inputs)
	case *outputNode:
		return f.search.In(n.Spec.Value)
	case *requirementNode:
		return f.search.In(n.Spec.Condition)
	}
	return nil
}

func (f *recordedFacts) lackOfTask(n *taskNode) *lack {
	machines := []*program.Resource{n.resource.Spec}
	exprs := []*program.Expr{n.Spec.Triggers}
	for _, step := range n.Spec.AllSteps() {
		exprs = append(exprs, step.Arguments)
		for c := n.Connection(step, f.round.session.stepKinds); c != nil; c = c.Jump {
			exprs = append(exprs, c.Arguments)
			if c.Owner != nil {
				machines = append(machines, c.Owner)
			}
		}
	}
	for _, machine := range machines {
		if found := f.lackOfResource(machine, ""); found != nil {
			return found
		}
	}
	return f.search.In(exprs...)
}

// warnOfLacks names the work that is held back.
func warnOfLacks(r *round) {
	for _, l := range r.lacks {
		first := l.held[0].At()
		warning := &diag.Diagnostic{
			Pos: first.Pos, Address: first.Address.String(),
			Summary: fmt.Sprintf("%s is held back: it needs %s, which is not chosen and of which state has no record", first.Address, l.needed),
			Hint:    "choose " + l.source.String() + " too, or apply it first",
		}
		var others []string
		for _, n := range l.held[1:] {
			others = append(others, n.At().Address.String())
		}
		if len(others) > 0 {
			warning.Detail = "Held back with it: " + values.ListPaths(others)
		}
		r.session.report.Warn(warning)
	}
}

// dropHeldForLacks takes back the approval of deferred work that has turned out to be held back.
func dropHeldForLacks(r *round) {
	for _, l := range r.lacks {
		for _, n := range l.held {
			r.session.ledger.Drop(n.key())
		}
	}
}

// heldForLacks returns the chosen work that a round holds back, for an apply's result. A late module is
// not among it, since it may declare nothing that is chosen.
func heldForLacks(r *round) (changes []*plan.Change) {
	for _, l := range r.lacks {
		for _, n := range l.held {
			switch n.(type) {
			case *resourceNode, *taskNode:
				reason := "it waits for " + l.needed + ", which is not chosen and of which state has no record"
				changes = append(changes, &plan.Change{Address: n.At().Address.String(), Action: plan.Deferred, Reason: reason, Pos: n.At().Pos})
			}
		}
	}
	return changes
}

// addUses notes, in the record of a resource that is passed over, what its chosen tasks wait for.
func (n *resourceNode) addUses(s *session) {
	l := s.records.Find(n.view.Life)
	if l == nil {
		return
	}
	if uses := address.SortedSet(slices.Concat(l.Uses, n.uses)); !slices.Equal(uses, l.Uses) {
		l.Uses = uses
		s.records.Save(l)
	}
}

func (n *resourceNode) hasChosenTask() bool {
	return slices.ContainsFunc(n.tasks, func(task *taskNode) bool { return task.isChosen() })
}

// isWhollyChosen reports whether the flags leave out neither the resource nor any task of it.
func (n *resourceNode) isWhollyChosen() bool {
	return n.isChosen() && !slices.ContainsFunc(n.tasks, func(task *taskNode) bool { return !task.isChosen() })
}
