package runtime

import (
	"context"

	"github.com/starprov/starprov/comm"
	"github.com/starprov/starprov/runtime/internal/engine"
	"github.com/starprov/starprov/runtime/internal/tunnel"
	"github.com/starprov/starprov/runtime/program"
	"github.com/starprov/starprov/runtime/state"
)

// Machine is a resource's machine, for as long as [WithMachine] lasts. It must not be used concurrently.
type Machine struct {
	inner     *engine.Machine
	listeners []*tunnel.Listener
}

// WithMachine calls use with the one machine that name stands for: an address, or a resource's bare name.
// It holds no lock meanwhile, and records nothing but host keys that were accepted as new. Warnings, and
// why connecting takes long, go to options.Events. The error of use is returned with its secrets masked.
func WithMachine(ctx context.Context, program *Program, store state.Store, name string, options Options, use func(*Machine) error) error {
	return engine.WithMachine(ctx, program, store, name, engine.Options(options), func(inner *engine.Machine) error {
		machine := &Machine{inner: inner}
		defer func() {
			for _, listener := range machine.listeners {
				listener.Close()
			}
		}()
		return use(machine)
	})
}

// Address returns the resource's address.
func (m *Machine) Address() string { return m.inner.Address.String() }

// Kind returns the kind of its connection as scripts spell it, such as "ssh". It is empty for one that a provider gives.
func (m *Machine) Kind() string { return program.ConnectionName(m.inner.Kind) }

// Conn connects, the first time that it is called. The caller must not close the connection.
func (m *Machine) Conn(ctx context.Context) (comm.Conn, error) { return m.inner.Connect(ctx) }

// Forward passes the connections to a local host:port on to target, through the machine, and returns the
// local port. It logs in again if it must. Why a connection did not get through is given as a warning.
func (m *Machine) Forward(ctx context.Context, local, target string) (port int, err error) {
	if program.CannotForward(m.inner.Kind) {
		return 0, &Diagnostic{
			Summary: m.Address() + " is reached with " + m.Kind() + "(...), which cannot forward ports",
			Hint:    "go through a machine that has SSH: starprov tunnel BASTION LOCAL:HOST:PORT",
		}
	}
	if _, err := m.Conn(ctx); err != nil {
		return 0, err
	}
	if _, _, err := tunnel.Forwarder(ctx, m.inner); err != nil {
		return 0, err
	}
	listener, err := tunnel.Listen(m.inner, local, target, func(err error) {
		m.inner.Warn(&Diagnostic{Summary: "a connection to " + target + " did not get through: " + err.Error(), Hint: comm.Hint(err)})
	})
	if err != nil {
		return 0, err
	}
	m.listeners = append(m.listeners, listener)
	return listener.Port(), nil
}
