package connect

import (
	"context"
	"errors"
	"strconv"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/starprov/starprov/comm"
	"github.com/starprov/starprov/runtime/internal/plugins"
	"github.com/starprov/starprov/runtime/internal/record"
	"github.com/starprov/starprov/runtime/program"
	"github.com/starprov/starprov/runtime/provider"
	"github.com/starprov/starprov/runtime/value"
)

// farm is a kind of connection, and a provider of machines, that counts what is done with it.
type farm struct {
	provider.Provider
	dials, closes, starts, stops atomic.Int32
	refusal                      error
}

func (f *farm) Dial(ctx context.Context, _ func(string)) (comm.Conn, error) {
	f.dials.Add(1)
	select {
	case <-time.After(time.Second):
		return &farmConn{farm: f}, f.refusal
	case <-ctx.Done():
		return nil, ctx.Err()
	}
}

func (*farm) Configure(context.Context, value.Value) error { return nil }
func (*farm) CanReboot() bool                              { return false }

func (f *farm) Start(context.Context, *provider.Object) (comm.Dialer, func(), error) {
	f.starts.Add(1)
	return f, func() { f.stops.Add(1) }, nil
}

type farmConn struct {
	comm.Conn
	farm *farm
}

func (c *farmConn) Close() error {
	c.farm.closes.Add(1)
	return nil
}

func (f *farm) pool(t *testing.T) *Pool {
	pool := NewPool(t.TempDir(), record.NewTable(), map[string]provider.Communicator{
		"farm": func(value.Value) (comm.Dialer, error) { return f, nil },
	})
	t.Cleanup(pool.Close)
	return pool
}

func (f *farm) want(t *testing.T, dials, closes int32) {
	t.Helper()
	synctest.Wait()
	if f.dials.Load() != dials || f.closes.Load() != closes {
		t.Fatalf("%d dials and %d closes, want %d and %d", f.dials.Load(), f.closes.Load(), dials, closes)
	}
}

func endpoint(t *testing.T, kind, arguments string) *Endpoint {
	t.Helper()
	e := &Endpoint{Kind: kind}
	if err := e.Arguments.UnmarshalJSON([]byte(arguments)); err != nil {
		t.Fatal(err)
	}
	return e
}

func TestHoldersShareAConnectionUntilTheLastLetsGo(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var f farm
		pool := f.pool(t)
		for _, holder := range []string{"a", "b"} {
			go func() { _, _ = pool.Lease(endpoint(t, "farm", `{"host": "h"}`), holder, nil, nil).Conn(t.Context()) }()
		}
		time.Sleep(time.Minute)
		pool.Release("a")
		time.Sleep(time.Minute)
		f.want(t, 1, 0)
		pool.Release("b")
		time.Sleep(lingerTime / 2)
		f.want(t, 1, 0)
		time.Sleep(lingerTime)
		f.want(t, 1, 1)
	})
}

func TestOnlyAFewConnectionsOutlastTheirTasks(t *testing.T) {
	for hosts, wantCloses := range map[int]int32{fewHosts: 0, fewHosts + 1: 1} {
		synctest.Test(t, func(t *testing.T) {
			var f farm
			pool := f.pool(t)
			pool.mostHeld = maxHeldHosts
			for i := range hosts {
				name := strconv.Itoa(i)
				_, _ = pool.Lease(endpoint(t, "farm", `{"host": "h`+name+`"}`), name, nil, nil).Conn(t.Context())
			}
			pool.ReleaseUnlessFew("0")
			time.Sleep(time.Minute)
			f.want(t, int32(hosts), wantCloses)
		})
	}
}

func TestAnotherLifeOrADroppedConnectionIsDialledAnew(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var f farm
		pool := f.pool(t)
		first, second := endpoint(t, "farm", `{"host": "h"}`), endpoint(t, "farm", `{"host": "h"}`)
		first.Machines, second.Machines = []string{"old"}, []string{"new"}
		lease := pool.Lease(first, "a", nil, nil)
		conn, _ := lease.Conn(t.Context())
		_, _ = pool.Lease(second, "a", nil, nil).Conn(t.Context())
		f.want(t, 2, 0)
		lease.Drop(conn)
		_, _ = lease.Conn(t.Context())
		lease.Drop(conn) // it is no longer the lease's
		f.want(t, 3, 1)
	})
}

func TestWaitersShareAFailureButNotAnInterruption(t *testing.T) {
	for refusal, wantDials := range map[error]int32{errors.New("refused"): 1, nil: 2} {
		synctest.Test(t, func(t *testing.T) {
			f := farm{refusal: refusal}
			lease := f.pool(t).Lease(endpoint(t, "farm", `{"host": "h"}`), "a", nil, nil)
			first, interrupt := context.WithCancel(t.Context())
			defer interrupt()
			go func() { _, _ = lease.Conn(first) }()
			synctest.Wait()
			if refusal == nil {
				time.AfterFunc(time.Millisecond, interrupt)
			}
			if _, err := lease.Conn(t.Context()); !errors.Is(err, refusal) {
				t.Errorf("got %v, want %v", err, refusal)
			}
			f.want(t, wantDials, 0)
		})
	}
}

func TestMachinesRunOnlyWhileTheyAreConnected(t *testing.T) {
	for _, refusal := range []error{nil, errors.New("refused")} {
		synctest.Test(t, func(t *testing.T) {
			f := &farm{refusal: refusal}
			set := plugins.Set{Others: func(context.Context, provider.ProviderRequest) (provider.Provider, error) { return f, nil }}
			machine := Machine{Provider: set.Get("farm", &program.ProviderConfig{}).Bind(value.Value{})}
			e := &Endpoint{Machines: []string{"own"}, Jump: &Endpoint{Machines: []string{"bastion", "other"}}}
			pool := f.pool(t)
			_, err := pool.Lease(e, "a", Machines{"own": machine, "bastion": machine}, nil).Conn(t.Context())
			if running := f.starts.Load() - f.stops.Load(); !errors.Is(err, refusal) || (running == 2) != (refusal == nil) {
				t.Errorf("%v, with %d machines running", err, running)
			}
			pool.Release("a")
			time.Sleep(2 * lingerTime)
			if f.starts.Load() != 2 || f.stops.Load() != 2 {
				t.Errorf("%d starts and %d stops", f.starts.Load(), f.stops.Load())
			}
		})
	}
}
