package engine

import (
	"cmp"
	"errors"
	"slices"

	"github.com/starprov/starprov/runtime/diag"
	"github.com/starprov/starprov/runtime/internal/address"
	"github.com/starprov/starprov/runtime/internal/dag"
	"github.com/starprov/starprov/runtime/internal/plugins"
	"github.com/starprov/starprov/runtime/internal/problem"
	"github.com/starprov/starprov/runtime/internal/steps"
	"github.com/starprov/starprov/runtime/plan"
	"github.com/starprov/starprov/runtime/program"
	"github.com/starprov/starprov/runtime/value"
)

// graph is a program's declarations, and what each waits for. A vertex with no node is a join: it
// lets many wait for many at the cost of their sum.
type graph struct {
	dag.Graph
	// declared is the graph as the script gives it, before groups, deletions and rollouts.
	declared *dag.Graph
	nodes    []node
	labels   []waitLabel

	resources     []*resourceNode
	outputs       []*outputNode
	late          []*moduleNode // those not expanded yet
	groups        [][][]*taskNode
	byAddress     map[address.Address]node
	byDeclaration map[program.Declaration]node
	providers     map[*program.ProviderConfig]*providerNode
	providerByKey map[string]*providerNode
	exprs         map[*program.Expr]*exprWaits
	expansions    map[*program.Module]*program.Expansion
}

// node is the work at a vertex.
type node interface{ base() *nodeBase }

type nodeBase struct {
	address address.Address
	pos     diag.Pos
	vertex  dag.Vertex
	// leftOut is set where --target or --exclude leaves the node alone.
	leftOut bool
	// postponed is set where the node waits for a later round.
	postponed bool
	// followsTasks is set where the plan found tasks still to run before the node.
	followsTasks bool
	// change is what the plan says of the node; nil is nothing to do.
	change *plan.Change
}

func (n *nodeBase) base() *nodeBase { return n }

type resourceNode struct {
	nodeBase
	*program.Resource
	provider *providerNode // nil for a built-in type
	tasks    []*taskNode
	// attributeReads holds the Exprs that read the resource, whose names are checked against its schema.
	attributeReads []*program.Parts

	view        resourceView
	planned     *resourceDecision
	removal     *removal // of the life that is replaced
	needs, uses []address.Address
}

// settled returns the vertex after which the resource and all its tasks are done.
func (n *resourceNode) settled() dag.Vertex {
	if len(n.tasks) > 0 {
		return n.tasks[len(n.tasks)-1].vertex
	}
	return n.vertex
}

type taskNode struct {
	nodeBase
	*program.Task
	resource *resourceNode
	// index is its place among its resource's tasks, and order among all.
	index, order int
	// reads lists the results that the script reads.
	reads []program.TaskField

	results map[program.TaskField]value.Value // nil while they are not known
	planned *taskDecision
	turn    *turnNode
}

// previous returns the vertex before the task in its resource's own chain.
func (n *taskNode) previous() dag.Vertex {
	if n.index > 0 {
		return n.resource.tasks[n.index-1].vertex
	}
	return n.resource.vertex
}

type providerNode struct {
	nodeBase
	*program.ProviderConfig
	key string
	// bound is set once the configuration is known.
	bound *plugins.Bound
}

type outputNode struct {
	nodeBase
	*program.Output
	index   int
	planned *plan.AttributeChange
}

// moduleNode is at a vertex only while it stands for a late module that is not expanded yet.
type moduleNode struct {
	nodeBase
	*program.Module
	members  []dag.Vertex
	children []*moduleNode
	// start holds what all its members wait for; done and read are the joins that others wait for.
	start      []dag.Edge
	started    bool
	done, read dag.Vertex

	inputs value.Value // of a late module, once they are known
	ready  bool
}

// waitLabel says why an edge is there.
type waitLabel struct {
	pos    diag.Pos
	reason string
	read   *program.Expr
}

func (g *graph) add(n node) dag.Vertex {
	v := g.Add()
	if g.nodes = append(g.nodes, n); n != nil {
		n.base().vertex = v
	}
	return v
}

func (g *graph) join(edges ...dag.Edge) dag.Vertex {
	v := g.add(nil)
	g.Wait(v, edges...)
	return v
}

func (g *graph) label(label waitLabel) int32 {
	g.labels = append(g.labels, label)
	return int32(len(g.labels) - 1)
}

func (g *graph) resource(r *program.Resource) *resourceNode {
	n, _ := g.byDeclaration[r].(*resourceNode)
	return n
}

func (g *graph) task(t *program.Task) *taskNode {
	n, _ := g.byDeclaration[t].(*taskNode)
	return n
}

func (g *graph) module(m *program.Module) *moduleNode {
	n, _ := g.byDeclaration[m].(*moduleNode)
	return n
}

// allDeclarations returns a program's declarations, followed by those of its expanded late modules.
func allDeclarations(prog *program.Program, expansions map[*program.Module]*program.Expansion) program.Declarations {
	all := prog.Declarations
	for i := 0; i < len(all.Modules); i++ {
		if more := expansions[all.Modules[i]]; more != nil {
			all = program.Declarations{
				Providers: extend(all.Providers, more.Providers, len(prog.Providers)),
				Resources: extend(all.Resources, more.Resources, len(prog.Resources)),
				Tasks:     extend(all.Tasks, more.Tasks, len(prog.Tasks)),
				Modules:   extend(all.Modules, more.Modules, len(prog.Modules)),
				Outputs:   extend(all.Outputs, more.Outputs, len(prog.Outputs)),
				Moves:     extend(all.Moves, more.Moves, len(prog.Moves)),
			}
		}
	}
	return all
}

// extend appends to list, never writing into the program's own array, which has that length.
func extend[T any](list, more []T, shared int) []T {
	if len(list) == shared {
		list = slices.Clip(list)
	}
	return append(list, more...)
}

func buildGraph(all program.Declarations, expansions map[*program.Module]*program.Expansion, stepKinds steps.Table) (*graph, error) {
	size := len(all.Resources) + len(all.Tasks) + len(all.Modules)
	b := &builder{stepKinds: stepKinds, graph: &graph{
		labels: []waitLabel{{}}, expansions: expansions,
		byAddress: make(map[address.Address]node, size), byDeclaration: make(map[program.Declaration]node, size),
		providers: map[*program.ProviderConfig]*providerNode{}, providerByKey: map[string]*providerNode{}, exprs: map[*program.Expr]*exprWaits{},
	}}
	if b.addNodes(all); len(b.errs) == 0 {
		b.addEdges(all)
	}
	if len(b.errs) > 0 {
		return nil, errors.Join(b.errs...)
	}
	b.declared = b.Snapshot()
	return b.graph, b.formGroups()
}

// builder makes a graph, and gathers what is wrong with the declarations.
type builder struct {
	*graph
	stepKinds steps.Table
	errs      []error
}

func (b *builder) addNodes(all program.Declarations) {
	for _, config := range all.Providers {
		b.provider(config)
	}
	for _, m := range all.Modules {
		b.register(m, m.Pos, &moduleNode{Module: m, done: dag.None, read: dag.None})
	}
	tasksOf := map[*program.Resource][]*program.Task{}
	for _, t := range all.Tasks {
		tasksOf[t.Resource] = append(tasksOf[t.Resource], t)
	}
	// A resource's tasks follow it, so the scheduler finishes one host before it opens another.
	for _, r := range all.Resources {
		b.addResource(r, tasksOf[r])
	}
	for i, t := range all.Tasks {
		if b.declares(t.Pos, t.Resource) {
			b.task(t).order = i
		}
	}
	for _, m := range all.Modules {
		n := b.module(m)
		if parent := b.module(m.Parent); parent != nil {
			parent.children = append(parent.children, n)
		}
		if m.Expand != nil && b.expansions[m] == nil {
			n.members, b.late = append(n.members, b.add(n)), append(b.late, n)
		}
	}
	for i, output := range all.Outputs {
		n := &outputNode{nodeBase: nodeBase{address: address.OfOutput(output.Name), pos: output.Pos}, Output: output, index: i}
		b.claimAddress(n)
		b.add(n)
		b.outputs = append(b.outputs, n)
	}
}

func (b *builder) addResource(r *program.Resource, tasks []*program.Task) {
	n := &resourceNode{Resource: r}
	if r.Provider != nil {
		n.provider = b.provider(r.Provider)
	} else if r.Type != program.TypeInstance && r.Type != program.TypeNull {
		b.errs = append(b.errs, problem.New(r.Pos, "%s has no provider", r.Address()))
	}
	b.register(r, r.Pos, n)
	b.enter(r.Module, b.add(n))
	b.resources = append(b.resources, n)
	for i, t := range tasks {
		if r.Data {
			b.errs = append(b.errs, problem.New(t.Pos, "a data source cannot have tasks").WithHint("put the task on a null_resource"))
		}
		task := &taskNode{Task: t, resource: n, index: i}
		b.register(t, t.Pos, task)
		b.enter(t.Module, b.add(task))
		n.tasks = append(n.tasks, task)
	}
}

func (b *builder) enter(m *program.Module, member dag.Vertex) {
	if m != nil {
		if n := b.module(m); n != nil {
			n.members = append(n.members, member)
		}
	}
}

func (b *builder) register(declaration program.Declaration, pos diag.Pos, n node) {
	n.base().address, n.base().pos = address.Address(declaration.Address()), pos
	b.byDeclaration[declaration] = n
	b.claimAddress(n)
}

func (b *builder) claimAddress(n node) {
	own := n.base()
	if first, taken := b.byAddress[own.address]; taken {
		b.errs = append(b.errs, problem.New(own.pos, "%s is declared twice", own.address).
			WithNote(first.base().pos, "it was first declared here").WithHint("give each a name of its own"))
	}
	b.byAddress[own.address] = n
}

// provider returns the node for config. Equal declarations, as libraries make, share one.
func (b *builder) provider(config *program.ProviderConfig) *providerNode {
	if n := b.providers[config]; n != nil {
		return n
	}
	key := plugins.Key(config.Source, config.Alias)
	n := b.providerByKey[key]
	if n == nil {
		n = &providerNode{nodeBase: nodeBase{address: address.OfProvider(key), pos: config.Pos}, ProviderConfig: config, key: key}
		b.providerByKey[key] = n
		b.add(n)
	} else if !sameProvider(n.ProviderConfig, config) {
		b.errs = append(b.errs, problem.New(config.Pos, "provider %s is configured twice", cmp.Or(config.Alias, config.Source)).
			WithNote(n.pos, "it was first configured here").WithHint(`pass the first one on, or give this one alias = "..."`))
	}
	b.providers[config] = n
	return n
}

func sameProvider(a, b *program.ProviderConfig) bool {
	first, firstKnown := a.Config.Constant()
	second, secondKnown := b.Config.Constant()
	sameConfig := a.Config == b.Config || firstKnown && secondKnown && (first.Len()+second.Len() == 0 || first.Equal(second))
	return sameConfig && a.Version == b.Version && slices.Equal(a.DependsOn, b.DependsOn)
}
