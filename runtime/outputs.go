package runtime

import (
	"cmp"
	"context"
	"slices"
)

func (w *walk) visitOutput(ctx context.Context, n *outputNode, m *mark) error {
	if m.leftOut {
		return nil
	}
	value, err := w.value(ctx, n.Value)
	if err != nil {
		return err
	}
	value = w.portablePaths(value)
	stored, err := readRecord[outputRecord](w.records.table, outputPrefix+n.Name)
	if err != nil {
		return err
	}
	fingerprint := w.newTrigger(n.Name, value).digest
	switch {
	case w.acting && value.IsKnown():
		value = w.vault.classifyAll(value)
		w.records.put(outputPrefix+n.Name, encodeRecord(outputRecord{n.index, fingerprint, w.codec.encode(value), w.vault.variablesBehind(value)}))
	case stored == nil:
		n.planned = &AttributeChange{Path: n.Name, After: value}
	case stored.Digest != fingerprint:
		n.planned = &AttributeChange{Path: n.Name, Before: w.codec.show(stored.Value), After: value}
	}
	return nil
}

// portablePaths replaces each path in v by a name that is the same in every checkout.
func (s *session) portablePaths(v Value) Value {
	if v.Kind() == KindPath {
		return String(s.portablePath(v.AsString())).SecretLike(v)
	} else if v.content().hasPath {
		v, _ = v.mapItems(func(item Value) (Value, error) { return s.portablePaths(item), nil })
	}
	return v
}

// staleOutputs returns the outputs that state has and that this run removes.
func (r *round) staleOutputs() []Field {
	if len(r.options.Targets)+len(r.options.Excludes) > 0 || len(r.late) > 0 && !r.options.Destroy {
		return nil
	}
	return slices.DeleteFunc(r.storedOutputs(), func(output Field) bool {
		return !r.options.Destroy && r.byAddress["output."+output.Key] != nil
	})
}

// storedOutputs returns the outputs in state, in the order they were declared.
func (s *session) storedOutputs() []Field {
	var outputs []Field
	index := map[string]int{}
	for _, key := range s.records.keys(outputPrefix) {
		name, value := key[len(outputPrefix):], Unknown()
		if record, err := readRecord[outputRecord](s.records.table, key); err == nil {
			if value, index[name] = value.Secret(), record.Index; s.vault.hasVariables(record.Secrets) {
				value = s.codec.show(record.Value)
			}
		}
		outputs = append(outputs, Field{name, value})
	}
	slices.SortStableFunc(outputs, func(a, b Field) int { return cmp.Compare(index[a.Key], index[b.Key]) })
	return outputs
}
