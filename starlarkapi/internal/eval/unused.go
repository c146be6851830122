package eval

import (
	"go.starlark.net/starlark"

	"github.com/starprov/starprov/runtime"
	"github.com/starprov/starprov/starlarkapi/internal/deferred"
)

// computation is the result of a compute(...) that runs only if something uses it.
type computation struct {
	pos    runtime.Pos
	result *deferred.Value
}

// ExpectUse has a warning given unless something uses one of the results of the compute(...) at pos.
func (e *Evaluation) ExpectUse(pos runtime.Pos, result starlark.Value) {
	if later, isDeferred := result.(*deferred.Value); isDeferred && later.Peek() == nil && later != deferred.Failed {
		e.computations = append(e.computations, computation{pos, later})
	}
}

func (e *Evaluation) warnOfUnused() {
	isUsed := map[runtime.Pos]bool{}
	for _, c := range e.computations {
		isUsed[c.pos] = isUsed[c.pos] || c.result.IsUsed()
	}
	for _, c := range e.computations {
		if !isUsed[c.pos] {
			e.Warn(&runtime.Diagnostic{
				Pos: c.pos, Summary: "nothing uses the value of this compute(...), so its function never runs",
				Hint: "to check a value, use require(compute(...), message)",
			})
		}
	}
	e.computations = nil
}
