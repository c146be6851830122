package faulttest

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"strings"
	"sync"
	"time"

	"github.com/starprov/starprov/comm"
	"github.com/starprov/starprov/runtime"
	"github.com/starprov/starprov/runtime/state"
)

// world is all that outlives a crash: the state, and the things that really exist.
type world struct {
	mu     sync.Mutex
	store  *state.DB
	things map[string]*realThing // by id
	// recovers says whether the provider can find a thing by its token.
	recovers bool
	// wrongs lists what must never have happened.
	wrongs []string
}

type realThing struct {
	attributes runtime.Value
	// settings is what commands have set, and runs counts the starts of each task.
	settings map[string]string
	runs     map[string]int
}

func (t *realThing) get(name string) string { return t.attributes.Get(name).AsString() }

// process is one run of starprov. From the commit at which it crashes, nothing that it does reaches the world.
type process struct {
	*world
	// commitsLeft is negative for a process that is not to crash.
	commitsLeft int
	// lastLands says whether the commit that it crashes in is made.
	lastLands bool
	dead      bool
	end       context.CancelFunc
}

var errDead = errors.New("the process is dead")

func (p *process) act(effect func() error) error {
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.dead {
		return errDead
	}
	return effect()
}

type mortalStore struct {
	state.Store
	*process
}

type mortalLock struct {
	state.Lock
	*process
}

func (s mortalStore) Lock(ctx context.Context, holder state.Holder, wait time.Duration) (state.Lock, error) {
	lock, err := s.Store.Lock(ctx, holder, wait)
	return mortalLock{lock, s.process}, err
}

func (l mortalLock) Commit(ctx context.Context, batch state.Batch) error {
	return l.act(func() error {
		if l.commitsLeft--; l.commitsLeft != -1 {
			return l.Lock.Commit(ctx, batch)
		}
		l.dead = true
		defer l.end()
		if l.lastLands {
			return errors.Join(l.Lock.Commit(ctx, batch), errDead)
		}
		return errDead
	})
}

type provider struct{ *process }

type recoveringProvider struct{ provider }

func (p *process) newProvider(context.Context, runtime.ProviderRequest) (runtime.Provider, error) {
	if p.recovers {
		return recoveringProvider{provider{p}}, nil
	}
	return provider{p}, nil
}

func (provider) Schema(context.Context, runtime.ResourceType) (*runtime.Schema, error) {
	return &runtime.Schema{Attributes: []string{"id", "label", "size", "zone", "parent"}}, nil
}

func (provider) Validate(context.Context, runtime.ResourceType, runtime.Value) error { return nil }
func (provider) Configure(context.Context, runtime.Value) error                      { return nil }
func (provider) Close() error                                                        { return nil }

func (p provider) find(id string) (found *runtime.Object, err error) {
	err = p.act(func() error {
		if t := p.things[id]; t != nil {
			found = &runtime.Object{Attributes: t.attributes}
		}
		return nil
	})
	return found, err
}

func (p provider) Read(_ context.Context, _ string, prior *runtime.Object) (*runtime.Object, error) {
	return p.find(prior.Attributes.Get("id").AsString())
}

func (p recoveringProvider) Recover(_ context.Context, _, token string) (*runtime.Object, error) {
	return p.find(idOf(token))
}

func idOf(token string) string { return "m-" + token + ".invalid" }

func withID(arguments, id runtime.Value) runtime.Value {
	fields := []runtime.Field{{Key: "id", Value: id}}
	for key, value := range arguments.Fields() {
		fields = append(fields, runtime.Field{Key: key, Value: value})
	}
	return runtime.Map(fields...)
}

func (provider) Plan(_ context.Context, request runtime.PlanRequest) (*runtime.Proposal, error) {
	if request.Prior == nil {
		return &runtime.Proposal{Object: runtime.Object{Attributes: withID(request.Arguments, runtime.Unknown())}, Changed: true}, nil
	}
	proposal := &runtime.Proposal{Object: runtime.Object{Attributes: withID(request.Arguments, request.Prior.Attributes.Get("id"))}}
	for name, wanted := range request.Arguments.Fields() {
		if !wanted.IsKnown() || !wanted.Equal(request.Prior.Attributes.Get(name)) {
			if proposal.Changed = true; name == "zone" {
				proposal.Replace = []string{name}
			}
		}
	}
	return proposal, nil
}

func (p provider) Apply(_ context.Context, request runtime.ApplyRequest) (*runtime.Object, error) {
	id := idOf(request.Token)
	if request.Prior != nil {
		id = request.Prior.Attributes.Get("id").AsString()
	}
	err := p.act(func() error {
		switch t := p.things[id]; {
		case request.Proposal == nil:
			p.remove(id)
		case t != nil:
			t.attributes = withID(request.Arguments, runtime.String(id))
		default:
			p.things[id] = &realThing{withID(request.Arguments, runtime.String(id)), map[string]string{}, map[string]int{}}
		}
		return nil
	})
	if err != nil {
		return request.Prior, err
	}
	return p.find(id)
}

func (w *world) remove(id string) {
	if t := w.things[id]; t != nil && t.settings["guarded"] != "" && t.settings["leave"] == "" {
		w.wrongs = append(w.wrongs, t.get("label")+" was deleted without its destroy steps")
	}
	delete(w.things, id)
}

// machine stands in for SSH. A command is "name=value", and sets that.
type machine struct {
	comm.Conn
	process *process
	id      string
}

func (p *process) connect(arguments runtime.Value) (comm.Dialer, error) {
	return machine{process: p, id: arguments.Get("host").AsString()}, nil
}

func (m machine) Dial(context.Context, func(string)) (comm.Conn, error) { return m, nil }
func (machine) Platform() comm.Platform                                 { return comm.Unix }
func (machine) Close() error                                            { return nil }

func (m machine) Run(_ context.Context, command comm.Command) (int, error) {
	return 0, m.process.act(func() error {
		t := m.process.things[m.id]
		if t == nil {
			return fmt.Errorf("%s does not exist", m.id)
		}
		name, value, _ := strings.Cut(command.Lines[0], "=")
		if t.settings[name] = value; value == "half" {
			t.runs[name]++
		}
		return nil
	})
}

func (w *world) clone(ctx context.Context) (*world, error) {
	twin := &world{store: state.NewMemory(), things: map[string]*realThing{}, recovers: w.recovers}
	for id, t := range w.things {
		twin.things[id] = &realThing{t.attributes, maps.Clone(t.settings), maps.Clone(t.runs)}
	}
	snapshot, err := w.store.Load(ctx)
	if err != nil {
		return nil, err
	}
	return twin, twin.store.Import(ctx, state.Holder{}, 0, snapshot, false)
}
