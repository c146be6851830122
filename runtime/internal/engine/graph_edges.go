package engine

import (
	"slices"

	"github.com/starprov/starprov/runtime/diag"
	"github.com/starprov/starprov/runtime/internal/dag"
	"github.com/starprov/starprov/runtime/internal/problem"
	"github.com/starprov/starprov/runtime/internal/steps"
	"github.com/starprov/starprov/runtime/program"
)

// maxDirectWaits is the number of waits from which an Expr gets a join of its own.
const maxDirectWaits = 8

// exprWaits is what the users of an Expr wait for.
type exprWaits struct {
	edges []dag.Edge
	uses  int
}

func (b *builder) addEdges(all program.Declarations) {
	for _, config := range all.Providers {
		if n := b.providers[config]; n.ProviderConfig == config {
			b.wait(n.vertex, b.reads(config.Config), b.dependsOn(config.Pos, config.DependsOn))
		}
	}
	for _, n := range b.resources {
		b.addResourceEdges(n)
		for _, task := range n.tasks {
			b.addTaskEdges(task)
		}
	}
	for _, n := range b.late {
		b.wait(n.vertex, b.moduleStart(n.Module))
	}
	for _, m := range all.Modules {
		if b.expansions[m] != nil {
			b.moduleStart(m) // even if it declared nothing, the next plan needs the results that it read
		}
	}
	for _, n := range b.outputs {
		b.wait(n.vertex, b.reads(n.Value))
	}
}

func (b *builder) wait(v dag.Vertex, lists ...[]dag.Edge) {
	b.Wait(v, distinct(slices.Concat(lists...))...)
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

func (b *builder) addResourceEdges(n *resourceNode) {
	lists := [][]dag.Edge{
		b.reads(n.Arguments), b.reads(n.Triggers), b.reads(n.Lifecycle.ImportID), b.reads(n.Lifecycle.Claims),
		b.dependsOn(n.pos, n.DependsOn), b.moduleStart(n.Module),
	}
	if n.provider != nil {
		lists = append(lists, []dag.Edge{{From: n.provider.vertex, Label: b.label(waitLabel{pos: n.pos, reason: "it is its provider"})}})
	}
	if n.Type == program.TypeInstance && n.provider == nil {
		_, identity := identityArguments(n.Connection)
		for _, argument := range identity {
			lists = append(lists, b.reads(argument))
		}
	}
	b.wait(n.vertex, lists...)
}

// connectionFor returns the connection that a step of the task uses; nil for one on this machine.
func (n *taskNode) connectionFor(step *program.Step, kinds steps.Table) *program.Connection {
	switch {
	case kinds.Traits(step.Kind).Local:
		return nil
	case step.Connection != nil:
		return step.Connection
	case n.Connection != nil:
		return n.Connection
	}
	return n.resource.Connection
}

func (b *builder) addTaskEdges(n *taskNode) {
	reason := "it is its resource"
	if n.index > 0 {
		reason = "it is the task before it"
	}
	edges := []dag.Edge{{From: n.previous(), Label: b.label(waitLabel{pos: n.pos, reason: reason})}}
	edges = slices.Concat(edges, b.reads(n.Triggers), b.dependsOn(n.pos, n.DependsOn), b.moduleStart(n.Module))
	var last *program.Connection
	for _, step := range n.Steps {
		edges = append(edges, b.reads(step.Arguments)...)
		if connection := n.connectionFor(step, b.stepKinds); connection != nil && connection != last {
			edges, last = append(edges, b.connectionReads(connection)...), connection
		}
	}
	// A task that reads its own resource does not wait for that resource's later tasks.
	b.wait(n.vertex, slices.DeleteFunc(edges, func(edge dag.Edge) bool { return edge.Soft && edge.From == n.resource.settled() }))
}

func (b *builder) connectionReads(c *program.Connection) []dag.Edge {
	var edges []dag.Edge
	for ; c != nil; c = c.Jump {
		edges = append(edges, b.reads(c.Arguments)...)
		if c.Owner != nil && b.declares(c.Pos, c.Owner) {
			label := b.label(waitLabel{pos: c.Pos, reason: "it uses its connection"})
			edges = append(edges, dag.Edge{From: b.resource(c.Owner).settled(), Soft: true, Label: label})
		}
	}
	return edges
}

func (b *builder) declares(pos diag.Pos, declaration program.Declaration) bool {
	_, ok := b.byDeclaration[declaration]
	if !ok {
		b.errs = append(b.errs, problem.New(pos, "%s is not part of this program", declaration.Address()))
	}
	return ok
}

func (b *builder) dependsOn(pos diag.Pos, declarations []program.Declaration) []dag.Edge {
	if len(declarations) == 0 {
		return nil
	}
	label := b.label(waitLabel{pos: pos, reason: "it is in depends_on"})
	edges := make([]dag.Edge, 0, len(declarations))
	for _, declaration := range declarations {
		if !b.declares(pos, declaration) {
			continue
		}
		edge := dag.Edge{Label: label}
		switch n := b.byDeclaration[declaration].(type) {
		case *resourceNode:
			edge.From = n.settled()
		case *taskNode:
			edge.From = n.vertex
		case *moduleNode:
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
	n := b.module(m)
	if !n.started {
		n.started = true
		n.start = b.bundle(slices.Concat(b.moduleStart(m.Parent), b.dependsOn(m.Pos, m.DependsOn), b.reads(m.Inputs)))
	}
	return n.start
}

// moduleEnd returns a join of all that is in a module: for its readers if soft, else for depends_on.
func (b *builder) moduleEnd(n *moduleNode, soft bool) dag.Vertex {
	end := &n.done
	if soft {
		end = &n.read
	}
	if *end == dag.None {
		*end = b.join()
		for _, member := range n.members {
			b.Wait(*end, dag.Edge{From: member, Soft: soft})
		}
		for _, child := range n.children {
			b.After(*end, b.moduleEnd(child, soft))
		}
		b.Wait(*end, b.moduleStart(n.Module)...)
	}
	return *end
}

func (b *builder) bundle(edges []dag.Edge) []dag.Edge {
	if edges = distinct(edges); len(edges) > maxDirectWaits {
		return []dag.Edge{{From: b.join(edges...)}}
	}
	return edges
}

// reads returns what the users of e wait for. The caller must not change it.
func (b *builder) reads(e *program.Expr) []dag.Edge {
	if _, constant := e.Constant(); constant {
		return nil
	}
	if known := b.exprs[e]; known != nil {
		known.uses++
		return known.edges
	}
	parts := program.PartsOf(e)
	edges := b.ownReads(e)
	for _, input := range parts.Inputs {
		edges = append(edges, b.reads(input)...)
	}
	if parts.Op == program.OpReadFiles {
		// A join of its own tells whether anything that it waits for may still write files.
		edges = []dag.Edge{{From: b.join(distinct(append(edges, b.dependsOn(parts.Pos, parts.DependsOn)...))...)}}
	}
	b.exprs[e] = &exprWaits{edges: b.bundle(edges), uses: 1}
	return b.exprs[e].edges
}

func (b *builder) ownReads(e *program.Expr) []dag.Edge {
	parts := program.PartsOf(e)
	if parts.Target == nil || !b.declares(parts.Pos, parts.Target) {
		return nil
	}
	label := b.label(waitLabel{pos: parts.Pos, read: e})
	switch n := b.byDeclaration[parts.Target].(type) {
	case *resourceNode:
		n.attributeReads = append(n.attributeReads, parts)
		return []dag.Edge{{From: n.settled(), Soft: true, Label: label}}
	case *taskNode:
		if field := program.TaskField(parts.Name); field != program.LatestRun && !slices.Contains(n.reads, field) {
			n.reads = append(n.reads, field)
		}
		return []dag.Edge{{From: n.vertex, Label: label}}
	case *moduleNode:
		edges := []dag.Edge{{From: b.moduleEnd(n, true), Label: label}}
		if expansion := b.expansions[n.Module]; expansion != nil && parts.Op == program.OpModuleResult {
			edges = append(edges, b.reads(expansion.Results[parts.Name])...)
		}
		return edges
	}
	return nil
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
	default:
		return "it reads " + read.Target.Address() + "." + read.Name
	}
}
