package engine

import (
	"cmp"
	"fmt"
	"slices"
	"sync"

	"github.com/starprov/starprov/runtime/internal/address"
	"github.com/starprov/starprov/runtime/internal/evaluate"
	"github.com/starprov/starprov/runtime/internal/graph"
	"github.com/starprov/starprov/runtime/internal/record"
	"github.com/starprov/starprov/runtime/plan"
	"github.com/starprov/starprov/runtime/program"
	"github.com/starprov/starprov/runtime/value"
)

// causes answers a plan's questions about what a value comes from. It may be used concurrently, for
// nodes whose waits have all been visited.
type causes struct {
	round *round
	// changed finds a resource that is read and changes.
	changed evaluate.Search[*resourceNode]
	// fresh finds a value that is not known yet, and is sure to be one that nothing had before.
	fresh evaluate.Search[bool]
	// deleted finds an object that is sure to be deleted before an attribute of its successor is known.
	// deletedID finds one only by its id.
	deleted, deletedID evaluate.Search[*resourceNode]

	mu              sync.Mutex
	changedInModule map[*graph.Module]address.Address
	needed          map[[2]address.Address]bool
}

func newCauses(r *round) *causes {
	c := &causes{round: r, changedInModule: map[*graph.Module]address.Address{}, needed: map[[2]address.Address]bool{}}
	expansions := r.session.expansions
	c.changed.Expansions, c.changed.Look = expansions, c.lookForChange
	c.fresh.Expansions, c.fresh.Look = expansions, c.lookForFresh
	c.deleted.Expansions = expansions
	c.deleted.Look = func(x *program.Expr) (*resourceNode, bool) { return c.lookForDeleted(x, &c.deleted) }
	c.deletedID.Expansions = expansions
	c.deletedID.Look = func(x *program.Expr) (*resourceNode, bool) { return c.lookForDeleted(x, &c.deletedID) }
	return c
}

// toWait says why a data source or a provider cannot be asked until other work is done, or returns "".
// A change in what it only happens to wait for, such as the rest of a module, is no cause.
func (c *causes) toWait(m *mark, arguments *program.Expr, dependsOn []program.Declaration, in *program.Module) string {
	if n := c.changed.In(arguments); n != nil {
		return fmt.Sprintf("it reads %s, which changes", n.Address)
	}
	for module := in; module != nil; module = module.Parent {
		dependsOn = slices.Concat(dependsOn, module.DependsOn)
	}
	for _, declaration := range dependsOn {
		if addr := c.changeIn(declaration); addr != "" {
			return fmt.Sprintf("it waits for %s, which changes", addr)
		}
	}
	if m.task != nil {
		return fmt.Sprintf("it waits for %s, which is still to run", m.task.Address)
	}
	return ""
}

func (c *causes) lookForChange(x *program.Expr) (*resourceNode, bool) {
	if r, ok := program.PartsOf(x).Target.(*program.Resource); ok && c.round.resource(r).changesObject() {
		return c.round.resource(r), false
	}
	return nil, true
}

// changeIn returns the resource that changes among those that a declaration stands for, or "".
func (c *causes) changeIn(declaration program.Declaration) address.Address {
	switch target := declaration.(type) {
	case *program.Resource:
		if n := c.round.resource(target); n.changesObject() {
			return n.Address
		}
	case *program.Module:
		c.mu.Lock()
		defer c.mu.Unlock()
		return c.changeInModule(c.round.graph.Module(target))
	}
	return ""
}

func (c *causes) changeInModule(module *graph.Module) address.Address {
	found, known := c.changedInModule[module]
	if known {
		return found
	}
	for _, v := range module.Members {
		if n, ok := c.round.nodes[v].(*resourceNode); ok && n.changesObject() {
			found = cmp.Or(found, n.Address)
		}
	}
	for _, child := range module.Children {
		found = cmp.Or(found, c.changeInModule(child))
	}
	c.changedInModule[module] = found
	return found
}

func (c *causes) lookForFresh(x *program.Expr) (found, deeper bool) {
	parts := program.PartsOf(x)
	switch parts.Op {
	case program.OpAttribute:
		// A provider may give a successor the id that its predecessor had, unless both exist at once.
		n := c.round.resource(parts.Target.(*program.Resource))
		return parts.Name == "id" && n.isSurelyNew() && !n.view.Attributes.Get("id").IsKnown() && (n.provider == nil || n.planned.createFirst), false
	case program.OpTaskResult:
		return parts.Name == string(program.LatestRun) && c.round.task(parts.Target.(*program.Task)).will(plan.Run), false
	case program.OpCall, program.OpReadFiles:
		return false, false // a function may give the same for another input
	}
	return false, true
}

func (c *causes) lookForDeleted(x *program.Expr, search *evaluate.Search[*resourceNode]) (*resourceNode, bool) {
	parts := program.PartsOf(x)
	if parts.Op != program.OpAttribute {
		return nil, parts.Op != program.OpReadFiles
	}
	n := c.round.resource(parts.Target.(*program.Resource))
	attribute := n.view.Attributes.Get(parts.Name)
	switch {
	case attribute.IsKnown():
		return nil, false
	case n.isSurelyDeletedFirst() && (search == &c.deleted || parts.Name == "id"):
		return n, false
	case attribute.Kind() == value.KindUnknown:
		// A resource or a data source may pass on what it was given.
		return search.In(program.FieldOf(n.Spec.Arguments, parts.Name)), false
	}
	return nil, false
}

// forcingOut returns the object that l refers to through a forcing value, and that is sure to be deleted
// before its successor can say what that value becomes; or nil. A trigger is no part of an object, and
// only an id in one is taken for a reference.
func (c *causes) forcingOut(l *record.Life, arguments, triggers []*program.Expr) *resourceNode {
	for i, x := range slices.Concat(arguments, triggers) {
		search := &c.deleted
		if i >= len(arguments) {
			search = &c.deletedID
		}
		if n := search.In(x); n != nil && c.needs(l, n.Address) {
			n.hasForcedOut.Store(true)
			return n
		}
	}
	return nil
}

// needs reports whether l waited for addr when it was last applied, at any depth.
func (c *causes) needs(l *record.Life, addr address.Address) bool {
	c.mu.Lock()
	defer c.mu.Unlock()
	return c.anyNeeds(l.Needs, addr)
}

func (c *causes) anyNeeds(items []address.Address, addr address.Address) bool {
	return slices.Contains(items, addr) || slices.ContainsFunc(items, func(item address.Address) bool {
		pair := [2]address.Address{item, addr}
		if _, known := c.needed[pair]; !known {
			c.needed[pair] = false // records may have cycles
			c.needed[pair] = c.anyNeeds(c.round.session.records.NeedsOf(item), addr)
		}
		return c.needed[pair]
	})
}
