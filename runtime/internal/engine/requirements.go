package engine

import (
	"context"
	"errors"

	"github.com/starprov/starprov/runtime/internal/evaluate"
	"github.com/starprov/starprov/runtime/internal/graph"
	"github.com/starprov/starprov/runtime/internal/ledger"
	"github.com/starprov/starprov/runtime/internal/rules"
	"github.com/starprov/starprov/runtime/plan"
	"github.com/starprov/starprov/runtime/program"
	"github.com/starprov/starprov/runtime/value"
)

// requirementNode checks a condition in every walk that knows it. Neither targets nor excludes leave it out.
type requirementNode struct {
	*graph.Requirement
	nodeState
	// isMet says that the plan knew the condition.
	isMet bool
}

func (n *requirementNode) key() ledger.Key { return ledger.Key{Address: n.Address} }

func (n *requirementNode) visit(ctx context.Context, w *walk, m *mark) error {
	if w.mode == acting && n.isMet {
		return nil
	}
	values := w.values
	if m.leftOut {
		values = w.valuesWithLeftOut()
	}
	isKnown, err := rules.Check(ctx, values, n.Spec)
	if n.Spec.OnlyWarns && (isKnown || err == nil) {
		n.isMet = isKnown
		if err != nil {
			w.session.report.Warn(err)
		}
		return nil
	}
	switch {
	case w.mode != acting:
		n.isMet = isKnown
	case err != nil && w.session.halted(ctx) == nil:
		m.failure = w.session.report.Start(n.Address, plan.Read).Fail(locate(n, err), nil)
		return nil
	case err == nil && !isKnown && !m.leftOut:
		return errPostponed
	}
	if err == nil && !isKnown && m.leftOut && w.mode == planning && !w.session.hasActed {
		w.session.warn(n.At(), "this requirement reads what is left out, and is checked only if that becomes known", "an apply that leaves nothing out checks it")
	}
	return err
}

// valuesWithLeftOut returns an evaluator that takes what flags leave out as state has it.
func (w *walk) valuesWithLeftOut() *evaluate.Evaluator {
	evaluator := w.session.newEvaluator(leftOutFacts{walkFacts{w}})
	evaluator.FileReads = &w.session.fileReads
	return evaluator
}

type leftOutFacts struct{ chosen walkFacts }

func (f leftOutFacts) View(ctx context.Context, r *program.Resource) evaluate.View {
	round := f.chosen.walk.round
	if round.resource(r).isChosen() {
		return f.chosen.View(ctx, r)
	}
	return round.stateReader.View(ctx, r)
}

func (f leftOutFacts) Results(t *program.Task) evaluate.Results {
	round := f.chosen.walk.round
	if round.task(t).isChosen() {
		return f.chosen.Results(t)
	}
	results := round.stateReader.Results(t)
	if round.task(t).unkeptResult(results) != "" {
		return nil
	}
	return results
}

func (f leftOutFacts) MayRead(ctx context.Context, x *program.Expr, inputs []value.Value) (bool, error) {
	return f.chosen.MayRead(ctx, x, inputs)
}

// checkBeforeDestroy checks the requirements that read nothing which the script manages, such as one on the
// account. The others speak of what is to go, and must not keep that from being destroyed.
func checkBeforeDestroy(ctx context.Context, r *round) error {
	managed := rules.NewManagedReads(r.session.expansions)
	var errs []error
	for _, n := range r.graph.Requirements {
		if n.Spec.OnlyWarns || managed.In(n.Spec.Condition) {
			continue
		}
		isKnown, err := rules.Check(ctx, r.stateReader.values, n.Spec)
		if err == nil && !isKnown {
			err = rules.Unreadable(n.Spec)
		}
		errs = append(errs, locate(r.nodes[n.Vertex], err))
	}
	return errors.Join(errs...)
}
