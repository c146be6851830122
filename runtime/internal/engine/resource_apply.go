package engine

import (
	"cmp"
	"context"
	"errors"
	"slices"

	"github.com/starprov/starprov/runtime/diag"
	"github.com/starprov/starprov/runtime/internal/address"
	"github.com/starprov/starprov/runtime/internal/evaluate"
	"github.com/starprov/starprov/runtime/internal/localfs"
	"github.com/starprov/starprov/runtime/internal/problem"
	"github.com/starprov/starprov/runtime/internal/record"
	"github.com/starprov/starprov/runtime/internal/removal"
	"github.com/starprov/starprov/runtime/internal/trigger"
	"github.com/starprov/starprov/runtime/plan"
	"github.com/starprov/starprov/runtime/provider"
)

// apply carries out a decision made with known inputs, if the approved plan covers it.
func (n *resourceNode) apply(ctx context.Context, w *walk, d *resourceDecision, m *mark) error {
	s := w.session
	if !d.arguments.IsKnown() || !trigger.AllKnown(d.triggers) {
		return errPostponed
	}
	if err := errors.Join(trigger.CheckKept(n.planned.triggers, d.triggers), w.round.claims.take(n, d.claims)); err != nil {
		return err
	}
	if d.action == "" {
		n.keep(s, d)
		n.forgetDropped(w)
		s.report.Needless(n.Address, n.change.Action)
		w.end(n, nil)
		return nil
	}
	if d.action == plan.Replace && (n.ending == nil || n.ending.undecidedBy != nil) {
		return errPostponed // the next round orders it among the others, now that it is certain
	}
	if err := w.permit(n, d.action); err != nil {
		return err
	}
	if err := n.judgeAgain(ctx, s, d); err != nil {
		return err
	}
	work := s.report.Start(n.Address, n.reportedAction(w, d))
	if err := n.carryOut(ctx, s, d); err != nil {
		m.failure = work.Fail(locate(n, err), nil)
		return nil
	}
	if d.action == plan.Update {
		n.forgetDropped(w)
	}
	w.end(n, nil)
	work.Finish()
	return nil
}

// reportedAction calls the creation that completes a replacement what the plan called it.
func (n *resourceNode) reportedAction(w *walk, d *resourceDecision) plan.Action {
	approved := n.change.Action
	if w.round.isFollowUp {
		entry, _ := w.session.ledger.Approved(n.key())
		approved = entry.Action
	}
	if d.action == plan.Create && approved == plan.Replace {
		return plan.Replace
	}
	return d.action
}

func (n *resourceNode) carryOut(ctx context.Context, s *session, d *resourceDecision) (err error) {
	if d.schema.WritesFiles {
		n.wrote = localfs.LocalWork
		defer s.files.Touched()
		defer s.guard.Working(n.wrote, "")()
	}
	switch d.action {
	case plan.Read:
		n.view.Attributes, err = s.readAnew(ctx, n.Spec, d)
		return err
	case plan.Update:
		return n.update(ctx, s, d)
	}
	return n.create(ctx, s, d)
}

// recordedUses returns what l's record is to say that its tasks wait for. Until they have all been
// applied, their recorded destroy steps may still need what they waited for before.
func (n *resourceNode) recordedUses(l *record.Life) []address.Address {
	isBehind := func(task *taskNode) bool {
		return task.change != nil || task.postponed || task.heldBack || !task.isChosen()
	}
	if l.HasDestroySteps() && slices.ContainsFunc(n.tasks, isBehind) {
		return address.SortedSet(slices.Concat(l.Uses, n.uses))
	}
	return n.uses
}

// describeLife brings the parts of a record that come from the script up to date, and reports whether they were not.
func (n *resourceNode) describeLife(l *record.Life) (changed bool) {
	preventDestroy := n.Spec.Lifecycle.PreventDestroy
	uses := n.recordedUses(l)
	changed = l.Intent != "" || l.LeftOver != "" || l.PreventDestroy != preventDestroy || !slices.Equal(l.Needs, n.needs) || !slices.Equal(l.Uses, uses)
	l.Needs, l.Uses = n.needs, uses
	l.PreventDestroy = preventDestroy
	l.Intent, l.LeftOver = "", ""
	return changed
}

// keep updates the record of a resource that needs no change.
func (n *resourceNode) keep(s *session, d *resourceDecision) {
	if d == nil || d.life == nil {
		return
	}
	l := d.life
	changed := n.describeLife(l)
	s.keeping.Lock()
	if d.provider != nil {
		s.lives.RecordProvider(l, d.provider)
	}
	if d.restated != nil {
		l.Triggers, l.Addresses = d.restated, d.addresses
		changed = true
	}
	s.keeping.Unlock()
	if changed || l.Provider != "" && l.Object != nil {
		object, _ := s.lives.Object(l) // the plan has read it
		s.lives.SaveObject(l, object)
	}
}

// noteTasksApplied drops from the record what only the tasks' earlier versions waited for.
func (n *resourceNode) noteTasksApplied(s *session) {
	if l := s.records.Find(n.view.Life); l != nil && !slices.Equal(l.Uses, n.uses) {
		l.Uses = n.uses
		s.records.Save(l)
	}
}

func (n *resourceNode) newLife(s *session, d *resourceDecision) *record.Life {
	l := s.records.Begin(n.Address)
	l.Triggers = s.lives.Triggers.Records(d.triggers...)
	l.SetKeyed(address.Address(n.Spec.Keyed))
	n.describeLife(l)
	s.lives.RecordProvider(l, d.provider)
	return l
}

func (n *resourceNode) create(ctx context.Context, s *session, d *resourceDecision) error {
	if n.ending != nil {
		n.goDown(s)
		if n.ending.fate == removal.Overwritten {
			s.records.Forget(n.ending.life)
		}
	}
	return d.provider.Call(ctx, func(p provider.Provider) error {
		l := n.newLife(s, d)
		if l.Provider != "" {
			l.Status = record.StatusCreating
			l.Attributes = s.lives.Codec.Encode(d.proposal.Attributes)
		}
		if err := s.lives.CommitIntent(ctx, l); err != nil {
			s.records.Forget(l)
			return err
		}
		defer s.lives.CommitResult(ctx, l)
		object, err := p.Apply(ctx, provider.ApplyRequest{PlanRequest: d.request, Proposal: d.proposal, Token: l.Life})
		switch {
		case object == nil && errors.Is(err, provider.ErrNoAnswer):
			return err
		case object == nil:
			s.records.Forget(l)
			return cmp.Or(err, errors.New("the provider created nothing, and gave no error"))
		}
		l.Status = record.StatusReady
		if err != nil {
			l.Status = record.StatusFailed
			err = errors.Join(err, problem.New(diag.Pos{}, "it was created as %s all the same; the next apply replaces it", object.Attributes.Get("id")))
		}
		s.lives.SaveObject(l, object)
		n.view = evaluate.View{Attributes: object.Attributes, Triggers: d.triggers, Life: l.Life}
		return err
	})
}

func (n *resourceNode) update(ctx context.Context, s *session, d *resourceDecision) error {
	if d.life == nil { // imported
		d.life = n.newLife(s, d)
		d.life.Adopted = slices.ContainsFunc(n.tasks, (*taskNode).standsForProvisioners)
		object := d.prior
		if !d.proposal.Changed {
			object = &d.proposal.Object // the same, with what the arguments make secret
		}
		s.lives.SaveObject(d.life, object)
	}
	l := d.life
	defer s.lives.CommitResult(ctx, l)
	if d.proposal.Changed {
		err := d.provider.Call(ctx, func(p provider.Provider) error {
			l.Intent = plan.Update
			if err := s.lives.CommitIntent(ctx, l); err != nil {
				return err
			}
			object, err := p.Apply(ctx, provider.ApplyRequest{PlanRequest: d.request, Proposal: d.proposal, Token: l.Life})
			if object == nil {
				return cmp.Or(err, errors.New("the provider returned nothing, and gave no error"))
			}
			s.lives.SaveObject(l, object)
			return err
		})
		if err != nil {
			return err
		}
	}
	n.keep(s, d)
	n.view = evaluate.View{Attributes: l.Object.Attributes, Triggers: d.triggers, Life: l.Life, Addresses: d.view.Addresses}
	return nil
}
