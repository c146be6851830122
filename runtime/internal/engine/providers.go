package engine

import (
	"context"
	"errors"

	"github.com/starprov/starprov/runtime/diag"
	"github.com/starprov/starprov/runtime/internal/plugins"
	"github.com/starprov/starprov/runtime/internal/problem"
	"github.com/starprov/starprov/runtime/internal/record"
	"github.com/starprov/starprov/runtime/program"
	"github.com/starprov/starprov/runtime/value"
)

// recordProvider keeps the configuration that manages l, to delete l after the code is gone.
func (s *session) recordProvider(l *record.Life, b *plugins.Bound) {
	l.Provider = b.Key
	l.Config = b.RecordOnce(func() string {
		if b.Key == "" {
			return ""
		}
		data := record.Encode(record.Provider{Source: b.Declaration.Source, Version: b.Declaration.Version, Config: s.codec.Encode(b.Config)})
		key := record.ProviderPrefix + value.DigestOf(value.String(string(data))).Short()
		s.records.Put(key, data)
		return key
	})
}

// errProviderPostponed says that a life's provider cannot be configured until other work is done.
var errProviderPostponed = errors.New("its provider waits for other work")

// providerOf returns the provider that manages a life: as the script configures it if it still does,
// since credentials change, and else as it was recorded.
func (r *round) providerOf(ctx context.Context, l *record.Life) (*plugins.Bound, error) {
	if l.Provider == "" {
		return plugins.Builtin, nil
	} else if l.Home != nil {
		return l.Home, nil
	}
	if n := r.providerByKey[l.Provider]; n != nil {
		if n.postponed {
			return nil, errProviderPostponed
		} else if n.bound != nil {
			return n.bound, nil
		} else if bound := r.observedProvider(ctx, n); bound != nil {
			return bound, nil
		}
	}
	return r.recordedProvider(l)
}

func (r *round) recordedProvider(l *record.Life) (*plugins.Bound, error) {
	rec, err := record.Read[record.Provider](r.records.Table, l.Config)
	if err != nil {
		return nil, err
	} else if rec == nil {
		return nil, problem.New(diag.Pos{}, "state has no configuration of provider %s, which manages %s", l.Provider, l.Address).
			WithHint("declare that provider in the script, or forget the resource with `starprov state rm " + l.Address.String() + "`")
	}
	config, err := r.codec.Decode(rec.Config)
	r.vault.Hide(config)
	declaration := &program.ProviderConfig{Source: rec.Source, Version: rec.Version}
	if n := r.providerByKey[l.Provider]; n != nil {
		declaration = n.ProviderConfig
	}
	return r.plugins.Get(l.Provider, declaration).Bind(config), err
}
