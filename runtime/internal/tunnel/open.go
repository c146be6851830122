package tunnel

import (
	"context"
	"errors"
	"fmt"
	"net"
	"slices"
	"strconv"
	"strings"

	"github.com/starprov/starprov/comm"
	"github.com/starprov/starprov/runtime/diag"
	"github.com/starprov/starprov/runtime/internal/dag"
	"github.com/starprov/starprov/runtime/internal/problem"
	"github.com/starprov/starprov/runtime/program"
	"github.com/starprov/starprov/runtime/value"
)

// holder holds the connections of all tunnels, until the pool is closed.
const holder = "tunnels"

// Open opens the tunnels that have a stand-in in v, and returns v with their ports.
func (s *Set) Open(ctx context.Context, v value.Value) (value.Value, error) {
	ports := map[string]value.Value{}
	for _, t := range s.In(v) {
		listener, err := s.listener(ctx, t)
		if err != nil {
			d := *diag.Diagnostics(err)[0]
			d.Pos = t.Pos
			d.Summary = fmt.Sprintf("cannot open the tunnel to %s through %s: %s", t, t.Through.Label(), d.Summary)
			return v, &d
		}
		ports[t.id] = value.Int(int64(listener.Port()))
	}
	if len(ports) == 0 {
		return v, nil
	}
	v = s.replace(v, func(t *Tunnel) value.Value { return ports[t.id] })
	s.Secrets.Hide(v)
	return v, nil
}

func (s *Set) listener(ctx context.Context, t *Tunnel) (*Listener, error) {
	if s.hasLostMachine(t) {
		return nil, problem.New(t.Pos, "that machine no longer exists").
			WithHint("give the tunnel another machine; to forget what lies behind it, use `starprov state rm`")
	}
	lease := s.Pool.Lease(t.Through, holder, s.Machines(ctx, t.Through), func(string) {})
	if err := s.reach(ctx, t, lease); err != nil {
		return nil, err
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	if listener := s.open[t.id]; listener != nil {
		listener.moveTo(lease)
		return listener, nil
	}
	listener, err := Listen(lease, program.TunnelHost+":0", net.JoinHostPort(t.Host.AsString(), strconv.Itoa(t.port)), nil)
	if err != nil {
		return nil, err
	}
	if s.open == nil {
		s.open = map[string]*Listener{}
	}
	s.open[t.id] = listener
	return listener, nil
}

// hasLostMachine keeps credentials from whatever has the address of a deleted machine by now.
func (s *Set) hasLostMachine(t *Tunnel) bool {
	for hop := t.Through; hop != nil; hop = hop.Jump {
		if slices.ContainsFunc(hop.Machines, func(id string) bool { return s.Records.Find(id) == nil }) {
			return true
		}
	}
	return false
}

func (s *Set) reach(ctx context.Context, t *Tunnel, lease Machine) error {
	ctx = dag.KeepSlot(ctx) // all users of a provider wait for this
	isLimited := s.Patience > 0 && t.Through.Arguments.Get("timeout").IsNull()
	if isLimited {
		var cancel context.CancelFunc
		ctx, cancel = context.WithTimeoutCause(ctx, s.Patience, fmt.Errorf("gave up after %s", s.Patience))
		defer cancel()
	}
	_, _, err := Forwarder(ctx, lease)
	if isLimited && errors.Is(ctx.Err(), context.DeadlineExceeded) && err != nil && comm.Hint(err) == "" {
		return comm.WithHint(err, "if the machine is only slow, give its connection a timeout")
	}
	return err
}

// Explain adds to the error of something that used v why its tunnels did not get through, if they did not.
// All that it saw itself was a connection that was closed.
func (s *Set) Explain(v value.Value, err error) error {
	if err == nil {
		return nil
	}
	var notes []diag.Note
	for _, t := range s.In(v) {
		s.mu.Lock()
		listener := s.open[t.id]
		s.mu.Unlock()
		if failure := listener.Failure(); failure != nil {
			text := fmt.Sprintf("the tunnel to %s did not get through: %s\n%s", t, failure, comm.Hint(failure))
			notes = append(notes, diag.Note{Pos: t.Pos, Text: strings.TrimSpace(text)})
		}
	}
	if len(notes) == 0 {
		return err
	}
	var explained []error
	for _, original := range diag.Diagnostics(err) {
		d := *original
		d.Notes = slices.Concat(d.Notes, notes)
		explained = append(explained, &d)
	}
	return errors.Join(explained...)
}

// Close closes the local ends. Nothing may be using the set.
func (s *Set) Close() {
	for _, listener := range s.open {
		listener.Close()
	}
}
