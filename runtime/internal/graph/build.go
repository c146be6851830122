package graph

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
	"github.com/starprov/starprov/runtime/program"
)

// Build returns the graph of a program with the late modules that are expanded. It has no cycle.
func Build(prog *program.Program, expansions Expansions, stepKinds steps.Table) (*Graph, error) {
	all := gather(prog, expansions)
	size := len(all.Resources) + len(all.Tasks) + len(all.Modules)
	g := &Graph{
		Providers:     map[string]*Provider{},
		Moves:         all.Moves,
		HostGroups:    all.Groups,
		Forgotten:     all.Forgotten,
		Resources:     make([]*Resource, 0, len(all.Resources)),
		nodes:         make([]Node, 0, size),
		labels:        make([]waitLabel, 1, size+1),
		byAddress:     make(map[address.Address]Node, size),
		byDeclaration: make(map[program.Declaration]Node, size),
		exprs:         map[*program.Expr]*exprWaits{},
		expansions:    expansions,
	}
	g.Grow(size)
	b := &builder{graph: g, stepKinds: stepKinds, providers: map[*program.ProviderConfig]*Provider{}}
	b.addNodes(all)
	if len(b.errs) == 0 {
		b.addEdges(all)
	}
	if len(b.errs) > 0 {
		return nil, errors.Join(b.errs...)
	}
	g.Declared = g.Snapshot()
	return g, formGroups(g)
}

// builder makes a graph, and gathers what is wrong with the declarations.
type builder struct {
	graph     *Graph
	stepKinds steps.Table
	providers map[*program.ProviderConfig]*Provider
	errs      []error
}

func (b *builder) addNodes(all declarations) {
	g := b.graph
	for _, config := range all.Providers {
		b.provider(config)
	}
	for _, m := range all.Modules {
		b.register(m, m.Pos, &Module{Place: Place{Vertex: dag.None}, Spec: m, done: dag.None, read: dag.None})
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
			g.Task(t).Order = i
		}
	}
	for _, m := range all.Modules {
		n := g.Module(m)
		if parent := g.Module(m.Parent); parent != nil {
			parent.Children = append(parent.Children, n)
		}
		if m.Expand != nil && g.expansions[m] == nil {
			n.TasksBefore = all.tasksBefore[m]
			n.Members = append(n.Members, g.add(n))
			g.Late = append(g.Late, n)
		}
	}
	b.addRequirements(all.Requirements)
	for i, output := range all.Outputs {
		n := &Output{Place: Place{Address: address.OfOutput(output.Name), Pos: output.Pos}, Spec: output, Index: i}
		b.claimAddress(n)
		g.add(n)
		g.Outputs = append(g.Outputs, n)
	}
}

func (b *builder) addResource(r *program.Resource, tasks []*program.Task) {
	n := &Resource{Spec: r}
	if r.Provider != nil {
		n.Provider = b.provider(r.Provider)
	} else if r.Type != program.TypeInstance && r.Type != program.TypeNull && !program.ReadsOutputs(r) {
		b.errs = append(b.errs, problem.New(r.Pos, "%s has no provider", r.Address()))
	}
	b.register(r, r.Pos, n)
	b.addMember(r.Module, n)
	b.graph.Resources = append(b.graph.Resources, n)
	for i, t := range tasks {
		if r.Data {
			b.errs = append(b.errs, problem.New(t.Pos, "a data source cannot have tasks").WithHint("put the task on a null_resource"))
		}
		task := &Task{Spec: t, Resource: n, Index: i}
		b.register(t, t.Pos, task)
		b.addMember(t.Module, task)
		n.Tasks = append(n.Tasks, task)
	}
}

// addMember gives n a vertex, in the module m if that is not nil.
func (b *builder) addMember(m *program.Module, n Node) {
	v := b.graph.add(n)
	if m == nil {
		return
	}
	if module := b.graph.Module(m); module != nil {
		module.Members = append(module.Members, v)
	}
}

func (b *builder) register(declaration program.Declaration, pos diag.Pos, n Node) {
	n.At().Address = address.Address(declaration.Address())
	n.At().Pos = pos
	b.graph.byDeclaration[declaration] = n
	b.claimAddress(n)
}

func (b *builder) claimAddress(n Node) {
	own := n.At()
	if first, taken := b.graph.byAddress[own.Address]; taken {
		b.errs = append(b.errs, problem.New(own.Pos, "%s is declared twice", own.Address).
			WithNote(first.At().Pos, "it was first declared here").WithHint("give each a name of its own"))
	}
	b.graph.byAddress[own.Address] = n
}

func (b *builder) declares(pos diag.Pos, declaration program.Declaration) bool {
	_, ok := b.graph.byDeclaration[declaration]
	if !ok {
		b.errs = append(b.errs, problem.New(pos, "%s is not part of this program", declaration.Address()))
	}
	return ok
}

// provider returns the node for config, and adds it if it is new.
func (b *builder) provider(config *program.ProviderConfig) *Provider {
	if n := b.providers[config]; n != nil {
		return n
	}
	key := plugins.Key(config.Source, config.Alias)
	n := b.graph.Providers[key]
	if n == nil {
		n = &Provider{Place: Place{Address: address.OfProvider(key), Pos: config.Pos}, Spec: config, Key: key}
		b.graph.Providers[key] = n
		b.graph.add(n)
	} else if !sameProvider(n.Spec, config) {
		b.errs = append(b.errs, problem.New(config.Pos, "provider %s is configured twice", cmp.Or(config.Alias, config.Source)).
			WithNote(n.Pos, "it was first configured here").WithHint(`pass the first one on, or give this one alias = "..."`))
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
