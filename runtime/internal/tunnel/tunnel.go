// Package tunnel forwards local ports through machines.
//
// A local port differs from run to run, so no plan, fingerprint or record holds one. They hold a stand-in,
// which depends only on where the tunnel leads. The real port takes its place at the last moment: when
// a provider is configured, or a local command starts.
package tunnel

import (
	"context"
	"encoding/binary"
	"fmt"
	"net/netip"
	"sync"
	"time"

	"github.com/starprov/starprov/internal/lazyre"
	"github.com/starprov/starprov/runtime/diag"
	"github.com/starprov/starprov/runtime/internal/argument"
	"github.com/starprov/starprov/runtime/internal/codec"
	"github.com/starprov/starprov/runtime/internal/connect"
	"github.com/starprov/starprov/runtime/internal/folders"
	"github.com/starprov/starprov/runtime/internal/problem"
	"github.com/starprov/starprov/runtime/internal/record"
	"github.com/starprov/starprov/runtime/internal/vault"
	"github.com/starprov/starprov/runtime/value"
)

// Tunnel leads through a machine to a host and a port.
type Tunnel struct {
	Pos        diag.Pos
	Through    *connect.Endpoint
	Host, Port value.Value
	// FromState says that it was read from a record.
	FromState bool

	id   string
	port int
}

// Set holds the tunnels that a run knows of, and opens each when it is first needed. Its methods may be
// called concurrently.
type Set struct {
	Pool    *connect.Pool
	Records *record.Records
	Codec   *codec.Codec
	Secrets *vault.Vault
	Dir     string
	Folders folders.Set
	// Machines returns those on the way to an endpoint that must be started.
	Machines func(context.Context, *connect.Endpoint) connect.Machines
	// Patience, if not zero, bounds the wait for a machine whose connection has no timeout.
	Patience time.Duration

	mu    sync.Mutex
	known map[string]*Tunnel // by id, as are the next
	open  map[string]*Listener
}

var hostName = lazyre.New(`^[\pL\d_][\pL\d_.-]*$`)

// CheckHost refuses what is neither a name nor an address.
func CheckHost(host value.Value) error {
	_, err := netip.ParseAddr(host.AsString())
	if err == nil || hostName().MatchString(host.AsString()) {
		return nil
	}
	return problem.New(diag.Pos{}, "the tunnel's host %s is neither a name nor an address", host).WithHint("give the host alone, and the port apart")
}

// Check reports what is wrong with a tunnel, as far as that is known. It contacts nothing.
func (s *Set) Check(t *Tunnel) error {
	a := argument.NewReader("tunnel", value.MapFrom([]string{"host", "port"}, []value.Value{t.Host, t.Port}))
	a.NeedOne("host")
	a.NeedOne("port")
	a.Text("host")
	t.port = a.Port()
	err := a.Err()
	if err == nil && t.Host.IsKnown() {
		err = CheckHost(t.Host)
	}
	if err != nil {
		return problem.Locate(err, "", t.Pos, nil)
	}
	return s.Pool.Check(t.Through)
}

// Declare adds a checked tunnel of the script. machines tells the machines on its way from all others.
func (s *Set) Declare(t *Tunnel, machines []string) {
	identity := []value.Value{t.Host, value.Int(int64(t.port)).SecretLike(t.Port)}
	for _, machine := range machines {
		identity = append(identity, value.String(machine))
	}
	for hop := t.Through; hop != nil; hop = hop.Jump {
		// One private address may be another machine behind each of these.
		way := value.List(hop.Arguments.Get("proxy_command"), hop.Arguments.Get("ssh_config"))
		identity = append(identity, s.Folders.PortablePaths(way))
	}
	digest := s.Secrets.Fingerprint(value.List(identity...))
	t.id = fmt.Sprintf(idFormat, binary.BigEndian.Uint64(digest[:])%idCount)
	s.add(t)
}

// add lets the script's tunnel go before a recorded one, since credentials change.
func (s *Set) add(t *Tunnel) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.known == nil {
		s.known = map[string]*Tunnel{}
	}
	if !t.FromState || s.known[t.id] == nil {
		s.known[t.id] = t
	}
}

// Record returns the tunnels that have a stand-in in v, as state keeps them beside v.
func (s *Set) Record(v value.Value) []record.Tunnel {
	var stored []record.Tunnel
	for _, t := range s.In(v) {
		s.Records.UseTunnels()
		stored = append(stored, record.Tunnel{ID: t.id, Through: t.Through.Record(s.Codec, s.Dir), Host: s.Codec.Encode(t.Host), Port: s.Codec.Encode(t.Port)})
	}
	return stored
}

// Restore adds what Record returned. Those that the script declares are not read, so their old secrets are not needed.
func (s *Set) Restore(stored []record.Tunnel) error {
	for _, rec := range stored {
		if s.standingFor(numberPrefix+rec.ID) != nil {
			continue
		}
		t, err := s.fromRecord(rec)
		if err != nil {
			return err
		}
		s.add(t)
	}
	return nil
}

func (s *Set) fromRecord(rec record.Tunnel) (t *Tunnel, err error) {
	t = &Tunnel{id: rec.ID, FromState: true}
	t.Host, err = s.Codec.Decode(rec.Host)
	if err != nil {
		return nil, err
	}
	t.Port, err = s.Codec.Decode(rec.Port)
	if err != nil {
		return nil, err
	}
	t.Through, err = connect.FromRecord(rec.Through, s.Codec, s.Secrets, s.Records)
	if err != nil {
		return nil, err
	}
	s.Secrets.Hide(t.Host)
	return t, s.Check(t)
}
