package engine

import (
	"context"
	"errors"
	"slices"

	"github.com/starprov/starprov/runtime/diag"
	"github.com/starprov/starprov/runtime/event"
	"github.com/starprov/starprov/runtime/internal/problem"
	"github.com/starprov/starprov/runtime/internal/record"
	"github.com/starprov/starprov/runtime/plan"
	"github.com/starprov/starprov/runtime/provider"
	"github.com/starprov/starprov/runtime/value"
)

// applyResource carries out a decision made with known inputs, if the approved plan covers it.
func (w *walk) applyResource(ctx context.Context, n *resourceNode, d *resourceDecision, m *mark) error {
	if !d.arguments.IsKnown() {
		return errPostponed
	}
	if err := errors.Join(checkTriggersKept(n.planned.triggers, d.triggers), w.claims.take(n, d.claims)); err != nil {
		return err
	}
	if d.action == plan.Replace && (n.removal == nil || n.removal.spared) {
		return errPostponed // it must be planned, and approved, as a replacement
	}
	if d.action == "" && !n.Data {
		w.keepResource(n, d)
		w.report.emit(event.Event{Kind: event.Unchanged, Address: n.address.String(), Action: n.change.Action})
		return nil
	}
	var work attempt
	var err error
	switch {
	case n.Data:
		work = w.report.start(n.address, plan.Read)
		w.dataReads.Delete(dataRead{n.address, value.DigestOf(d.arguments)})
		n.view.attributes, err = w.readData(ctx, n, d.provider, d.arguments)
	case d.action == plan.Update:
		work = w.report.start(n.address, plan.Update)
		err = w.update(ctx, n, d)
	default:
		work = w.report.start(n.address, n.change.Action)
		err = w.create(ctx, n, d)
	}
	if err != nil {
		m.failure = work.fail(w.locate(n, err), nil)
		return nil
	}
	w.report.end(n.address.String(), nil)
	work.finish()
	return nil
}

// describeLife brings the parts of a record that come from the script up to date.
func (w *walk) describeLife(n *resourceNode, l *record.Life) {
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
	if !same || l.Provider != "" && l.Object != nil {
		w.describeLife(n, l)
		l.Intent = ""
		object, _ := w.objectOf(l) // the plan has read it
		w.saveObject(l, object)
	}
	for _, name := range w.undeclaredTasks(n, l) {
		work := w.report.start(n.address.Task(name), plan.Delete)
		w.records.ForgetTask(l, name)
		work.finish()
	}
}

// undeclaredTasks returns the tasks that l has a record of and the script no longer declares.
func (r *round) undeclaredTasks(n *resourceNode, l *record.Life) []string {
	if len(l.Tasks) == 0 {
		return nil
	}
	return slices.DeleteFunc(l.TaskNames(), func(name string) bool {
		return r.byAddress[n.address.Task(name)] != nil || r.lateModuleAround(l.Tasks[name].Module.Child(name)) != nil
	})
}

func (s *session) saveObject(l *record.Life, object *provider.Object) {
	l.Object = object
	l.Attributes, l.Private, l.SchemaVersion = s.codec.EncodeAttributes(object.Attributes), object.Private, object.SchemaVersion
	s.records.Save(l)
}

// commitIntent makes l's record durable before its provider is called. A built-in resource has no
// effect to guard, and whatever reads it commits an intent of its own, which takes this record along.
func (s *session) commitIntent(ctx context.Context, l *record.Life) error {
	if l.Provider == "" {
		return nil
	}
	s.records.PutIntent(l.Key(), record.Encode(&l.Resource))
	return s.records.Commit(ctx)
}

// commitResult makes a provider's answer durable. If that fails, the work was done all the same, and
// the run stops with the store's error.
func (s *session) commitResult(ctx context.Context, l *record.Life) {
	if l.Provider != "" {
		_ = s.records.Commit(ctx)
	}
}

func (w *walk) newLife(n *resourceNode, d *resourceDecision) *record.Life {
	l := w.records.Begin(n.address)
	l.Triggers = w.triggerRecords(d.triggers)
	w.describeLife(n, l)
	w.recordProvider(l, d.provider)
	return l
}

func (w *walk) create(ctx context.Context, n *resourceNode, d *resourceDecision) error {
	if n.removal != nil && n.removal.inline {
		w.records.Forget(n.removal.life)
	}
	return d.provider.Call(ctx, func(p provider.Provider) error {
		l := w.newLife(n, d)
		if l.Provider != "" {
			l.Status, l.Attributes = record.StatusCreating, w.codec.Encode(d.proposal.Attributes)
		}
		if err := w.commitIntent(ctx, l); err != nil {
			w.records.Forget(l)
			return err
		}
		defer w.commitResult(ctx, l)
		object, err := p.Apply(ctx, provider.ApplyRequest{PlanRequest: d.request, Proposal: d.proposal, Token: l.Life})
		switch {
		case object == nil && errors.Is(err, provider.ErrNoAnswer):
			return err
		case object == nil:
			w.records.Forget(l)
			return orError(err, "the provider created nothing, and gave no error")
		}
		if l.Status = record.StatusReady; err != nil {
			l.Status = record.StatusFailed
			err = errors.Join(err, problem.New(diag.Pos{}, "it was created as %s all the same; the next apply replaces it", object.Attributes.Get("id")))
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
		err := d.provider.Call(ctx, func(p provider.Provider) error {
			l.Intent = plan.Update
			if err := w.commitIntent(ctx, l); err != nil {
				return err
			}
			object, err := p.Apply(ctx, provider.ApplyRequest{PlanRequest: d.request, Proposal: d.proposal, Token: l.Life})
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
	n.view = resourceView{l.Object.Attributes, d.triggers, l.Life}
	return nil
}

func orError(err error, otherwise string) error {
	if err == nil {
		return errors.New(otherwise)
	}
	return err
}
