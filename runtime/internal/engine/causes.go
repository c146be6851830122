package engine

import (
	"cmp"
	"fmt"
	"slices"
	"sync"

	"github.com/starprov/starprov/runtime/internal/address"
	"github.com/starprov/starprov/runtime/internal/evaluate"
	"github.com/starprov/starprov/runtime/internal/graph"
	"github.com/starprov/starprov/runtime/plan"
	"github.com/starprov/starprov/runtime/program"
)

// causes answers a plan's questions about what a value comes from. It may be used concurrently, for
// nodes whose waits have all been visited.
type causes struct {
	round *round
	// changed finds a resource that is read and changes.
	changed evaluate.Search[*resourceNode]
	// fresh finds a value that is not known yet, and is sure to be one that nothing had before.
	fresh evaluate.Search[bool]
	// deleted finds a read of what names an object that is sure to be deleted first.
	deleted evaluate.Search[*program.Parts]

	mu              sync.Mutex
	changedInModule map[*graph.Module]address.Address
}

func newCauses(r *round) *causes {
	c := &causes{round: r, changedInModule: map[*graph.Module]address.Address{}}
	expansions := r.session.expansions
	c.changed.Expansions, c.changed.Look = expansions, c.lookForChange
	c.fresh.Expansions, c.fresh.Look = expansions, c.lookForFresh
	c.deleted.Expansions, c.deleted.Look = expansions, c.lookForDeleted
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
		if spec, isRequirement := declaration.(*program.Requirement); isRequirement {
			if n := c.round.nodes[c.round.graph.Requirement(spec).Vertex].(*requirementNode); !n.isMet {
				return fmt.Sprintf("it waits for the requirement at %s, which is not known until apply", n.Pos)
			}
		}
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
	case program.OpCall, program.OpPartial, program.OpReadFiles:
		return false, false // a function may give the same for another input
	}
	return false, true
}
