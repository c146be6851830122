package engine

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"slices"
	"sync"

	"github.com/starprov/starprov/runtime/diag"
	"github.com/starprov/starprov/runtime/internal/problem"
	"github.com/starprov/starprov/runtime/internal/values"
	"github.com/starprov/starprov/runtime/program"
	"github.com/starprov/starprov/runtime/value"
)

// facts is where an evaluator learns what Exprs read.
type facts interface {
	viewOf(ctx context.Context, n *resourceNode) resourceView
	// resultsOf returns nil while a task's results are not known.
	resultsOf(n *taskNode) map[program.TaskField]value.Value
	// filesPending reports whether something that a ReadFiles waits for may still write files.
	filesPending(e *program.Expr) bool
}

// resourceView is a resource as its readers see it.
type resourceView struct {
	attributes value.Value
	triggers   []trigger
	// life is empty while it is not known which life that will be.
	life string
}

var unknownView = resourceView{attributes: value.Unknown()}

// evaluator computes Exprs on demand, and those that several use only once. A caller must not ask
// for an Expr before what it waits for is done.
type evaluator struct {
	*round
	facts facts
	memo  sync.Map // *Expr to func() (Value, error)
}

func (e *evaluator) value(ctx context.Context, x *program.Expr) (value.Value, error) {
	if v, ok := x.Constant(); ok {
		e.vault.Hide(v)
		return v, nil
	}
	op := program.PartsOf(x).Op
	if waits := e.exprs[x]; op == program.OpAttribute || op == program.OpTaskResult || waits != nil && waits.uses == 1 {
		return e.compute(ctx, x)
	}
	once, ok := e.memo.Load(x)
	if !ok {
		once, _ = e.memo.LoadOrStore(x, sync.OnceValues(func() (value.Value, error) { return e.compute(ctx, x) }))
	}
	return once.(func() (value.Value, error))()
}

func (e *evaluator) compute(ctx context.Context, x *program.Expr) (value.Value, error) {
	parts := program.PartsOf(x)
	inputs := make([]value.Value, len(parts.Inputs))
	known := true
	for i, input := range parts.Inputs {
		var err error
		if inputs[i], err = e.value(ctx, input); err != nil {
			return value.Value{}, err
		}
		known = known && inputs[i].IsKnown()
	}
	switch parts.Op {
	case program.OpList:
		return value.List(inputs...), nil
	case program.OpMap:
		return value.MapFrom(parts.Keys, inputs), nil
	case program.OpModuleField:
		return inputs[0], nil
	case program.OpAttribute:
		return e.attribute(ctx, x), nil
	case program.OpTaskResult:
		return e.taskResult(x)
	case program.OpModuleResult:
		if expansion := e.graph.expansions[parts.Target.(*program.Module)]; expansion != nil {
			return e.moduleResult(ctx, x, expansion.Results)
		}
	case program.OpCall, program.OpReadFiles:
		if known && (parts.Op == program.OpCall || !e.facts.filesPending(x)) {
			return e.call(ctx, x, inputs)
		}
	}
	return value.UnknownFrom(fmt.Sprintf("%p", x)).SecretLike(inputs...), nil
}

// fileRead identifies a ReadFiles call. Its result is kept for the run, so that apply uses what was
// shown in the plan.
type fileRead struct {
	expr   *program.Expr
	inputs value.Digest
}

func (e *evaluator) call(ctx context.Context, x *program.Expr, inputs []value.Value) (value.Value, error) {
	parts := program.PartsOf(x)
	var read fileRead
	if parts.Op == program.OpReadFiles {
		read = fileRead{x, value.DigestOf(value.List(inputs...))}
		if known, ok := e.fileReads.Load(read); ok {
			return known.(value.Value), nil
		}
	}
	result, err := parts.Compute(ctx, inputs)
	if err != nil {
		return value.Value{}, problem.Locate(err, "", parts.Pos, nil)
	}
	if result.IsSecret() && !value.List(inputs...).HasSecret() {
		e.vault.HideRoot(result)
	}
	result = e.vault.Derive(result, inputs)
	// The observer reads a file as it is, even if a task is still to write it.
	if e.vault.Hide(result); parts.Op == program.OpReadFiles && e != e.observed {
		e.fileReads.Store(read, result)
	}
	return result, nil
}

func (e *evaluator) attribute(ctx context.Context, x *program.Expr) value.Value {
	parts := program.PartsOf(x)
	n := e.resource(parts.Target.(*program.Resource))
	if n == nil {
		return value.Unknown()
	}
	view := e.facts.viewOf(ctx, n)
	v, found := view.attributes.Lookup(parts.Name)
	if fromTriggers, ok := triggerAttribute(view.triggers, parts.Name); ok && (!found || n.Triggers != nil || n.provider == nil) {
		v = fromTriggers
	} else if !found && e.mocks != nil {
		v = value.Unknown()
	}
	if v.Kind() == value.KindUnknown {
		return value.UnknownFrom(n.address.String() + "." + parts.Name).SecretLike(v)
	}
	e.vault.Hide(v)
	return v
}

func (e *evaluator) moduleResult(ctx context.Context, x *program.Expr, results map[string]*program.Expr) (value.Value, error) {
	parts := program.PartsOf(x)
	if result, found := results[parts.Name]; found {
		return e.value(ctx, result)
	}
	names := slices.Sorted(maps.Keys(results))
	return value.Value{}, problem.New(parts.Pos, "module %s has no attribute %s", parts.Target.Address(), parts.Name).
		WithHint(cmp.Or(diag.DidYouMean(parts.Name, names), "its function returned "+cmp.Or(values.ListPaths(names), "nothing")))
}

func (e *evaluator) taskResult(x *program.Expr) (value.Value, error) {
	parts := program.PartsOf(x)
	n := e.task(parts.Target.(*program.Task))
	if n == nil {
		return value.Unknown(), nil
	}
	results := e.facts.resultsOf(n)
	v, kept := results[program.TaskField(parts.Name)]
	switch {
	case results == nil || v.Kind() == value.KindUnknown:
		return value.UnknownFrom(n.address.String() + "." + parts.Name), nil
	case !kept:
		return value.Value{}, problem.New(parts.Pos, "%s ran before anything read its %s, so that was not kept", n.address, parts.Name).
			WithHint("run it again with --replace " + n.address.String())
	case v.IsNull():
		return value.Value{}, problem.New(parts.Pos, "%s has no %s: its last command was skipped or did not finish, or it has none", n.address, parts.Name).
			WithHint("end the task with a command that always runs, and prints what is needed")
	}
	e.vault.Hide(v)
	return v, nil
}
