package lives

import (
	"cmp"
	"context"
	"fmt"
	"strings"
	"time"

	"github.com/starprov/starprov/runtime/diag"
	"github.com/starprov/starprov/runtime/internal/diff"
	"github.com/starprov/starprov/runtime/internal/plugins"
	"github.com/starprov/starprov/runtime/internal/problem"
	"github.com/starprov/starprov/runtime/internal/record"
	"github.com/starprov/starprov/runtime/program"
	"github.com/starprov/starprov/runtime/provider"
	"github.com/starprov/starprov/runtime/value"
)

// secondLookLimit bounds a question to a configuration that may lead nowhere any more.
const secondLookLimit = time.Minute

// RecordProvider keeps the configuration that manages l, to delete l after the code is gone.
func (s *Store) RecordProvider(l *record.Life, b *plugins.Bound) {
	l.Provider = b.Key
	l.Config = b.RecordOnce(func() string {
		if b.Key == "" {
			return ""
		}
		data := record.Encode(record.Provider{
			Source: b.Declaration.Source, Version: b.Declaration.Version, Config: s.Codec.Encode(b.Config), Tunnels: s.Tunnels.Record(b.Config),
		})
		key := record.ProviderPrefix + value.DigestOf(value.String(string(data))).Short()
		s.Records.Put(key, data)
		return key
	})
}

// RecordedProvider returns l's provider as it was last configured. declared is nil if the script no
// longer declares that provider.
func (s *Store) RecordedProvider(l *record.Life, declared *program.ProviderConfig) (*plugins.Bound, error) {
	rec, err := record.Read[record.Provider](s.Records.Table, l.Config)
	if err != nil {
		return nil, err
	}
	if rec == nil {
		return nil, problem.New(diag.Pos{}, "state has no configuration of provider %s, which manages %s", l.Provider, l.Address).
			WithHint("declare that provider in the script, or forget the resource with `starprov state rm " + l.Address.String() + "`")
	}
	config, err := s.Codec.Decode(rec.Config)
	s.Secrets.Hide(config)
	declaration := cmp.Or(declared, &program.ProviderConfig{Source: rec.Source, Version: rec.Version})
	return s.Plugins.Get(l.Provider, declaration).Bind(config), cmp.Or(err, s.Tunnels.Restore(rec.Tunnels))
}

// Refresh learns how a life's object is now, once in a run; with trust, only if its record is in doubt.
// If b cannot find the object, the script may have pointed the provider elsewhere, such as at another
// region. The object then lives on where it was, and l.Home is set. declared is as for RecordedProvider.
func (s *Store) Refresh(ctx context.Context, l *record.Life, b *plugins.Bound, declared *program.ProviderConfig, trust bool) error {
	object, err := s.Object(l)
	s.SetObject(l, object)
	if err != nil || l.Refreshed || trust && l.Intent == "" && l.Provider == b.Key {
		return err
	}
	now, err := read(ctx, b, l)
	if err == nil && now == nil && l.Config != "" {
		var home *plugins.Bound
		now, home, err = s.secondLook(ctx, l, b, declared)
		s.objects.Lock()
		l.Home = home
		s.objects.Unlock()
	}
	if err != nil {
		return err
	}
	l.Refreshed = true
	l.Gone = now == nil
	s.SetObject(l, cmp.Or(now, object))
	return nil
}

// SeemsGone asks for a life under its recorded configuration, while the script's must wait for other work.
// That is too little to forget it on, so the life stays as it is.
func (s *Store) SeemsGone(ctx context.Context, l *record.Life, declared *program.ProviderConfig) bool {
	object, objectErr := s.Object(l)
	recorded, err := s.RecordedProvider(l, declared)
	if err != nil || objectErr != nil {
		return false
	}
	s.SetObject(l, object)
	ctx, cancel := context.WithTimeout(ctx, secondLookLimit)
	defer cancel()
	now, err := read(ctx, recorded.Apart(), l)
	return err == nil && now == nil
}

func read(ctx context.Context, b *plugins.Bound, l *record.Life) (now *provider.Object, err error) {
	err = b.Call(ctx, func(p provider.Provider) error {
		now, err = p.Read(ctx, l.Address.Type(), l.Object)
		return err
	})
	return now, err
}

// secondLook looks for a life under its recorded configuration, if that is not the one that missed it.
func (s *Store) secondLook(ctx context.Context, l *record.Life, missedBy *plugins.Bound, declared *program.ProviderConfig) (*provider.Object, *plugins.Bound, error) {
	old, err := s.RecordedProvider(l, declared)
	if err == nil && old == missedBy {
		return nil, nil, nil
	}
	var now *provider.Object
	if err == nil {
		limited, cancel := context.WithTimeout(ctx, secondLookLimit)
		defer cancel()
		now, err = read(limited, old, l)
	}
	switch {
	case now != nil:
		return now, old, nil
	case err != nil && ctx.Err() == nil:
		s.Warn(&diag.Diagnostic{
			Address: l.Address.String(),
			Summary: l.Address.String() + " is taken to be gone: its provider cannot find it, and could not look with its earlier configuration",
			Detail:  diag.Diagnostics(err)[0].Summary,
			Hint:    "if it still exists there, restore that configuration before you apply",
		})
	}
	return nil, nil, ctx.Err()
}

// Recover deals with a creation that an earlier run began and never saw the end of. A provider that
// can find the object gives it back; of any other, and if b is nil, the user is told what to look for.
func (s *Store) Recover(ctx context.Context, l *record.Life, b *plugins.Bound) error {
	if !canRecover(ctx, b) {
		s.Records.Forget(l)
		s.Warn(s.unansweredWarning(l))
		return nil
	}
	var found *provider.Object
	err := b.Call(ctx, func(p provider.Provider) (err error) {
		found, err = p.(provider.Recoverer).Recover(ctx, l.Address.Type(), l.Life)
		return err
	})
	switch {
	case err != nil:
		return problem.Locate(err, l.Address, diag.Pos{}, nil)
	case found == nil:
		s.Records.Forget(l)
	default:
		l.Status = record.StatusReady
		l.Refreshed = true
		s.SaveObject(l, found)
	}
	return nil
}

func canRecover(ctx context.Context, b *plugins.Bound) bool {
	if b == nil {
		return false
	}
	p, _ := b.Unconfigured(ctx) // one that does not start finds nothing
	_, ok := p.(provider.Recoverer)
	return ok
}

func (s *Store) unansweredWarning(l *record.Life) *diag.Diagnostic {
	var known []string
	for _, change := range diff.Values(value.Value{}, s.Codec.Show(l.Attributes)) {
		known = append(known, fmt.Sprintf("%s = %s", change.Path, change.After))
	}
	return &diag.Diagnostic{
		Address: l.Address.String(),
		Summary: fmt.Sprintf("an earlier run asked for %s to be created and got no answer, so it may exist without a record", l.Address),
		Detail:  strings.Join(known, "\n"),
		Hint:    "look for such a " + l.Address.Type() + `; delete it, or adopt it with lifecycle = {"import_id": "..."}`,
	}
}
