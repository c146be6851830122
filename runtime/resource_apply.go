package runtime

import (
	"context"
	"errors"
	"slices"
)

// applyResource carries out a decision made with known inputs, if the approved plan covers it.
func (w *walk) applyResource(ctx context.Context, n *resourceNode, d *resourceDecision, m *mark) error {
	if !d.arguments.IsKnown() {
		return errPostponed
	}
	if err := errors.Join(checkTriggersKept(n.planned.triggers, d.triggers), w.claims.take(n, d.claims)); err != nil {
		return err
	}
	if d.action == Replace && (n.removal == nil || n.removal.spared) {
		return errPostponed // it must be planned, and approved, as a replacement
	}
	if d.action == "" && !n.Data {
		w.keepResource(n, d)
		w.report.emit(Event{Kind: Unchanged, Address: n.address, Action: n.change.Action})
		return nil
	}
	var work attempt
	var err error
	switch {
	case n.Data:
		work = w.report.start(n.address, Read)
		w.dataReads.Delete(dataRead{n.address, d.arguments.digest()})
		n.view.attributes, err = w.readData(ctx, n, d.provider, d.arguments)
	case d.action == Update:
		work = w.report.start(n.address, Update)
		err = w.update(ctx, n, d)
	default:
		work = w.report.start(n.address, n.change.Action)
		err = w.create(ctx, n, d)
	}
	if err != nil {
		m.failure = work.fail(w.locate(n, err), nil)
		return nil
	}
	w.report.end(n.address, nil)
	work.finish()
	return nil
}

// describeLife brings the parts of a record that come from the script up to date.
func (w *walk) describeLife(n *resourceNode, l *life) {
	l.Needs, l.Uses, l.PreventDestroy = n.needs, n.uses, n.Lifecycle.PreventDestroy
}

// keepResource updates the record of a resource that needs no change; d is nil if it has none.
func (w *walk) keepResource(n *resourceNode, d *resourceDecision) {
	if d == nil || d.life == nil {
		return
	}
	l := d.life
	same := l.Intent == "" && l.PreventDestroy == n.Lifecycle.PreventDestroy && slices.Equal(l.Needs, n.needs) && slices.Equal(l.Uses, n.uses)
	if d.provider != nil {
		w.recordProvider(l, d.provider)
	}
	if d.restated != nil {
		l.Triggers, same = d.restated, false
	}
	if !same || l.Provider != "" && l.object != nil {
		w.describeLife(n, l)
		l.Intent = ""
		object, _ := w.objectOf(l) // the plan has read it
		w.saveObject(l, object)
	}
	for _, name := range w.undeclaredTasks(n, l) {
		work := w.report.start(n.address+":"+name, Delete)
		w.records.forgetTask(l, name)
		work.finish()
	}
}

// undeclaredTasks returns the tasks that l has a record of and the script no longer declares.
func (r *round) undeclaredTasks(n *resourceNode, l *life) []string {
	if len(l.tasks) == 0 {
		return nil
	}
	return slices.DeleteFunc(l.taskNames(), func(name string) bool {
		return r.byAddress[n.address+":"+name] != nil || r.lateModuleAround(l.tasks[name].Module+"/"+name) != nil
	})
}

func (s *session) saveObject(l *life, object *Object) {
	l.object = object
	l.Attributes, l.Private, l.SchemaVersion = s.codec.encodeAttributes(object.Attributes), object.Private, object.SchemaVersion
	s.records.save(l)
}

// commitIntent makes l's record durable before its provider is called. A built-in resource has no
// effect to guard, and whatever reads it commits an intent of its own, which takes this record along.
func (s *session) commitIntent(ctx context.Context, l *life) error {
	if l.Provider == "" {
		return nil
	}
	s.records.putIntent(l.key(), encodeRecord(&l.resourceRecord))
	return s.records.commit(ctx)
}

// commitResult makes a provider's answer durable. If that fails, the work was done all the same, and
// the run stops with the store's error.
func (s *session) commitResult(ctx context.Context, l *life) {
	if l.Provider != "" {
		_ = s.records.commit(ctx)
	}
}

func (w *walk) newLife(n *resourceNode, d *resourceDecision) *life {
	l := w.records.begin(n.address)
	l.Triggers = w.triggerRecords(d.triggers)
	w.describeLife(n, l)
	w.recordProvider(l, d.provider)
	return l
}

func (w *walk) create(ctx context.Context, n *resourceNode, d *resourceDecision) error {
	if n.removal != nil && n.removal.inline {
		w.records.forget(n.removal.life)
	}
	return d.provider.call(ctx, func(provider Provider) error {
		l := w.newLife(n, d)
		if l.Provider != "" {
			l.Status, l.Attributes = statusCreating, w.codec.encode(d.proposal.Attributes)
		}
		if err := w.commitIntent(ctx, l); err != nil {
			w.records.forget(l)
			return err
		}
		defer w.commitResult(ctx, l)
		object, err := provider.Apply(ctx, ApplyRequest{PlanRequest: d.request, Proposal: d.proposal, Token: l.Life})
		switch {
		case object == nil && errors.Is(err, ErrNoAnswer):
			return err
		case object == nil:
			w.records.forget(l)
			return orError(err, "the provider created nothing, and gave no error")
		}
		if l.Status = statusReady; err != nil {
			l.Status = statusFailed
			err = errors.Join(err, diagnose(Pos{}, "it was created as %s all the same; the next apply replaces it", object.Attributes.Get("id")))
		}
		w.saveObject(l, object)
		n.view = resourceView{object.Attributes, d.triggers, l.Life}
		return err
	})
}

func (w *walk) update(ctx context.Context, n *resourceNode, d *resourceDecision) error {
	if d.life == nil { // imported
		d.life = w.newLife(n, d)
		object := d.prior
		if !d.proposal.Changed {
			object = &d.proposal.Object // the same, with what the arguments make secret
		}
		w.saveObject(d.life, object)
	}
	l := d.life
	defer w.commitResult(ctx, l)
	if d.proposal.Changed {
		err := d.provider.call(ctx, func(provider Provider) error {
			l.Intent = Update
			if err := w.commitIntent(ctx, l); err != nil {
				return err
			}
			object, err := provider.Apply(ctx, ApplyRequest{PlanRequest: d.request, Proposal: d.proposal, Token: l.Life})
			if object == nil {
				return orError(err, "the provider returned nothing, and gave no error")
			}
			w.saveObject(l, object)
			return err
		})
		if err != nil {
			return err
		}
	}
	w.keepResource(n, d)
	n.view = resourceView{l.object.Attributes, d.triggers, l.Life}
	return nil
}

func orError(err error, otherwise string) error {
	if err == nil {
		return errors.New(otherwise)
	}
	return err
}
