package graph

import (
	"fmt"
	"slices"

	"github.com/starprov/starprov/runtime/internal/address"
	"github.com/starprov/starprov/runtime/internal/dag"
	"github.com/starprov/starprov/runtime/program"
)

// Requirement is a condition that must hold.
type Requirement struct {
	Place
	Spec *program.Requirement
}

// Requirement returns the node of r, or nil.
func (g *Graph) Requirement(r *program.Requirement) *Requirement {
	n, _ := g.byDeclaration[r].(*Requirement)
	return n
}

// addRequirements numbers those of each module. No flag can name one, so their addresses are not claimed.
func (b *builder) addRequirements(all []*program.Requirement) {
	counts := map[*program.Module]int{}
	for _, r := range all {
		counts[r.Module]++
		addr := address.Address(fmt.Sprintf("%s.%d", r.Address(), counts[r.Module]))
		n := &Requirement{Place: Place{Address: addr, Pos: r.Pos}, Spec: r}
		b.graph.byDeclaration[r] = n
		b.addMember(r.Module, n)
		b.graph.Requirements = append(b.graph.Requirements, n)
	}
}

func (b *builder) addRequirementEdges() {
	memo := map[*program.Expr][]dag.Edge{}
	for _, n := range b.graph.Requirements {
		r := n.Spec
		b.readsNoTunnel(r.Condition, n.Pos, "a requirement") // notes which attributes and results are read
		b.readsNoTunnel(r.Message, n.Pos, "a requirement")
		if len(b.errs) == 0 {
			b.wait(n.Vertex, b.producers(r.Condition, memo), b.producers(r.Message, memo), b.dependsOn(r.Pos, r.DependsOn), b.moduleStart(r.Module))
		}
	}
}

// producers returns waits for just the work that makes e known. Those of reads also cover the tasks of
// what is read, which a requirement is there to hold back.
func (b *builder) producers(e *program.Expr, memo map[*program.Expr][]dag.Edge) []dag.Edge {
	if _, constant := e.Constant(); constant {
		return nil
	}
	edges, known := memo[e]
	if known {
		return edges
	}
	g, parts := b.graph, program.PartsOf(e)
	if parts.Op == program.OpReadFiles {
		return b.reads(e)
	}
	if parts.Target != nil && parts.Op != program.OpModuleField {
		if from := g.byDeclaration[parts.Target].At().Vertex; from != dag.None {
			edges = []dag.Edge{{From: from, Label: g.label(waitLabel{pos: parts.Pos, read: e})}}
		} else if module, isModule := parts.Target.(*program.Module); isModule {
			edges = slices.Clone(b.moduleStart(module))
		}
	}
	for _, operand := range Operands(e, g.expansions) {
		edges = append(edges, b.producers(operand, memo)...)
	}
	memo[e] = b.bundle(edges)
	return memo[e]
}
