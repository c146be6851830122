package operations

import (
	"cmp"
	"slices"
	"strings"

	"go.starlark.net/starlark"

	"github.com/starprov/starprov/runtime"
	"github.com/starprov/starprov/starlarkapi/internal/declare"
	"github.com/starprov/starprov/starlarkapi/internal/deferred"
	"github.com/starprov/starprov/starlarkapi/internal/eval"
)

// standardSteps holds the steps that one evaluation has had the built-in library make from known data.
type standardSteps struct {
	made map[standardCall]starlark.Value
}

type standardCall struct {
	maker     *maker
	pos       runtime.Pos
	callee    *starlark.Function
	arguments deferred.DataKey
}

func (m *maker) isStandard() bool { return deferred.IsStandard(deferred.PosOf(m.fn.Position())) }

// sharedStep is step, but gives all the hosts of a loop one step for the same call of the built-in library.
func (m *maker) sharedStep(engine *deferred.Engine, args starlark.Tuple, kwargs []starlark.Tuple) (starlark.Value, error) {
	e := eval.Of(engine.Thread)
	if e == nil || !m.isStandard() {
		return m.step(engine, args, kwargs)
	}
	written, _ := m.written(engine)
	key, isData := engine.KeyOf(deferred.PackCall(args, slices.Concat(kwargs, written)))
	if !isData {
		return m.step(engine, args, kwargs)
	}
	call := standardCall{maker: m, arguments: key}
	call.pos, call.callee = engine.StandardCall()
	known := eval.Local[standardSteps](e)
	if step := known.made[call]; step != nil {
		return step, nil
	}
	step, err := m.step(engine, args, kwargs)
	if err == nil && declare.IsSound(step) {
		if known.made == nil {
			known.made = map[standardCall]starlark.Value{}
		}
		known.made[call] = step
	}
	return step, err
}

// publicFrame returns the running call of the built-in library that the script made, or nil.
func publicFrame(engine *deferred.Engine) starlark.DebugFrame {
	_, callee := engine.StandardCall()
	if callee == nil || strings.HasPrefix(callee.Name(), "_") { // one operation of the library does another
		return nil
	}
	for depth := range engine.Thread.CallStackDepth() {
		if frame := engine.Thread.DebugFrame(depth); frame.Callable() == starlark.Callable(callee) {
			return frame
		}
	}
	return nil
}

// nameFor returns what a step that is made now is called: in the built-in library, as the script calls it.
func (m *maker) nameFor(engine *deferred.Engine) string {
	if !m.isStandard() {
		return m.name
	}
	if frame := publicFrame(engine); frame != nil {
		return frame.Callable().Name()
	}
	return strings.TrimPrefix(m.name, "ensure_")
}

// written returns the arguments that the script gave a function of the built-in library, less defaults and options.
// Plans show them. Unless there is a plain form they are the fingerprint too, so a release may add a parameter, or
// change what the function passes on, and rerun nothing. isPublic is false for any other step.
//
// It reads the function's variables. A test of the library checks that those still hold what was given.
func (m *maker) written(engine *deferred.Engine) (named []starlark.Tuple, isPublic bool) {
	if !m.isStandard() {
		return nil, false
	}
	frame := publicFrame(engine)
	if frame == nil {
		return nil, false
	}
	fn := frame.Callable().(*starlark.Function)
	count := len(deferred.ParametersOf(fn))
	if fn.HasVarargs() { // its variable follows the others
		rest, given := frame.Local(count)
		named = append(named, starlark.Tuple{starlark.String(rest.Name), given})
	}
	for i := range count {
		parameter, given := frame.Local(i)
		isDefault := given == fn.ParamDefault(i) // which is None, a bool, a small number or a string
		isOfOtherStep := parameter.Name == "content" && !slices.Contains(m.parameters, "content")
		if !isDefault && !isOfOtherStep {
			named = append(named, starlark.Tuple{starlark.String(parameter.Name), given})
		}
	}
	return named, true
}

// writtenDigest stands for the function that the script called, and for the shapes of its arguments.
func writtenDigest(c *eval.Call, written []starlark.Tuple) (string, error) {
	byName := func(a, b starlark.Tuple) int { return cmp.Compare(a[0].(starlark.String), b[0].(starlark.String)) }
	w := newWalker(c)
	w.walk("", publicFrame(c.Engine).Callable())
	w.walkArguments(slices.SortedFunc(slices.Values(written), byName))
	reached, err := w.finish()
	return reached.digest, err
}
