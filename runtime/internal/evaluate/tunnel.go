package evaluate

import (
	"context"
	"slices"

	"github.com/starprov/starprov/runtime/internal/problem"
	"github.com/starprov/starprov/runtime/internal/tunnel"
	"github.com/starprov/starprov/runtime/program"
	"github.com/starprov/starprov/runtime/value"
)

// tunnelPort returns the stand-in for a tunnel's port. It is not secret, whatever the tunnel logs in with.
func (e *Evaluator) tunnelPort(ctx context.Context, x *program.Expr, inputs []value.Value) (value.Value, error) {
	if e.Tunnels == nil {
		return unknown(x, nil), nil
	}
	parts := program.PartsOf(x)
	t := &tunnel.Tunnel{Pos: parts.Pos, Host: inputs[0], Port: inputs[1]}
	var machines []string
	for hop := parts.Through; hop != nil; hop = hop.Jump {
		route, err := e.Resolve(ctx, hop, nil)
		if err != nil {
			return value.Value{}, err
		}
		if t.Through == nil {
			t.Through = route.Endpoint
		}
		if e.Mocked && route.Machine == "" { // a test has no lives
			route.Machine = route.Endpoint.Label()
		}
		machines = append(machines, e.Secrets.Final(route.Machine))
	}
	if err := e.Tunnels.Check(t); err != nil {
		return value.Value{}, err
	}
	if !t.Host.IsKnown() || !t.Port.IsKnown() || !e.Mocked && !t.Through.Known() {
		return unknown(x, nil), nil
	}
	e.Tunnels.Declare(t, machines)
	return t.Number(), nil
}

// life returns the id of a resource's life.
func (e *Evaluator) life(ctx context.Context, x *program.Expr) value.Value {
	if id := e.Facts.View(ctx, program.PartsOf(x).Target.(*program.Resource)).Life; id != "" {
		return value.String(id)
	}
	return unknown(x, nil)
}

// CheckTunnels fails if v is computed from one of ports, and has lost its stand-in on the way.
func (e *Evaluator) CheckTunnels(ctx context.Context, ports []*program.Expr, v value.Value) error {
	if len(ports) == 0 || !v.IsKnown() {
		return nil
	}
	held := e.Tunnels.In(v)
	for _, port := range ports {
		number, err := e.Value(ctx, port)
		if err != nil {
			return err
		}
		if number.IsKnown() && !slices.ContainsFunc(held, func(t *tunnel.Tunnel) bool { return t.Number().Equal(number) }) {
			return problem.New(program.PartsOf(port).Pos, "the port of this tunnel is computed with, encoded or dropped, and is not known until it is used").
				WithHint(`pass it on as it is, or put it into text, as in "%s:%d" % (t.host, t.port)`)
		}
	}
	return nil
}
