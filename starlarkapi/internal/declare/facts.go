package declare

import (
	"context"
	"slices"

	"go.starlark.net/starlark"

	"github.com/starprov/starprov/runtime"
	"github.com/starprov/starprov/runtime/program"
	"github.com/starprov/starprov/starlarkapi/internal/deferred"
	"github.com/starprov/starprov/starlarkapi/internal/eval"
	"github.com/starprov/starprov/starlarkapi/internal/param"
)

const factsAttribute = "facts"

func factsParam() param.Param {
	return param.Param{Name: factsAttribute, Type: param.Dict, Doc: "What `host.facts` gives an operation. They are gathered when first read, and kept in state."}
}

// factsTasks holds the tasks that gather facts, of the resources whose facts one evaluation has read.
type factsTasks struct {
	of map[*runtime.Resource]*runtime.Task
}

var gatherFacts = &runtime.Operation{
	Name: "gather facts",
	Run: func(ctx context.Context, host runtime.Host, _ runtime.Value) (*runtime.Expr, error) {
		facts, err := host.Facts(ctx)
		return runtime.Const(facts), err
	},
}

// facts returns the result of a task that goes before all others of the resource, and declares that if need be.
func (h *resourceHandle) facts(engine *deferred.Engine) (starlark.Value, error) {
	e := eval.Of(engine.Thread)
	task := factsTaskOf(e, h.resource)
	if task == nil {
		if e.Late && !slices.Contains(e.Declared.Resources, h.resource) {
			return nil, deferred.Errorf("a late module cannot be the first to read the facts of %s", h).
				Hint("pass them as an input: module(..., facts = resource.facts, late = True)")
		}
		task = &runtime.Task{
			Pos: engine.Pos(), Resource: h.resource, Module: h.resource.Module, Name: program.FactsTask,
			Steps: []*runtime.Step{{Pos: engine.Pos(), Kind: runtime.Operate, Operation: gatherFacts}},
		}
		if err := e.Claim(task.Address(), task.Pos); err != nil {
			return nil, err
		}
		known := eval.Local[factsTasks](e)
		if known.of == nil {
			known.of = map[*runtime.Resource]*runtime.Task{}
		}
		e.Declared.Tasks = slices.Insert(e.Declared.Tasks, len(known.of), task)
		known.of[h.resource] = task
	}
	return deferred.Intern(engine, task, h.through.key(factsAttribute), func() *deferred.Value {
		return deferred.New(h.through.wrap(engine.Pos(), runtime.TaskResult(engine.Pos(), task, runtime.Returned)), h.String()+".facts", "")
	}), nil
}

func factsTaskOf(e *eval.Evaluation, resource *runtime.Resource) *runtime.Task {
	for ; e != nil; e = e.Parent {
		if task := eval.Local[factsTasks](e).of[resource]; task != nil {
			return task
		}
	}
	return nil
}
