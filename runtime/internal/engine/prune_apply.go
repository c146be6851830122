package engine

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/starprov/starprov/runtime/diag"
	"github.com/starprov/starprov/runtime/event"
	"github.com/starprov/starprov/runtime/internal/connect"
	"github.com/starprov/starprov/runtime/internal/graph"
	"github.com/starprov/starprov/runtime/internal/ledger"
	"github.com/starprov/starprov/runtime/internal/owned"
	"github.com/starprov/starprov/runtime/internal/problem"
	"github.com/starprov/starprov/runtime/internal/steps"
	"github.com/starprov/starprov/runtime/plan"
	"github.com/starprov/starprov/runtime/program"
)

func ledgerEntryOf(n *pruneNode) ledger.Entry {
	entry := ledger.Entry{Key: n.key(), Action: n.change.Action, RecordedIn: n.module, Change: n.change}
	for _, v := range n.goes {
		entry.Steps = append(entry.Steps, approvalOf(v))
	}
	return entry
}

func (n *pruneNode) holder() string { return n.Address.String() + " " + pruneWork }

// routeTo returns the way to a holding's machine as the script has it now, or else as it is recorded.
func (n *pruneNode) routeTo(r *round, h *owned.Holding) *connect.Endpoint {
	if route := r.ownership.book.PresentRoute(h); route != nil {
		return route
	}
	return cmp.Or(n.ownRoutes[h], h.Route)
}

// ownRouteTo returns the connection that the script gives a holding's machine, if that was how its task got there.
func ownRouteTo(ctx context.Context, r *round, h *owned.Holding) *connect.Endpoint {
	l := r.session.records.Find(h.Machine.Life)
	if l == nil || r.declared(l.Address) == nil || r.declared(l.Address).Spec.Connection == nil {
		return nil
	}
	machine := r.declared(l.Address).Spec
	route, err := r.stateReader.values.Resolve(ctx, machine.Connection, machine)
	if err != nil || !route.Endpoint.Known() {
		return nil
	}
	r.follow(ctx, route.Endpoint)
	if r.locate(ctx, route.Endpoint).Life != l.Life {
		return nil
	}
	return route.Endpoint
}

func (n *pruneNode) findRoutes(ctx context.Context, r *round) {
	n.ownRoutes = map[*owned.Holding]*connect.Endpoint{}
	for _, h := range n.holdings {
		n.ownRoutes[h] = ownRouteTo(ctx, r, h)
	}
}

// mayHaveMoved reports whether the round has changed a holding's machine, and no step there says where it is now.
func mayHaveMoved(r *round, h *owned.Holding) bool {
	l := r.session.records.Find(h.Machine.Life)
	if l == nil || r.declared(l.Address) == nil {
		return false
	}
	return r.declared(l.Address).change != nil && r.ownership.book.PresentRoute(h) == nil
}

// visit judges the things again, now that the tasks before it have run, and removes those that the plan showed.
func (n *pruneNode) visit(ctx context.Context, w *walk, m *mark) error {
	s, book := w.session, w.round.ownership.book
	if err := w.permit(n, n.change.Action); err != nil {
		return err
	}
	if slices.ContainsFunc(n.holdings, func(h *owned.Holding) bool { return mayHaveMoved(w.round, h) }) {
		return errPostponed // the next round finds the way from state
	}
	defer s.pool.Release(n.holder())
	if err := n.survey(ctx, w.round); err != nil {
		return err
	}
	verdicts, unshown := n.judge(w.round)
	for _, v := range unshown {
		warnOfUnshown(s, v)
	}
	for _, v := range n.stays {
		if v.Heir == nil {
			book.Forget(v.Holding, v.Verdict)
		}
	}
	if len(verdicts) == 0 && n.will(plan.Prune) {
		s.report.Needless(n.Address, plan.Prune)
		w.end(n, nil)
		return nil
	}
	work := s.report.Start(n.Address, n.change.Action)
	for _, h := range n.holdings {
		if n.releases {
			book.Release(h)
		}
	}
	run := &pruneRun{node: n, round: w.round}
	if err := run.removeAll(ctx, verdicts); err != nil {
		d := *diag.Diagnostics(err)[0]
		d.Summary = "pruning: " + d.Summary
		d.Notes = append(d.Notes, diag.Note{Text: "to go on, and leave all that the task made: starprov state rm " + n.Address.String()})
		m.failure = work.Fail(locate(n, &d), run.lastLines)
		return nil
	}
	w.end(n, nil)
	work.Finish()
	return nil
}

// judge returns those of the round's things that nothing has declared since it was planned. unshown has
// the ones that only a later round came to, and that no approved plan has.
func (n *pruneNode) judge(r *round) (verdicts, unshown []*owned.Verdict) {
	entry, _ := r.session.ledger.Approved(n.key())
	approved, planned := map[string]bool{}, map[string]bool{}
	for _, id := range entry.Steps {
		approved[id] = true
	}
	for _, v := range n.goes {
		planned[approvalOf(v)] = true
	}
	for _, h := range n.holdings {
		if r.ownership.book.InDoubt(h) {
			continue
		}
		for _, v := range r.ownership.book.Judge(h) {
			switch id := approvalOf(v); {
			case !planned[id] || v.Heir != nil || v.Thing.Made == 0 || v.Presumed:
			case approved[id]:
				verdicts = append(verdicts, v)
			case len(v.Doubts) == 0:
				unshown = append(unshown, v)
			}
		}
	}
	return verdicts, unshown
}

// survey asks the steps that have not said what they declare, and may declare one of the things.
func (n *pruneNode) survey(ctx context.Context, r *round) error {
	s, asked := r.session, map[*owned.Source]bool{}
	verdicts, _ := n.judge(r)
	for _, v := range verdicts {
		for _, source := range v.Doubts {
			if asked[source] {
				continue
			}
			asked[source] = true
			st := r.ownership.book.StepOf(source)
			if !st.Known() || st.Digest == "" {
				s.ledger.Explain(ledger.Key{Address: n.Address}, "it is not known yet whether "+source.Task.Address.String()+" declares it")
				return errPostponed
			}
			st.Keeper = r.ownership.book.Keeper(source.Task)
			host := s.pool.Lease(st.Endpoint, n.holder(), r.machinesToStart(ctx, []*steps.Step{st}), func(reason string) {
				s.report.Emit(event.Event{Kind: event.Waiting, Address: n.Address.String(), Action: plan.Prune, Text: reason})
			})
			if err := steps.Survey(ctx, st, host); err != nil {
				return cannotTell(s, v, source, st, err)
			}
		}
	}
	verdicts, _ = n.judge(r)
	for _, v := range verdicts {
		if len(v.Doubts) > 0 {
			return cannotTell(s, v, v.Doubts[0], r.ownership.book.StepOf(v.Doubts[0]), program.ErrUnforeseen)
		}
	}
	return nil
}

func cannotTell(s *session, v *owned.Verdict, source *owned.Source, st *steps.Step, cause error) error {
	task := source.Task.Address.String()
	refusal := problem.New(st.Pos, "%s is not removed, since it cannot be told whether %s (%s) declares it", shownKey(s, v), task, st.Heading(s.secrets))
	if errors.Is(cause, program.ErrUnforeseen) {
		return refusal.WithHint("that step must run to say so: starprov apply --replace " + task)
	}
	d := diag.Diagnostics(cause)[0]
	return refusal.WithNote(d.Pos, d.Summary).WithHint(d.Hint)
}

// settleOwnership brings what tasks own up to date, once a round has acted.
func settleOwnership(w *walk) {
	r, s, o := w.round, w.session, w.round.ownership
	if o == nil {
		return
	}
	var open []*owned.Holding
	for _, h := range o.book.Holdings() {
		task, _ := r.find(h.Task).(*taskNode)
		isUnfinished := task != nil && task.isChosen() && (w.marks[task.Vertex].failure != nil || w.marks[task.Vertex].postponed)
		if !isUnfinished {
			open = append(open, h)
		}
	}
	for _, v := range o.book.Settle(open) {
		if o.judged[v.Holding] && len(v.Doubts) == 0 && !o.noticed[approvalOf(v)] {
			warnOfUnshown(s, v)
		}
	}
	for _, h := range o.book.ForgetUnreachable() {
		resource, _, _ := h.Task.CutTask()
		if l := o.lives[h.Machine.Life]; l != nil && l.Provider == "" && r.declared(l.Address) == nil && !s.options.Destroy {
			s.report.Warn(&diag.Diagnostic{Address: resource.String(), Summary: fmt.Sprintf("what %s made on %s stays, since that is forgotten", h.Task, l.Address)})
		}
	}
}

func warnOfUnshown(s *session, v *owned.Verdict) {
	s.warn(&graph.Place{Address: v.Holding.Task}, shownKey(s, v)+" has turned out not to be declared any more", "the next plan shows its removal")
}
