package runtime

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"slices"
	"sync"
)

// facts is where an evaluator learns what Exprs read.
type facts interface {
	viewOf(ctx context.Context, n *resourceNode) resourceView
	// resultsOf returns nil while a task's results are not known.
	resultsOf(n *taskNode) map[TaskField]Value
	// filesPending reports whether something that a ReadFiles waits for may still write files.
	filesPending(e *Expr) bool
}

// resourceView is a resource as its readers see it.
type resourceView struct {
	attributes Value
	triggers   []trigger
	// life is empty while it is not known which life that will be.
	life string
}

var unknownView = resourceView{attributes: Unknown()}

// evaluator computes Exprs on demand, and those that several use only once. A caller must not ask
// for an Expr before what it waits for is done.
type evaluator struct {
	*round
	facts facts
	memo  sync.Map // *Expr to func() (Value, error)
}

func (e *evaluator) value(ctx context.Context, x *Expr) (Value, error) {
	if value, ok := x.Constant(); ok {
		e.vault.hide(value)
		return value, nil
	}
	if waits := e.exprs[x]; x.op == opAttribute || x.op == opTaskResult || waits != nil && waits.uses == 1 {
		return e.compute(ctx, x)
	}
	once, ok := e.memo.Load(x)
	if !ok {
		once, _ = e.memo.LoadOrStore(x, sync.OnceValues(func() (Value, error) { return e.compute(ctx, x) }))
	}
	return once.(func() (Value, error))()
}

func (e *evaluator) compute(ctx context.Context, x *Expr) (Value, error) {
	inputs := make([]Value, len(x.inputs))
	known := true
	for i, input := range x.inputs {
		var err error
		if inputs[i], err = e.value(ctx, input); err != nil {
			return Value{}, err
		}
		known = known && inputs[i].IsKnown()
	}
	switch x.op {
	case opList, opMap:
		return x.assemble(inputs), nil
	case opModuleField:
		return inputs[0], nil
	case opAttribute:
		return e.attribute(ctx, x), nil
	case opTaskResult:
		return e.taskResult(x)
	case opModuleResult:
		if expansion := e.graph.expansions[x.target.(*Module)]; expansion != nil {
			return e.moduleResult(ctx, x, expansion.Results)
		}
	case opCall, opReadFiles:
		if known && (x.op == opCall || !e.facts.filesPending(x)) {
			return e.call(ctx, x, inputs)
		}
	}
	return unknownFrom(fmt.Sprintf("%p", x)).SecretLike(inputs...), nil
}

// fileRead identifies a ReadFiles call. Its result is kept for the run, so that apply uses what was
// shown in the plan.
type fileRead struct {
	expr   *Expr
	inputs digest
}

func (e *evaluator) call(ctx context.Context, x *Expr, inputs []Value) (Value, error) {
	var read fileRead
	if x.op == opReadFiles {
		read = fileRead{x, List(inputs...).digest()}
		if known, ok := e.fileReads.Load(read); ok {
			return known.(Value), nil
		}
	}
	result, err := x.compute(ctx, inputs)
	if err != nil {
		return Value{}, locate(err, "", x.pos, nil)
	}
	if result.IsSecret() && !List(inputs...).HasSecret() {
		e.vault.hideRoot(result)
	}
	result = e.vault.derive(result, inputs)
	// The observer reads a file as it is, even if a task is still to write it.
	if e.vault.hide(result); x.op == opReadFiles && e != e.observed {
		e.fileReads.Store(read, result)
	}
	return result, nil
}

func (e *evaluator) attribute(ctx context.Context, x *Expr) Value {
	n := e.resource(x.target.(*Resource))
	if n == nil {
		return Unknown()
	}
	view := e.facts.viewOf(ctx, n)
	value, found := view.attributes.Lookup(x.name)
	if fromTriggers, ok := triggerAttribute(view.triggers, x.name); ok && (!found || n.Triggers != nil || n.provider == nil) {
		value = fromTriggers
	} else if !found && e.mocks != nil {
		value = Unknown()
	}
	if value.Kind() == KindUnknown {
		return unknownFrom(n.address + "." + x.name).SecretLike(value)
	}
	e.vault.hide(value)
	return value
}

func (e *evaluator) moduleResult(ctx context.Context, x *Expr, results map[string]*Expr) (Value, error) {
	if result, found := results[x.name]; found {
		return e.value(ctx, result)
	}
	names := slices.Sorted(maps.Keys(results))
	return Value{}, diagnose(x.pos, "module %s has no attribute %s", x.target.Address(), x.name).
		hint(cmp.Or(DidYouMean(x.name, names), "its function returned "+cmp.Or(listPaths(names), "nothing")))
}

func (e *evaluator) taskResult(x *Expr) (Value, error) {
	n := e.task(x.target.(*Task))
	if n == nil {
		return Unknown(), nil
	}
	results := e.facts.resultsOf(n)
	value, kept := results[TaskField(x.name)]
	switch {
	case results == nil || value.Kind() == KindUnknown:
		return unknownFrom(n.address + "." + x.name), nil
	case !kept:
		return Value{}, diagnose(x.pos, "%s ran before anything read its %s, so that was not kept", n.address, x.name).
			hint("run it again with --replace " + n.address)
	case value.IsNull():
		return Value{}, diagnose(x.pos, "%s has no %s: its last command was skipped or did not finish, or it has none", n.address, x.name).
			hint("end the task with a command that always runs, and prints what is needed")
	}
	e.vault.hide(value)
	return value, nil
}
