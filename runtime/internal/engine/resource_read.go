package engine

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"strings"
	"time"

	"github.com/starprov/starprov/runtime/diag"
	"github.com/starprov/starprov/runtime/internal/address"
	"github.com/starprov/starprov/runtime/internal/plugins"
	"github.com/starprov/starprov/runtime/internal/problem"
	"github.com/starprov/starprov/runtime/internal/record"
	"github.com/starprov/starprov/runtime/plan"
	"github.com/starprov/starprov/runtime/provider"
	"github.com/starprov/starprov/runtime/value"
)

// secondLookLimit bounds a question to a configuration that may lead nowhere any more.
const secondLookLimit = time.Minute

// refresh learns how a life's object is now, once in a run, and returns the provider that has it.
// That is not the given one if the script has pointed it elsewhere, such as another region: the
// object then lives on where it was, and must not be forgotten.
func (r *round) refresh(ctx context.Context, l *record.Life, p *plugins.Bound) (_ *plugins.Bound, err error) {
	trusted := r.options.NoRefresh && l.Intent == "" && l.Provider == p.Key
	if l.Object, err = r.objectOf(l); err != nil || l.Refreshed || trusted {
		return cmp.Or(l.Home, p), err
	}
	now, err := readLife(ctx, p, l)
	if err == nil && now == nil && l.Config != "" {
		now, l.Home, err = r.secondLook(ctx, l, p)
	}
	if err != nil {
		return nil, err
	}
	if l.Refreshed, l.Gone = true, now == nil; now != nil {
		l.Object = now
	}
	return cmp.Or(l.Home, p), nil
}

func readLife(ctx context.Context, b *plugins.Bound, l *record.Life) (now *provider.Object, err error) {
	err = b.Call(ctx, func(p provider.Provider) error {
		now, err = p.Read(ctx, l.Address.Type(), l.Object)
		return err
	})
	return now, err
}

// secondLook looks for a life under its recorded configuration, if that is not the one that missed it.
func (r *round) secondLook(ctx context.Context, l *record.Life, missedBy *plugins.Bound) (*provider.Object, *plugins.Bound, error) {
	old, err := r.recordedProvider(l)
	if err == nil && old == missedBy {
		return nil, nil, nil
	}
	var now *provider.Object
	if err == nil {
		limited, cancel := context.WithTimeout(ctx, secondLookLimit)
		defer cancel()
		now, err = readLife(limited, old, l)
	}
	switch {
	case now != nil:
		return now, old, nil
	case err != nil && ctx.Err() == nil:
		r.report.warn(&diag.Diagnostic{
			Address: l.Address.String(), Detail: diag.Diagnostics(err)[0].Summary, Hint: "if it still exists there, restore that configuration before you apply",
			Summary: l.Address.String() + " is taken to be gone: its provider cannot find it, and could not look with its earlier configuration",
		})
	}
	return nil, nil, ctx.Err()
}

// dataRead identifies a data source's reading, which is made once in a run.
type dataRead struct {
	address   address.Address
	arguments value.Digest
}

func (w *walk) decideData(ctx context.Context, n *resourceNode, d *resourceDecision, m *mark) (err error) {
	if !w.acting && (m.pending >= workPending || !d.arguments.IsKnown()) {
		d.action, d.reason = plan.Read, "it waits for work that is still to be done"
	} else if !w.acting {
		n.view.attributes, err = w.readData(ctx, n, d.provider, d.arguments)
	}
	return err
}

func (s *session) readData(ctx context.Context, n *resourceNode, bound *plugins.Bound, arguments value.Value) (value.Value, error) {
	key := dataRead{n.address, value.DigestOf(arguments)}
	if known, ok := s.dataReads.Load(key); ok {
		return known.(value.Value), nil
	}
	var attributes value.Value
	err := bound.Call(ctx, func(p provider.Provider) (err error) {
		reader, ok := p.(provider.DataProvider)
		if !ok {
			return problem.New(n.pos, "provider %s has no data sources", bound.Declaration.Source)
		}
		attributes, err = reader.ReadData(ctx, n.Type, arguments)
		return err
	})
	if err != nil {
		return value.Unknown(), err
	}
	s.dataReads.Store(key, attributes)
	return attributes, nil
}

// recoverUnanswered deals with the creations that an earlier run began and never saw the end of. A
// provider that can find the object gives it back; of the others, the user is told what to look for.
func (r *round) recoverUnanswered(ctx context.Context) error {
	var errs []error
	for _, l := range r.records.Filter(func(l *record.Life) bool { return l.Status == record.StatusCreating && !l.Refreshed }) {
		var found *provider.Object
		searched := false
		bound, err := r.providerOf(ctx, l)
		if err == nil {
			p, _ := bound.Unconfigured(ctx)
			if _, searched = p.(provider.Recoverer); searched {
				err = bound.Call(ctx, func(p provider.Provider) (err error) {
					found, err = p.(provider.Recoverer).Recover(ctx, l.Address.Type(), l.Life)
					return err
				})
			}
		}
		switch {
		case searched && err != nil:
			errs = append(errs, problem.Locate(err, l.Address, diag.Pos{}, nil))
		case found != nil:
			l.Status, l.Refreshed = record.StatusReady, true
			r.saveObject(l, found)
		default:
			if r.records.Forget(l); !searched {
				r.report.warn(r.unansweredWarning(l))
			}
		}
	}
	return errors.Join(errs...)
}

func (s *session) unansweredWarning(l *record.Life) *diag.Diagnostic {
	var known []string
	for _, change := range diffValues(value.Value{}, s.codec.Show(l.Attributes)) {
		known = append(known, fmt.Sprintf("%s = %s", change.Path, change.After))
	}
	warning := problem.New(diag.Pos{}, "an earlier run asked for %s to be created and got no answer, so it may exist without a record", l.Address).
		WithHint("look for such a " + l.Address.Type() + `; delete it, or adopt it with lifecycle = {"import_id": "..."}`)
	warning.Address, warning.Detail = l.Address.String(), strings.Join(known, "\n")
	return warning.Diagnostic()
}
