package connect

import (
	"context"

	"github.com/starprov/starprov/comm"
	"github.com/starprov/starprov/runtime/internal/plugins"
	"github.com/starprov/starprov/runtime/provider"
)

// Machines holds, by the id of its life, each machine that may run only while it is needed.
type Machines map[string]Machine

// Machine is a resource whose provider may be a [provider.MachineProvider].
type Machine struct {
	Provider *plugins.Bound
	Object   *provider.Object
	// Err says why one of the two could not be found. It fails only a step that dials the machine.
	Err error
}

// startedMachines is the machines that were started for one connection.
type startedMachines struct {
	stops []func()
	// dialer is the one that the provider of the connection's own machine gave, if any.
	dialer comm.Dialer
}

// start starts those of machines that e or one of its bastions leads to.
func (s *startedMachines) start(ctx context.Context, e *Endpoint, machines Machines) error {
	for hop := e; hop != nil; hop = hop.Jump {
		for _, id := range hop.Machines {
			starter, err := machines[id].starter(ctx)
			if err != nil {
				return err
			}
			if starter == nil {
				continue
			}
			dialer, stop, err := starter.Start(ctx, machines[id].Object)
			if err != nil {
				return err
			}
			s.stops = append(s.stops, stop)
			if hop == e {
				s.dialer = dialer
			}
		}
	}
	return nil
}

func (s *startedMachines) stop() {
	for _, stop := range s.stops {
		stop()
	}
}

// starter returns the machine's provider if that starts machines, and else nil.
func (m Machine) starter(ctx context.Context) (provider.MachineProvider, error) {
	if m.Err != nil || m.Provider == nil {
		return nil, m.Err
	}
	configured, err := m.Provider.Provider(ctx)
	starter, _ := configured.(provider.MachineProvider)
	return starter, err
}
