package operations

import (
	"context"
	"fmt"
	"maps"
	"slices"

	"go.starlark.net/starlark"
	"go.starlark.net/starlarkstruct"

	"github.com/starprov/starprov/runtime"
	"github.com/starprov/starprov/runtime/program"
	"github.com/starprov/starprov/starlarkapi/internal/declare"
	"github.com/starprov/starprov/starlarkapi/internal/deferred"
	"github.com/starprov/starprov/starlarkapi/internal/eval"
)

const hostType = "host"

// hostHandle is the first argument of an operation's function.
type hostHandle struct {
	eval.Handle
	host  runtime.Host
	scope *eval.Evaluation
	used  *budget
	// failure is the error of the host that ended the function, if one did.
	failure error
}

func (h *hostHandle) Fields() ([]string, bool) {
	return []string{"facts", "read", "stat", "ask", "do", "own"}, true
}

func (h *hostHandle) Field(_ *deferred.Engine, name string) (starlark.Value, error) {
	if name == "facts" {
		return h.facts()
	}
	if names, _ := h.Fields(); slices.Contains(names, name) {
		return h.scope.Project.Method("host."+name, "host."+name, h), nil
	}
	return nil, nil
}

func (h *hostHandle) facts() (starlark.Value, error) {
	facts, err := h.host.Facts(h.scope.Engine.Context())
	if err != nil {
		return nil, h.fail(err)
	}
	if facts.Kind() == runtime.KindUnknown {
		return nil, h.unforeseen("host.facts")
	}
	return h.record("host.facts", maps.Collect(facts.Fields())), nil
}

// use makes one call of the host, within the limits.
func (h *hostHandle) use(call func(context.Context) error) error {
	h.used.hostCalls++
	if h.used.hostCalls > maxHostCalls {
		return deferred.Errorf("the operation calls its host more than %d times, which is the limit", maxHostCalls).
			Hint("look for a loop that is far too long; to wait for something, do wait_for(...)")
	}
	thread := h.scope.Engine.Thread
	h.used.steps = thread.Steps
	err := call(h.scope.Engine.Context())
	thread.Steps = h.used.steps
	return h.fail(err)
}

// fail notes an error of the host, which may be nil.
func (h *hostHandle) fail(err error) error {
	h.failure = err
	return err
}

func (h *hostHandle) unforeseen(what string) error {
	return h.fail(fmt.Errorf("%s: %w", what, program.ErrUnforeseen))
}

// record returns fields as a struct, unless a live plan does not know one of them.
func (h *hostHandle) record(name string, fields map[string]runtime.Value) starlark.Value {
	known := starlark.StringDict{}
	for field, v := range fields {
		if !v.IsKnown() {
			return &partialRecord{eval.NewHandle("struct", name), h, fields}
		}
		known[field] = deferred.FromValueKeepingSecrets(v)
	}
	return starlarkstruct.FromStringDict(starlarkstruct.Default, known)
}

// partialRecord is a struct of which a live plan knows only some fields. Reading another ends the function.
type partialRecord struct {
	eval.Handle
	host   *hostHandle
	fields map[string]runtime.Value
}

func (r *partialRecord) Fields() ([]string, bool) { return slices.Sorted(maps.Keys(r.fields)), true }

func (r *partialRecord) Field(_ *deferred.Engine, name string) (starlark.Value, error) {
	v, found := r.fields[name]
	switch {
	case !found:
		return nil, nil
	case !v.IsKnown():
		return nil, r.host.unforeseen("the " + name + " of " + r.String())
	}
	return deferred.FromValueKeepingSecrets(v), nil
}

// resultOf returns what fn returned, as data.
func (h *hostHandle) resultOf(fn *starlark.Function, result starlark.Value) (*runtime.Expr, error) {
	engine := h.scope.Engine
	result, err := engine.Transform(result, func(v starlark.Value) (starlark.Value, error) {
		if _, isPartial := v.(*partialRecord); isPartial {
			return deferred.FromValueKeepingSecrets(runtime.Unknown()), nil
		}
		if declare.StepOf(v) != nil {
			return nil, deferred.Errorf("%s returns a step, which would never run", fn.Name()).At(deferred.PosOf(fn.Position())).Hint("run it with host.do(...)")
		}
		return v, nil
	})
	if err != nil {
		return nil, err
	}
	return engine.ToExpr(result)
}
