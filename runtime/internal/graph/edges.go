package graph

import (
	"slices"

	"github.com/starprov/starprov/runtime/diag"
	"github.com/starprov/starprov/runtime/internal/connect"
	"github.com/starprov/starprov/runtime/internal/dag"
	"github.com/starprov/starprov/runtime/program"
)

// maxDirectWaits is the number of waits from which an Expr gets a join of its own.
const maxDirectWaits = 8

// exprWaits is what the users of an Expr wait for.
type exprWaits struct {
	edges []dag.Edge
	uses  int
	// tunnels lists the ports of tunnels that the Expr is computed from.
	tunnels []*program.Expr
}

// waitLabel says why an edge is there.
type waitLabel struct {
	pos    diag.Pos
	reason string
	read   *program.Expr
}

func (l waitLabel) String() string {
	if l.read == nil {
		return l.reason
	}
	switch read := program.PartsOf(l.read); {
	case read.Op == program.OpModuleField, read.Op == program.OpModuleResult:
		return "it reads module " + read.Target.Address()
	case read.Name == string(program.LatestRun) && read.Op == program.OpTaskResult:
		return "it is in triggers"
	case read.Name == program.AllAttributes:
		return "it reads " + read.Target.Address()
	default:
		return "it reads " + read.Target.Address() + "." + read.Name
	}
}

func (g *Graph) label(label waitLabel) int32 {
	g.labels = append(g.labels, label)
	return int32(len(g.labels) - 1)
}

func (b *builder) addEdges(all declarations) {
	g := b.graph
	for _, config := range all.Providers {
		if n := b.providers[config]; n.Spec == config {
			b.wait(n.Vertex, b.reads(config.Config), b.dependsOn(config.Pos, config.DependsOn))
		}
	}
	for _, n := range g.Resources {
		b.addResourceEdges(n)
		for _, task := range n.Tasks {
			b.addTaskEdges(task)
		}
	}
	for _, n := range g.Late {
		b.wait(n.Vertex, b.moduleStart(n.Spec))
	}
	for _, m := range all.Modules {
		if g.expansions[m] != nil {
			b.moduleStart(m) // even if it declared nothing, the next plan needs the results that it read
		}
	}
	for _, n := range g.Outputs {
		b.wait(n.Vertex, b.readsNoTunnel(n.Spec.Value, n.Pos, "an output"))
	}
	b.addRequirementEdges()
}

func (b *builder) wait(v dag.Vertex, lists ...[]dag.Edge) {
	b.graph.Wait(v, distinct(slices.Concat(lists...))...)
}

func distinct(edges []dag.Edge) []dag.Edge {
	if len(edges) < 2 {
		return edges
	}
	seen := make(map[dag.Edge]bool, len(edges))
	return slices.DeleteFunc(edges, func(edge dag.Edge) bool {
		edge.Label = 0
		repeated := seen[edge]
		seen[edge] = true
		return repeated
	})
}

func (b *builder) addResourceEdges(n *Resource) {
	r := n.Spec
	lists := [][]dag.Edge{
		b.readsNoTunnel(r.Arguments, r.Pos, "the arguments of a resource or a data source"),
		b.readsNoTunnel(r.Triggers, r.Pos, "triggers"),
		b.readsNoTunnel(r.Identity, r.Pos, "an identity"),
		b.readsNoTunnel(r.Lifecycle.ImportID, r.Pos, "import_id"),
		b.readsNoTunnel(r.Lifecycle.Claims, r.Pos, "claims"),
		b.reads(r.After),
		b.dependsOn(r.Pos, r.DependsOn),
		b.moduleStart(r.Module),
	}
	if n.Provider != nil {
		label := b.graph.label(waitLabel{pos: r.Pos, reason: "it is its provider"})
		lists = append(lists, []dag.Edge{{From: n.Provider.Vertex, Label: label}})
	}
	if IsInstance(r) {
		_, identity := IdentityArguments(r.Connection)
		for _, argument := range identity {
			if edges := b.readsNoTunnel(argument, r.Connection.Pos, inConnection); len(edges) > 0 {
				lists = append(lists, edges)
			}
		}
	}
	b.wait(n.Vertex, lists...)
}

// IsInstance reports whether r is the built-in instance, whose connection says which machine it is.
func IsInstance(r *program.Resource) bool { return r.Type == program.TypeInstance && r.Provider == nil }

// IdentityArguments returns the arguments that say which machine c leads to, by name. c may be nil.
func IdentityArguments(c *program.Connection) (names []string, arguments []*program.Expr) {
	if c == nil {
		return nil, nil
	}
	kind := connect.KindOf(c.Kind)
	names = slices.Concat(kind.Identity, kind.IdentityNeeds)
	for _, name := range names {
		if c.Kind == "" && c.Owner != nil {
			arguments = append(arguments, program.Attribute(c.Pos, c.Owner, name))
		} else {
			arguments = append(arguments, program.FieldOf(c.Arguments, name))
		}
	}
	return names, arguments
}

func (b *builder) addTaskEdges(n *Task) {
	reason := "it is its resource"
	if n.Index > 0 {
		reason = "it is the task before it"
	}
	edges := []dag.Edge{{From: n.previous(), Label: b.graph.label(waitLabel{pos: n.Pos, reason: reason})}}
	edges = slices.Concat(edges, b.readsNoTunnel(n.Spec.Triggers, n.Pos, "triggers"), b.dependsOn(n.Pos, n.Spec.DependsOn), b.moduleStart(n.Spec.Module))
	edges = append(edges, b.watches(n)...)
	var last *program.Connection
	for _, step := range n.Spec.AllSteps() {
		edges = append(edges, b.stepReads(step)...)
		if connection := n.Connection(step, b.stepKinds); connection != nil && connection != last {
			edges = append(edges, b.connectionReads(connection)...)
			last = connection
		}
	}
	// A task that reads its own resource does not wait for that resource's later tasks.
	b.wait(n.Vertex, slices.DeleteFunc(edges, func(edge dag.Edge) bool { return edge.Soft && edge.From == n.Resource.Settled() }))
}

func (b *builder) watches(n *Task) []dag.Edge {
	if len(n.Spec.Watch) == 0 {
		return nil
	}
	label := b.graph.label(waitLabel{pos: n.Pos, reason: "it is in watch"})
	var edges []dag.Edge
	for _, spec := range n.Spec.Watch {
		if b.declares(n.Pos, spec) {
			watched := b.graph.Task(spec)
			watched.Watchers = append(watched.Watchers, n)
			edges = append(edges, dag.Edge{From: watched.Vertex, Label: label})
		}
	}
	return edges
}

func (b *builder) connectionReads(c *program.Connection) []dag.Edge {
	var edges []dag.Edge
	for ; c != nil; c = c.Jump {
		edges = append(edges, b.readsNoTunnel(c.Arguments, c.Pos, inConnection)...)
		if c.Owner != nil && b.declares(c.Pos, c.Owner) {
			label := b.graph.label(waitLabel{pos: c.Pos, reason: "it uses its connection"})
			edges = append(edges, dag.Edge{From: b.graph.Resource(c.Owner).Settled(), Soft: true, Label: label})
		}
	}
	return edges
}

func (b *builder) dependsOn(pos diag.Pos, declarations []program.Declaration) []dag.Edge {
	if len(declarations) == 0 {
		return nil
	}
	label := b.graph.label(waitLabel{pos: pos, reason: "it is in depends_on"})
	edges := make([]dag.Edge, 0, len(declarations))
	for _, declaration := range declarations {
		if !b.declares(pos, declaration) {
			continue
		}
		edge := dag.Edge{Label: label}
		switch n := b.graph.byDeclaration[declaration].(type) {
		case *Resource:
			edge.From = n.Settled()
		case *Task, *Requirement:
			edge.From = n.At().Vertex
		case *Module:
			edge.From = b.moduleEnd(n, false)
		}
		edges = append(edges, edge)
	}
	return edges
}

// moduleStart returns what everything in m waits for.
func (b *builder) moduleStart(m *program.Module) []dag.Edge {
	if m == nil || !b.declares(m.Pos, m) {
		return nil
	}
	n := b.graph.Module(m)
	if !n.started {
		n.started = true
		n.start = b.bundle(slices.Concat(b.moduleStart(m.Parent), b.dependsOn(m.Pos, m.DependsOn), b.readsNoTunnel(m.Inputs, m.Pos, inLateModule)))
	}
	return n.start
}

// moduleEnd returns a join of all that is in a module: for its readers if soft, else for depends_on.
func (b *builder) moduleEnd(n *Module, soft bool) dag.Vertex {
	g := b.graph
	end := &n.done
	if soft {
		end = &n.read
	}
	if *end == dag.None {
		*end = g.join()
		for _, member := range n.Members {
			g.Wait(*end, dag.Edge{From: member, Soft: soft})
		}
		for _, child := range n.Children {
			g.After(*end, b.moduleEnd(child, soft))
		}
		g.Wait(*end, b.moduleStart(n.Spec)...)
	}
	return *end
}

func (b *builder) bundle(edges []dag.Edge) []dag.Edge {
	edges = distinct(edges)
	if len(edges) > maxDirectWaits {
		return []dag.Edge{{From: b.graph.join(edges...)}}
	}
	return edges
}

// reads returns what the users of e wait for. The caller must not change it.
func (b *builder) reads(e *program.Expr) []dag.Edge {
	if _, constant := e.Constant(); constant {
		return nil
	}
	if known := b.graph.exprs[e]; known != nil {
		known.uses++
		return known.edges
	}
	parts := program.PartsOf(e)
	edges := b.ownReads(e)
	for _, input := range Operands(e, b.graph.expansions) {
		edges = append(edges, b.reads(input)...)
	}
	if parts.Op == program.OpPartial {
		edges = append(edges, b.dependsOn(parts.Pos, parts.DependsOn)...)
	}
	if parts.Op == program.OpReadFiles {
		// A join of its own tells whether anything that it waits for may still write files.
		edges = append(edges, b.dependsOn(parts.Pos, parts.DependsOn)...)
		edges = []dag.Edge{{From: b.graph.join(distinct(edges)...)}}
	}
	waits := &exprWaits{edges: b.bundle(edges), uses: 1, tunnels: b.tunnelsOf(e)}
	b.graph.exprs[e] = waits
	return waits.edges
}

func (b *builder) ownReads(e *program.Expr) []dag.Edge {
	parts := program.PartsOf(e)
	if parts.Target == nil || !b.declares(parts.Pos, parts.Target) {
		return nil
	}
	label := b.graph.label(waitLabel{pos: parts.Pos, read: e})
	switch n := b.graph.byDeclaration[parts.Target].(type) {
	case *Resource:
		if parts.Op == program.OpAttribute {
			n.AttributeReads = append(n.AttributeReads, parts)
		}
		return []dag.Edge{{From: n.Settled(), Soft: true, Label: label}}
	case *Task:
		if field := program.TaskField(parts.Name); field != program.LatestRun && !slices.Contains(n.Reads, field) {
			n.Reads = append(n.Reads, field)
		}
		return []dag.Edge{{From: n.Vertex, Label: label}}
	case *Module:
		return []dag.Edge{{From: b.moduleEnd(n, true), Label: label}}
	}
	return nil
}
