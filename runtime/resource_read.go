package runtime

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"strings"
	"time"
)

// secondLookLimit bounds a question to a configuration that may lead nowhere any more.
const secondLookLimit = time.Minute

// refresh learns how a life's object is now, once in a run, and returns the provider that has it.
// That is not the given one if the script has pointed it elsewhere, such as another region: the
// object then lives on where it was, and must not be forgotten.
func (r *round) refresh(ctx context.Context, l *life, provider *boundProvider) (_ *boundProvider, err error) {
	trusted := r.options.NoRefresh && l.Intent == "" && l.Provider == provider.key
	if l.object, err = r.objectOf(l); err != nil || l.refreshed || trusted {
		return cmp.Or(l.home, provider), err
	}
	now, err := provider.read(ctx, l)
	if err == nil && now == nil && l.Config != "" {
		now, l.home, err = r.secondLook(ctx, l, provider)
	}
	if err != nil {
		return nil, err
	}
	if l.refreshed, l.gone = true, now == nil; now != nil {
		l.object = now
	}
	return cmp.Or(l.home, provider), nil
}

func (b *boundProvider) read(ctx context.Context, l *life) (now *Object, err error) {
	err = b.call(ctx, func(provider Provider) error {
		now, err = provider.Read(ctx, typeIn(l.Address), l.object)
		return err
	})
	return now, err
}

// secondLook looks for a life under its recorded configuration, if that is not the one that missed it.
func (r *round) secondLook(ctx context.Context, l *life, missedBy *boundProvider) (*Object, *boundProvider, error) {
	old, err := r.recordedProvider(l)
	if err == nil && old == missedBy {
		return nil, nil, nil
	}
	var now *Object
	if err == nil {
		limited, cancel := context.WithTimeout(ctx, secondLookLimit)
		defer cancel()
		now, err = old.read(limited, l)
	}
	switch {
	case now != nil:
		return now, old, nil
	case err != nil && ctx.Err() == nil:
		r.report.warn(&Diagnostic{
			Address: l.Address, Detail: Diagnostics(err)[0].Summary, Hint: "if it still exists there, restore that configuration before you apply",
			Summary: l.Address + " is taken to be gone: its provider cannot find it, and could not look with its earlier configuration",
		})
	}
	return nil, nil, ctx.Err()
}

// dataRead identifies a data source's reading, which is made once in a run.
type dataRead struct {
	address   string
	arguments digest
}

func (w *walk) decideData(ctx context.Context, n *resourceNode, d *resourceDecision, m *mark) (err error) {
	if !w.acting && (m.pending >= workPending || !d.arguments.IsKnown()) {
		d.action, d.reason = Read, "it waits for work that is still to be done"
	} else if !w.acting {
		n.view.attributes, err = w.readData(ctx, n, d.provider, d.arguments)
	}
	return err
}

func (s *session) readData(ctx context.Context, n *resourceNode, bound *boundProvider, arguments Value) (Value, error) {
	key := dataRead{n.address, arguments.digest()}
	if known, ok := s.dataReads.Load(key); ok {
		return known.(Value), nil
	}
	var attributes Value
	err := bound.call(ctx, func(provider Provider) (err error) {
		reader, ok := provider.(DataProvider)
		if !ok {
			return diagnose(n.pos, "provider %s has no data sources", bound.declaration.Source)
		}
		attributes, err = reader.ReadData(ctx, n.Type, arguments)
		return err
	})
	if err != nil {
		return Unknown(), err
	}
	s.dataReads.Store(key, attributes)
	return attributes, nil
}

// recoverUnanswered deals with the creations that an earlier run began and never saw the end of. A
// provider that can find the object gives it back; of the others, the user is told what to look for.
func (r *round) recoverUnanswered(ctx context.Context) error {
	var errs []error
	for _, l := range r.records.filter(func(l *life) bool { return l.Status == statusCreating && !l.refreshed }) {
		var found *Object
		searched := false
		bound, err := r.providerOf(ctx, l)
		if err == nil {
			provider, _ := bound.unconfigured(ctx)
			if _, searched = provider.(Recoverer); searched {
				err = bound.call(ctx, func(provider Provider) (err error) {
					found, err = provider.(Recoverer).Recover(ctx, typeIn(l.Address), l.Life)
					return err
				})
			}
		}
		switch {
		case searched && err != nil:
			errs = append(errs, locate(err, l.Address, Pos{}, nil))
		case found != nil:
			l.Status, l.refreshed = statusReady, true
			r.saveObject(l, found)
		default:
			if r.records.forget(l); !searched {
				r.report.warn(r.unansweredWarning(l))
			}
		}
	}
	return errors.Join(errs...)
}

func (s *session) unansweredWarning(l *life) *Diagnostic {
	var known []string
	for _, change := range diffValues(Value{}, s.codec.show(l.Attributes)) {
		known = append(known, fmt.Sprintf("%s = %s", change.Path, change.After))
	}
	warning := diagnose(Pos{}, "an earlier run asked for %s to be created and got no answer, so it may exist without a record", l.Address).
		hint("look for such a " + typeIn(l.Address) + `; delete it, or adopt it with lifecycle = {"import_id": "..."}`)
	warning.Address, warning.Detail = l.Address, strings.Join(known, "\n")
	return warning
}
