package engine

import (
	"context"
	"sync"

	"github.com/starprov/starprov/runtime/internal/address"
	"github.com/starprov/starprov/runtime/internal/dag"
	"github.com/starprov/starprov/runtime/internal/evaluate"
	"github.com/starprov/starprov/runtime/internal/plugins"
	"github.com/starprov/starprov/runtime/internal/values"
	"github.com/starprov/starprov/runtime/program"
	"github.com/starprov/starprov/runtime/value"
)

// stateReader gives an evaluator things as state has them, whatever the script would change. It serves
// deletions and `exec`, which must reach what exists.
type stateReader struct {
	session *session
	values  *evaluate.Evaluator
	data    sync.Map // *program.Resource to func() evaluate.View
	// failures says why a data source could not be read.
	failures sync.Map // *program.Resource to error
}

func newStateReader(s *session) *stateReader {
	o := &stateReader{session: s}
	o.values = s.newEvaluator(o)
	return o
}

func (o *stateReader) View(ctx context.Context, r *program.Resource) evaluate.View {
	s := o.session
	if !r.Data {
		view, _ := s.lives.View(s.records.Current(address.Address(r.Address()))) // what cannot be read is unknown
		return view
	}
	once, _ := o.data.LoadOrStore(r, sync.OnceValue(func() evaluate.View { return o.read(dag.KeepSlot(ctx), r) }))
	return once.(func() evaluate.View)()
}

// read reads a data source if it can. What it cannot is unknown, and the caller falls back on state.
func (o *stateReader) read(ctx context.Context, r *program.Resource) evaluate.View {
	if o.session.mode.isOffline() {
		return evaluate.UnknownView
	}
	arguments, err := o.values.Value(ctx, r.Arguments)
	bound := plugins.Builtin
	if r.Provider != nil {
		bound = o.provider(ctx, r.Provider)
	}
	if err != nil || bound == nil || !arguments.IsKnown() {
		return evaluate.UnknownView
	}
	attributes, err := o.session.readData(ctx, r, bound, values.OrEmptyMap(arguments))
	if err != nil {
		o.failures.Store(r, err)
		return evaluate.UnknownView
	}
	return evaluate.View{Attributes: attributes}
}

// provider returns a declared provider as the script configures it from state, or nil.
func (o *stateReader) provider(ctx context.Context, declared *program.ProviderConfig) *plugins.Bound {
	config, err := o.values.Value(ctx, declared.Config)
	if err != nil || !config.IsKnown() {
		return nil
	}
	return o.session.plugins.Declared(declared).Bind(config)
}

func (o *stateReader) Results(t *program.Task) evaluate.Results {
	s := o.session
	results, _ := s.lives.Results(s.records.Current(address.Address(t.Resource.Address())).Task(t.Name))
	return results
}

// MayRead lets a file be read as it is, even if a task is still to write it.
func (*stateReader) MayRead(context.Context, *program.Expr, []value.Value) (bool, error) {
	return true, nil
}
