package engine

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/starprov/starprov/runtime/diag"
	"github.com/starprov/starprov/runtime/internal/connect"
	"github.com/starprov/starprov/runtime/internal/graph"
	"github.com/starprov/starprov/runtime/internal/ledger"
	"github.com/starprov/starprov/runtime/internal/lives"
	"github.com/starprov/starprov/runtime/internal/record"
	"github.com/starprov/starprov/runtime/internal/removal"
	"github.com/starprov/starprov/runtime/internal/taskrun"
	"github.com/starprov/starprov/runtime/internal/trigger"
	"github.com/starprov/starprov/runtime/plan"
	"github.com/starprov/starprov/runtime/provider"
)

// confirmNode decides a replacement again once its inputs are known, before anything is done to the old life.
type confirmNode struct {
	graph.Place
	nodeState
	ending *ending
}

func (*confirmNode) key() ledger.Key { return ledger.Key{} }

func (n *confirmNode) visit(ctx context.Context, w *walk, m *mark) error {
	if !n.ending.order.Confirmed {
		return nil
	}
	successor := n.ending.successor
	n.change = successor.change // for a failure's report
	d, err := decideResource(ctx, w, successor, m)
	if err != nil {
		return locate(successor, err)
	}
	if d.action != plan.Replace && d.action != plan.Create || d.uncertain {
		return errPostponed // and so is all that was to make way for it
	}
	if err := trigger.CheckKept(successor.planned.triggers, d.triggers); err != nil {
		return err
	}
	return successor.judgeAgain(ctx, w.session, d)
}

// destroyStepsNode is the destroy steps of one task of a life that ends.
type destroyStepsNode struct {
	graph.Place
	nodeState
	ending *ending
	// index is the task's place in the ending's.
	index int
}

func (*destroyStepsNode) key() ledger.Key { return ledger.Key{} }

func (n *destroyStepsNode) visit(ctx context.Context, w *walk, m *mark) error {
	s, e := w.session, n.ending
	if e.isSpared(s) {
		return nil
	}
	if err := e.begin(w); err != nil {
		return err
	}
	if n.index == len(e.tasks)-1 {
		defer s.pool.Release(e.life.Key())
	}
	lastLines, err := n.run(ctx, w.round)
	if err != nil {
		s.pool.Release(e.life.Key())
		m.failure = e.work.Fail(locate(n, err), lastLines)
	}
	return nil
}

// run runs the steps one at a time, and takes each out of state as it succeeds, so that none runs twice.
func (n *destroyStepsNode) run(ctx context.Context, r *round) (lastLines []string, err error) {
	s, e := r.session, n.ending
	l, own := e.life, e.tasks[n.index]
	before, after := countSteps(e.tasks[:n.index]), countSteps(e.tasks[n.index:])
	for i, st := range own.Steps {
		// Once its undoing has begun, a task no longer counts as done.
		intent := *l.Tasks[own.Name]
		intent.Status = record.TaskStarted
		if i > 0 {
			intent.Destroy = intent.Destroy[1:]
		}
		s.records.SaveTaskIntent(l, own.Name, &intent)
		if err := s.records.Commit(ctx); err != nil {
			return nil, fmt.Errorf("not started: %w", err)
		}
		task := taskrun.Task{Address: e.Address, Action: e.action(), Steps: own.Steps[i : i+1], Before: before + i, After: after - i - 1, Holder: l.Key()}
		if s.machineIsGone(st.Endpoint) || e.skips[st] {
			summary := fmt.Sprintf("a destroy step of %s (%s) is skipped, because its machine is gone", e.Address.Task(own.Name), st.Heading(s.secrets))
			task.Skip = map[int]*diag.Diagnostic{0: {Pos: e.Pos, Address: e.Address.String(), Summary: summary}}
		}
		n.wrote = max(n.wrote, st.Rank())
		result, err := r.runSteps(ctx, task)
		if r.showsReinstall(err) {
			s.warn(e.At(), fmt.Sprintf("a destroy step of %s (%s) is skipped, because its machine has a new host key, as after a reinstall", e.Address.Task(own.Name), st.Heading(s.secrets)), "")
		} else if err != nil {
			d := diag.Diagnostics(err)[0]
			d.Summary = "destroy " + d.Summary
			d.Notes = append(d.Notes, diag.Note{Text: "to go on without these destroy steps: starprov state rm " + e.Address.Task(own.Name).String()})
			return result.LastLines, d
		}
	}
	s.records.ForgetTask(l, own.Name)
	_ = s.records.Commit(ctx) // if this fails, nothing more starts
	return nil, nil
}

func countSteps(tasks []lives.DestroyTask) (count int) {
	for _, task := range tasks {
		count += len(task.Steps)
	}
	return count
}

func (s *session) machineIsGone(e *connect.Endpoint) bool {
	return e != nil && slices.ContainsFunc(e.Machines, func(id string) bool {
		machine := s.records.Find(id)
		return machine == nil || machine.Gone
	})
}

func (e *ending) action() plan.Action {
	if e.will(plan.Forget) || e.life.Gone {
		return plan.Forget
	}
	return plan.Delete
}

// isSpared reports whether a create-first replacement has turned out needless.
func (e *ending) isSpared(s *session) bool {
	return e.fate == removal.DeletedLast && s.records.Current(e.Address) == e.life
}

// destroyedMembers returns the rolled tasks of a life that destroy ends. If that is cut off, it is down.
func (e *ending) destroyedMembers(r *round) []*taskNode {
	n := r.declared(e.Address)
	if n == nil || !r.session.options.Destroy {
		return nil
	}
	return n.members
}

// begin reports the start of the ending, unless it has started.
func (e *ending) begin(w *walk) error {
	if e.work != nil {
		return nil
	}
	// The resource's own entry covers the steps of a life that is gone already.
	if e.successor == nil || !e.life.Gone {
		if err := w.permit(e, e.action()); err != nil {
			return err
		}
	}
	if e.fate == removal.DeletedFirst {
		e.successor.goDown(w.session)
	}
	if len(e.tasks) > 0 {
		openTurns(w.session, e.destroyedMembers(w.round))
	}
	e.work = new(w.session.report.Start(e.Address, e.action()))
	return nil
}

// visit deletes the life.
func (e *ending) visit(ctx context.Context, w *walk, m *mark) error {
	s, l := w.session, e.life
	if e.isSpared(s) {
		s.ledger.Drop(e.key())
		return nil
	}
	if err := e.begin(w); err != nil {
		return err
	}
	var err error
	if !l.Gone && !e.isForgotten {
		err = e.deleteObject(ctx, s)
	}
	for _, h := range e.holdings {
		w.round.ownership.book.Release(h)
	}
	if err == nil {
		s.records.Forget(l)
		for _, task := range e.destroyedMembers(w.round) {
			s.records.CloseTurn(task.Address)
		}
	}
	s.lives.CommitResult(ctx, l)
	if err != nil {
		m.failure = e.work.Fail(locate(e, err), nil)
		return nil
	}
	approved, _ := s.ledger.Approved(e.key())
	w.end(e, nil)
	if e.fate != removal.DeletedFirst && approved.Change != nil && approved.Change.Action == plan.Replace {
		e.work.FinishUncounted() // its successor has reported the replacement
	} else {
		e.work.Finish()
	}
	return nil
}

func (e *ending) deleteObject(ctx context.Context, s *session) error {
	l := e.life
	return e.provider.Call(ctx, func(p provider.Provider) error {
		l.Intent = plan.Delete
		if err := s.lives.CommitIntent(ctx, l); err != nil {
			return err
		}
		left, err := p.Apply(ctx, provider.ApplyRequest{PlanRequest: provider.PlanRequest{Type: l.Address.Type(), Prior: l.Object}, Token: l.Life})
		if left != nil {
			s.lives.SaveObject(l, left)
			return cmp.Or(err, errors.New("the provider says that it still exists"))
		}
		return err
	})
}
