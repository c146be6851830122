package engine

import (
	"context"
	"errors"
	"slices"

	"github.com/starprov/starprov/internal/encrypted"
	"github.com/starprov/starprov/runtime/internal/address"
	"github.com/starprov/starprov/runtime/internal/graph"
	"github.com/starprov/starprov/runtime/internal/ledger"
	"github.com/starprov/starprov/runtime/internal/record"
	"github.com/starprov/starprov/runtime/plan"
	"github.com/starprov/starprov/runtime/value"
)

type outputNode struct {
	*graph.Output
	nodeState
	planned *plan.AttributeChange
}

func (n *outputNode) key() ledger.Key { return ledger.Key{Address: n.Address} }

func (n *outputNode) visit(ctx context.Context, w *walk, m *mark) error {
	if m.leftOut {
		return nil
	}
	s, name := w.session, n.Spec.Name
	v, err := w.values.Value(ctx, n.Spec.Value)
	if errors.Is(err, encrypted.ErrNoKey) && s.options.filters() {
		return nil // the chosen work does not need it
	}
	if err != nil {
		return err
	}
	v = s.folders.PortablePaths(v)
	stored, err := record.Read[record.Output](s.records.Table, record.OutputPrefix+name)
	if err != nil {
		return err
	}
	digest := s.secrets.Digest(v)
	switch {
	case w.mode == acting && v.IsKnown():
		v = s.secrets.ClassifyAll(v)
		output := record.Output{Index: n.Index, Digest: digest, Value: s.lives.Codec.Encode(v), Secrets: s.secrets.VariablesBehind(v)}
		s.records.Put(record.OutputPrefix+name, record.Encode(output))
	case stored == nil:
		n.planned = &plan.AttributeChange{Path: name, After: v}
	case stored.Digest != digest:
		n.planned = &plan.AttributeChange{Path: name, Before: s.lives.Codec.Show(stored.Value), After: v}
	}
	return nil
}

// staleOutputs returns the outputs that state has and that this run removes.
func staleOutputs(r *round) []value.Field {
	options := r.session.options
	if options.filters() || len(r.late) > 0 && !options.Destroy {
		return nil
	}
	return slices.DeleteFunc(r.session.lives.Outputs(), func(output value.Field) bool {
		return !options.Destroy && r.graph.Find(address.OfOutput(output.Key)) != nil
	})
}
