package engine

import (
	"cmp"
	"context"
	"slices"

	"github.com/starprov/starprov/comm"
	"github.com/starprov/starprov/runtime/diag"
	"github.com/starprov/starprov/runtime/event"
	"github.com/starprov/starprov/runtime/internal/address"
	"github.com/starprov/starprov/runtime/internal/connect"
	"github.com/starprov/starprov/runtime/internal/graph"
	"github.com/starprov/starprov/runtime/internal/problem"
	"github.com/starprov/starprov/runtime/program"
	"github.com/starprov/starprov/runtime/state"
)

// Machine is the way to one resource's machine.
type Machine struct {
	*connect.Lease
	Address address.Address
	// Kind is that of its connection, as in [program.Connection].
	Kind string
	// Warn reports a warning, however often it has been given.
	Warn func(*diag.Diagnostic)
	// keepHostKeys is called after the first login.
	keepHostKeys func(context.Context)
}

// Connect is Conn for a caller that is not concurrent. It pins new host keys at once, as the connection may last for hours.
func (m *Machine) Connect(ctx context.Context) (comm.Conn, error) {
	conn, err := m.Conn(ctx)
	if m.keepHostKeys != nil {
		m.keepHostKeys(ctx)
		m.keepHostKeys = nil
	}
	return conn, err
}

// WithMachine calls use with the one machine that name stands for.
func WithMachine(ctx context.Context, prog *program.Program, store state.Store, name string, options Options, use func(*Machine) error) error {
	s, err := openSession(ctx, prog, store, Options{
		Providers: options.Providers, Plugins: options.Plugins, Communicators: options.Communicators, Steps: options.Steps,
		Events: options.Events, Undeclared: options.Undeclared, OpenState: options.OpenState,
	})
	if err != nil {
		return err
	}
	machine, err := findMachine(ctx, s, name)
	if err == nil {
		machine.keepHostKeys = func(ctx context.Context) { keepHostKeys(ctx, s, store) }
		err = use(machine)
	}
	return s.finish(ctx, err)
}

func findMachine(ctx context.Context, s *session, name string) (*Machine, error) {
	r, err := s.observedRound(ctx)
	if err != nil {
		return nil, err
	}
	addr, err := address.One(name, r.machineNames())
	if err != nil {
		return nil, err
	}
	n := r.declared(addr)
	to, err := r.presentEndpoint(ctx, n)
	if err != nil {
		return nil, problem.Locate(err, addr, n.Pos, nil)
	}
	waiting := func(reason string) {
		s.report.Emit(event.Event{Kind: event.Waiting, Address: addr.String(), Text: reason})
	}
	lease := s.pool.Lease(to, addr.String(), r.machinesOn(ctx, to), waiting)
	warn := func(d *diag.Diagnostic) {
		s.report.Emit(event.Event{Kind: event.Warning, Diagnostic: s.presenter.Present(d)})
	}
	return &Machine{Lease: lease, Address: addr, Kind: to.Kind, Warn: warn}, nil
}

// machineNames lists the resources that have a connection.
func (r *round) machineNames() []address.Named {
	var machines []address.Named
	for _, n := range r.resources {
		if n.usualConnection() != nil {
			names := slices.Compact([]string{n.Spec.Name, cmp.Or(n.Spec.HostName, n.Spec.Name)})
			machines = append(machines, address.Named{Address: n.Address, Names: names})
		}
	}
	return machines
}

// presentEndpoint returns a resource's connection, with the values that state has.
func (r *round) presentEndpoint(ctx context.Context, n *resourceNode) (*connect.Endpoint, error) {
	route, err := r.stateReader.values.Resolve(ctx, n.usualConnection(), n.Spec)
	if err != nil {
		return nil, err
	}
	for hop := route.Endpoint; hop != nil; hop = hop.Jump {
		if at := r.declared(hop.Name); at != nil && graph.IsInstance(at.Spec) && slices.Contains(hop.Machines, "") {
			hop.Machines = nil // it exists whether or not it was ever applied
		}
	}
	if !route.Endpoint.Known() {
		return nil, problem.New(n.Pos, "%s has not been created yet", n.Address).WithHint("apply first")
	}
	return route.Endpoint, nil
}
