package engine

import (
	"cmp"
	"context"
	"slices"

	"github.com/starprov/starprov/runtime/internal/address"
	"github.com/starprov/starprov/runtime/internal/record"
	"github.com/starprov/starprov/runtime/plan"
	"github.com/starprov/starprov/runtime/value"
)

func (w *walk) visitOutput(ctx context.Context, n *outputNode, m *mark) error {
	if m.leftOut {
		return nil
	}
	v, err := w.value(ctx, n.Value)
	if err != nil {
		return err
	}
	v = w.folders.PortablePaths(v)
	stored, err := record.Read[record.Output](w.records.Table, record.OutputPrefix+n.Name)
	if err != nil {
		return err
	}
	fingerprint := w.vault.Digest(v)
	switch {
	case w.acting && v.IsKnown():
		v = w.vault.ClassifyAll(v)
		w.records.Put(record.OutputPrefix+n.Name, record.Encode(record.Output{Index: n.index, Digest: fingerprint, Value: w.codec.Encode(v), Secrets: w.vault.VariablesBehind(v)}))
	case stored == nil:
		n.planned = &plan.AttributeChange{Path: n.Name, After: v}
	case stored.Digest != fingerprint:
		n.planned = &plan.AttributeChange{Path: n.Name, Before: w.codec.Show(stored.Value), After: v}
	}
	return nil
}

// staleOutputs returns the outputs that state has and that this run removes.
func (r *round) staleOutputs() []value.Field {
	if len(r.options.Targets)+len(r.options.Excludes) > 0 || len(r.late) > 0 && !r.options.Destroy {
		return nil
	}
	return slices.DeleteFunc(r.storedOutputs(), func(output value.Field) bool {
		return !r.options.Destroy && r.byAddress[address.OfOutput(output.Key)] != nil
	})
}

// storedOutputs returns the outputs in state, in the order they were declared.
func (s *session) storedOutputs() []value.Field {
	var outputs []value.Field
	index := map[string]int{}
	for _, key := range s.records.Keys(record.OutputPrefix) {
		name, v := key[len(record.OutputPrefix):], value.Unknown()
		if rec, err := record.Read[record.Output](s.records.Table, key); err == nil {
			if v, index[name] = v.Secret(), rec.Index; s.vault.HasVariables(rec.Secrets) {
				v = s.codec.Show(rec.Value)
			}
		}
		outputs = append(outputs, value.Field{Key: name, Value: v})
	}
	slices.SortStableFunc(outputs, func(a, b value.Field) int { return cmp.Compare(index[a.Key], index[b.Key]) })
	return outputs
}
