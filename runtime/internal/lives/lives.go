// Package lives reads and writes the values in the records of resources and tasks, and asks providers
// what has become of their objects.
package lives

import (
	"cmp"
	"context"
	"slices"
	"sync"

	"github.com/starprov/starprov/runtime/internal/codec"
	"github.com/starprov/starprov/runtime/internal/evaluate"
	"github.com/starprov/starprov/runtime/internal/plugins"
	"github.com/starprov/starprov/runtime/internal/record"
	"github.com/starprov/starprov/runtime/internal/trigger"
	"github.com/starprov/starprov/runtime/internal/tunnel"
	"github.com/starprov/starprov/runtime/internal/vault"
	"github.com/starprov/starprov/runtime/program"
	"github.com/starprov/starprov/runtime/provider"
	"github.com/starprov/starprov/runtime/value"
)

// Store is a state's records, with all that it takes to decode them.
type Store struct {
	Records  *record.Records
	Codec    *codec.Codec
	Secrets  *vault.Vault
	Triggers trigger.Codec
	Plugins  *plugins.Set
	Tunnels  *tunnel.Set
	// Warn reports a warning.
	Warn func(error)
	// Encrypts reports whether the state is encrypted. It is nil if the store cannot tell.
	Encrypts func(context.Context) (bool, error)

	// objects guards each life's Object and Home. Whoever opens a tunnel reads those of its machine, without waiting for it.
	objects sync.RWMutex
}

// Object returns a life's object as it was last known.
func (s *Store) Object(l *record.Life) (*provider.Object, error) {
	s.objects.RLock()
	defer s.objects.RUnlock()
	if l.Object != nil {
		return l.Object, nil
	}
	attributes, err := s.Codec.Decode(l.Attributes)
	return &provider.Object{Attributes: attributes, Private: l.Private, SchemaVersion: l.SchemaVersion}, err
}

// SetObject changes what is known of a life's object, but not its record.
func (s *Store) SetObject(l *record.Life, object *provider.Object) {
	s.objects.Lock()
	defer s.objects.Unlock()
	l.Object = object
}

// Home returns the earlier configuration of a life's provider that alone can still see it, or nil.
func (s *Store) Home(l *record.Life) *plugins.Bound {
	s.objects.RLock()
	defer s.objects.RUnlock()
	return l.Home
}

// SaveObject stages a life with its object.
func (s *Store) SaveObject(l *record.Life, object *provider.Object) {
	s.SetObject(l, object)
	l.Attributes = s.Codec.EncodeAttributes(object.Attributes)
	l.Private = object.Private
	l.SchemaVersion = object.SchemaVersion
	s.Records.Save(l)
}

// View returns a life as it was last known; l may be nil.
func (s *Store) View(l *record.Life) (evaluate.View, error) {
	if l == nil {
		return evaluate.UnknownView, nil
	}
	object, err := s.Object(l)
	if err != nil {
		return evaluate.UnknownView, err
	}
	return evaluate.View{Attributes: object.Attributes, Triggers: s.Triggers.FromRecords(l.Triggers), Life: l.Life, Addresses: s.Triggers.FromRecords(l.Addresses)}, nil
}

// Results returns the results of a task's last run, or nil unless that succeeded. Beside an error it
// returns those that could be read.
func (s *Store) Results(rec *record.Task) (evaluate.Results, error) {
	if !rec.Succeeded() {
		return nil, nil
	}
	results := evaluate.Results{program.LatestRun: value.String(rec.Run)}
	var failure error
	for field, stored := range rec.Results {
		v, err := s.Codec.Decode(stored)
		if err != nil {
			failure = err
			continue
		}
		results[field] = v
	}
	return results, failure
}

// CommitIntent makes l's record durable before its provider is called. A built-in resource has no
// effect to guard, and whatever reads it commits an intent of its own, which takes this record along.
func (s *Store) CommitIntent(ctx context.Context, l *record.Life) error {
	if l.Provider == "" {
		return nil
	}
	s.Records.PutIntent(l.Key(), record.Encode(&l.Resource))
	return s.Records.Commit(ctx)
}

// CommitResult makes a provider's answer durable. If that fails, the work was done all the same, and
// the run stops with the store's error.
func (s *Store) CommitResult(ctx context.Context, l *record.Life) {
	if l.Provider != "" {
		_ = s.Records.Commit(ctx)
	}
}

// Outputs returns the outputs in state, in the order they were declared.
func (s *Store) Outputs() []value.Field {
	var outputs []value.Field
	index := map[string]int{}
	for _, key := range s.Records.Keys(record.OutputPrefix) {
		name, v := key[len(record.OutputPrefix):], value.Unknown()
		rec, err := record.Read[record.Output](s.Records.Table, key)
		if err == nil {
			index[name] = rec.Index
			v = v.Secret()
			if s.Secrets.HasVariables(rec.Secrets) {
				v = s.Codec.Show(rec.Value)
			}
		}
		outputs = append(outputs, value.Field{Key: name, Value: v})
	}
	slices.SortStableFunc(outputs, func(a, b value.Field) int { return cmp.Compare(index[a.Key], index[b.Key]) })
	return outputs
}
