package engine

import (
	"context"

	"github.com/starprov/starprov/runtime/diag"
	"github.com/starprov/starprov/runtime/internal/evaluate"
	"github.com/starprov/starprov/runtime/internal/problem"
	"github.com/starprov/starprov/runtime/program"
	"github.com/starprov/starprov/runtime/state"
	"github.com/starprov/starprov/runtime/value"
)

// Observer computes expressions from things as state has them.
type Observer struct{ reader *stateReader }

// Observe reads a state, and takes no lock.
func Observe(ctx context.Context, prog *program.Program, store state.Store, options Options) (*Observer, error) {
	s, err := openSession(ctx, prog, store, options)
	if err != nil {
		return nil, err
	}
	r, err := s.observedRound(ctx)
	if err != nil {
		return nil, s.finish(ctx, err)
	}
	return &Observer{r.stateReader}, nil
}

// Value returns what x is.
func (o *Observer) Value(ctx context.Context, x *program.Expr) (value.Value, error) {
	s := o.reader.session
	var err error
	faults := evaluate.Search[bool]{Expansions: s.expansions, Look: func(x *program.Expr) (found, deeper bool) {
		err = o.checkRead(ctx, program.PartsOf(x))
		return err != nil, true
	}}
	var result value.Value
	if !faults.In(x) {
		result, err = o.reader.values.Value(ctx, x)
	}
	if err != nil {
		return value.Value{}, s.presenter.PresentAll(err)
	}
	return s.secrets.ClassifyAll(result), nil
}

// checkRead refuses what would pass for None or for unknown: an attribute that a resource lacks, and a data source that fails.
func (o *Observer) checkRead(ctx context.Context, read *program.Parts) error {
	if read.Op != program.OpAttribute {
		return nil
	}
	r := read.Target.(*program.Resource)
	all := o.reader.View(ctx, r).All()
	if failure, failed := o.reader.failures.Load(r); failed {
		return problem.Locate(failure.(error), "", r.Pos, r.ArgumentPos)
	}
	if _, found := all.Lookup(read.Name); found || all.Kind() != value.KindMap || r.Provider == nil || read.Name == program.AllAttributes {
		return nil
	}
	var names []string
	for name := range all.Fields() {
		names = append(names, name)
	}
	return problem.New(read.Pos, "%s has no attribute %s", r.Address(), read.Name).WithHint(diag.DidYouMean(read.Name, names))
}

// Close ends the providers that were started.
func (o *Observer) Close() { o.reader.session.close() }
