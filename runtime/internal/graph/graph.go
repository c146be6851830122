// Package graph turns a program's declarations into a graph of what waits for what. It reads no state
// and computes no value.
package graph

import (
	"cmp"
	"maps"
	"slices"

	"github.com/starprov/starprov/runtime/diag"
	"github.com/starprov/starprov/runtime/internal/address"
	"github.com/starprov/starprov/runtime/internal/dag"
	"github.com/starprov/starprov/runtime/internal/steps"
	"github.com/starprov/starprov/runtime/program"
)

// Graph is a program's declarations, and what each waits for. A vertex with no node is a join: it
// lets many wait for many at the cost of their sum. Whoever built a Graph may add vertices and waits.
type Graph struct {
	dag.Graph
	// Declared is the graph as the script gives it, before groups and whatever was added later.
	Declared *dag.Graph

	Resources []*Resource
	Providers map[string]*Provider // by key
	Outputs   []*Output
	// Late lists the late modules that are not expanded.
	Late []*Module
	// Groups holds the waves of each group.
	Groups     [][][]*Task
	Moves      []program.Move
	HostGroups []program.HostGroup

	Requirements []*Requirement
	Forgotten    []program.Forgotten

	nodes         []Node
	labels        []waitLabel
	byAddress     map[address.Address]Node
	byDeclaration map[program.Declaration]Node
	exprs         map[*program.Expr]*exprWaits
	expansions    Expansions
}

// Expansions holds what late modules have turned out to declare.
type Expansions = map[*program.Module]*program.Expansion

// Node is a *Resource, a *Task, a *Provider, an *Output, a *Requirement or a *Module.
type Node interface{ At() *Place }

// Place says which node is meant, in messages, in the script and in the graph.
type Place struct {
	Address address.Address
	Pos     diag.Pos
	Vertex  dag.Vertex
}

// At returns p, so that whatever embeds a Place is a [Node].
func (p *Place) At() *Place { return p }

// Resource is a resource or a data source.
type Resource struct {
	Place
	Spec     *program.Resource
	Provider *Provider // nil for a built-in type
	Tasks    []*Task
	// AttributeReads holds the Exprs that read the resource, whose names must be in its schema.
	AttributeReads []*program.Parts
}

// Settled returns the vertex after which the resource and all its tasks are done.
func (n *Resource) Settled() dag.Vertex {
	if len(n.Tasks) > 0 {
		return n.Tasks[len(n.Tasks)-1].Vertex
	}
	return n.Vertex
}

// Task is a task.
type Task struct {
	Place
	Spec     *program.Task
	Resource *Resource
	// Index is its place among its resource's tasks, and Order among all.
	Index, Order int
	// Reads lists the results that the script reads.
	Reads []program.TaskField
	// Watchers lists the tasks that watch it.
	Watchers []*Task
}

// previous returns the vertex before the task in its resource's own chain.
func (n *Task) previous() dag.Vertex {
	if n.Index > 0 {
		return n.Resource.Tasks[n.Index-1].Vertex
	}
	return n.Resource.Vertex
}

// Connection returns the connection that one of the task's steps uses; nil for one on this machine.
func (n *Task) Connection(step *program.Step, kinds steps.Table) *program.Connection {
	if kinds.Traits(step.Kind).Local {
		return nil
	}
	return cmp.Or(step.Connection, n.Spec.Connection, n.Resource.Spec.Connection)
}

// Provider is a configured provider. Equal declarations, as libraries make, share one.
type Provider struct {
	Place
	Spec *program.ProviderConfig
	Key  string
}

// Output is an output.
type Output struct {
	Place
	Spec  *program.Output
	Index int
}

// Module is at a vertex only while it stands for a late module that is not expanded.
type Module struct {
	Place
	Spec *program.Module
	// Members holds what is declared in it, and Children the modules.
	Members  []dag.Vertex
	Children []*Module
	// TasksBefore counts the tasks that were declared before a late module.
	TasksBefore int

	// start holds what all its members wait for; done and read are the joins that others wait for.
	start      []dag.Edge
	started    bool
	done, read dag.Vertex
}

// NodeAt returns the node at v, or nil for a join and for a vertex that was added after [Build].
func (g *Graph) NodeAt(v dag.Vertex) Node {
	if int(v) < len(g.nodes) {
		return g.nodes[v]
	}
	return nil
}

// Find returns the node with that address, or nil.
func (g *Graph) Find(addr address.Address) Node { return g.byAddress[addr] }

// Addresses returns the address of every resource, task, module and output, in no order.
func (g *Graph) Addresses() []address.Address { return slices.Collect(maps.Keys(g.byAddress)) }

// Resource returns the node of r, or nil.
func (g *Graph) Resource(r *program.Resource) *Resource {
	n, _ := g.byDeclaration[r].(*Resource)
	return n
}

// Task returns the node of t, or nil.
func (g *Graph) Task(t *program.Task) *Task {
	n, _ := g.byDeclaration[t].(*Task)
	return n
}

// Module returns the node of m, or nil.
func (g *Graph) Module(m *program.Module) *Module {
	n, _ := g.byDeclaration[m].(*Module)
	return n
}

// LateModuleAround returns the late module, not expanded, that addr is or is in; or nil.
func (g *Graph) LateModuleAround(addr address.Address) *Module {
	if len(g.Late) == 0 {
		return nil
	}
	for around := range addr.Outward() {
		if n := g.lateModuleAt(around); n != nil {
			return n
		}
		if g.byAddress[around] != nil {
			continue // no block that is still to be expanded can declare it too
		}
		for spread := range around.Spreads() {
			if n := g.lateModuleAt(spread); n != nil {
				return n
			}
		}
	}
	return nil
}

func (g *Graph) lateModuleAt(addr address.Address) *Module {
	if n, ok := g.byAddress[addr].(*Module); ok && n.Vertex != dag.None {
		return n
	}
	return nil
}

// IsShared reports whether an Expr may be asked for more than once in a walk.
func (g *Graph) IsShared(x *program.Expr) bool {
	waits := g.exprs[x]
	return waits == nil || waits.uses > 1
}

// FileReadJoin returns the vertex that waits for all that a ReadFiles does.
func (g *Graph) FileReadJoin(x *program.Expr) dag.Vertex { return g.exprs[x].edges[0].From }

// Operands returns the Exprs that x is computed from, which for a late module's result is what the
// module returned. x must not be constant.
func Operands(x *program.Expr, expansions Expansions) []*program.Expr {
	parts := program.PartsOf(x)
	if parts.Op == program.OpModuleResult {
		if expansion := expansions[parts.Target.(*program.Module)]; expansion != nil {
			return []*program.Expr{expansion.Results[parts.Name]}
		}
	}
	return parts.Inputs
}

// ModuleAddress returns the address of m, which is empty for the top level.
func ModuleAddress(m *program.Module) address.Address {
	if m == nil {
		return ""
	}
	return address.Address(m.Address())
}

func (g *Graph) add(n Node) dag.Vertex {
	v := g.Add()
	g.nodes = append(g.nodes, n)
	if n != nil {
		n.At().Vertex = v
	}
	return v
}

func (g *Graph) join(edges ...dag.Edge) dag.Vertex {
	v := g.add(nil)
	g.Wait(v, edges...)
	return v
}
