package runtime

import (
	"context"
	"errors"
	"fmt"
	"strings"
)

// refresh learns how a life's object is now, once in a run.
func (s *session) refresh(ctx context.Context, l *life, provider *boundProvider) (err error) {
	if l.object, err = s.objectOf(l); err != nil || l.refreshed || s.options.NoRefresh && l.Intent == "" {
		return err
	}
	return provider.call(ctx, func(provider Provider) error {
		now, err := provider.Read(ctx, typeIn(l.Address), l.object)
		if err != nil {
			return err
		}
		if l.refreshed, l.gone = true, now == nil; now != nil {
			l.object = now
		}
		return nil
	})
}

// refreshDeclared refreshes a resource that the script declares. If the script has given it another
// provider, which cannot see it, then it lives on under the old one and must not be forgotten.
func (r *round) refreshDeclared(ctx context.Context, d *resourceDecision) (underOldProvider bool, err error) {
	l := d.life
	if l.Provider == d.provider.key {
		return false, r.refresh(ctx, l, d.provider)
	}
	probe := *l
	probe.refreshed, probe.Intent = false, Update
	if err := r.refresh(ctx, &probe, d.provider); err != nil {
		return false, err
	} else if !probe.gone {
		l.object, l.refreshed, l.Provider = probe.object, true, d.provider.key
		return false, nil
	}
	old, err := r.recordedProvider(l)
	if err != nil {
		return false, err
	}
	return true, r.refresh(ctx, l, old)
}

// dataRead identifies a data source's reading, which is made once in a run.
type dataRead struct {
	address   string
	arguments digest
}

func (w *walk) decideData(ctx context.Context, n *resourceNode, d *resourceDecision, m *mark) (err error) {
	if !w.acting && (m.workPending || !d.arguments.IsKnown()) {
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
				r.unanswered = append(r.unanswered, r.unansweredWarning(l))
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
