package graph

import (
	"slices"

	"github.com/starprov/starprov/runtime/diag"
	"github.com/starprov/starprov/runtime/internal/dag"
	"github.com/starprov/starprov/runtime/internal/problem"
	"github.com/starprov/starprov/runtime/program"
)

// TunnelsIn returns the ports of tunnels that x is computed from. The caller must not change the list.
func (g *Graph) TunnelsIn(x *program.Expr) []*program.Expr {
	if waits := g.exprs[x]; waits != nil {
		return waits.tunnels
	}
	return nil
}

// tunnelsOf works out TunnelsIn for an Expr whose operands have been read.
func (b *builder) tunnelsOf(x *program.Expr) []*program.Expr {
	var found []*program.Expr
	for _, operand := range Operands(x, b.graph.expansions) {
		for _, port := range b.graph.TunnelsIn(operand) {
			if !slices.Contains(found, port) {
				found = append(found, port)
			}
		}
	}
	parts := program.PartsOf(x)
	if parts.Op != program.OpTunnelPort {
		return found
	}
	b.refuseTunnels(found, parts.Pos, "another tunnel")
	return []*program.Expr{x}
}

// readsNoTunnel is reads for a user that must not have a tunnel's port: it would keep that, or could not connect to it.
func (b *builder) readsNoTunnel(x *program.Expr, pos diag.Pos, user string) []dag.Edge {
	edges := b.reads(x)
	b.refuseTunnels(b.graph.TunnelsIn(x), pos, user)
	return edges
}

const (
	inConnection = "a connection"
	inLateModule = "the inputs of a late module"
)

func (b *builder) refuseTunnels(ports []*program.Expr, pos diag.Pos, user string) {
	if len(ports) == 0 {
		return
	}
	hint := "it is open only on this machine, for one run; only provider(...) and local_exec(...) can use it"
	switch user {
	case inConnection:
		hint = "to reach a machine through another, write jump = ..."
	case inLateModule:
		hint = "pass the tunnel itself, and read its port inside the module"
	}
	b.errs = append(b.errs, problem.New(pos, "the port of a tunnel cannot be used in %s", user).
		WithNote(program.PartsOf(ports[0]).Pos, "the tunnel is declared here").WithHint(hint))
}

func (b *builder) stepReads(step *program.Step) []dag.Edge {
	if step.Kind == program.LocalExec {
		return b.reads(step.Arguments)
	}
	return b.readsNoTunnel(step.Arguments, step.Pos, "this kind of step")
}
