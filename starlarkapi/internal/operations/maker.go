package operations

import (
	"cmp"
	"errors"
	"slices"
	"strings"
	"sync"

	"go.starlark.net/starlark"

	"github.com/starprov/starprov/runtime"
	"github.com/starprov/starprov/starlarkapi/internal/declare"
	"github.com/starprov/starprov/starlarkapi/internal/deferred"
	"github.com/starprov/starprov/starlarkapi/internal/eval"
	"github.com/starprov/starprov/starlarkapi/internal/param"
)

// maker is what operation(fn) returns: a function that makes a step.
type maker struct {
	fn    *starlark.Function
	plain starlark.Callable // nil if it has none
	name  string
	// parameters names those of fn after the host.
	parameters []string

	mu      sync.Mutex
	reached *reach // of fn, from the first step on
}

func newMaker(c *eval.Call) (starlark.Value, error) {
	fn, ok := c.Argument("fn").(*starlark.Function)
	if !ok || len(deferred.ParametersOf(fn)) == fn.NumKwonlyParams() {
		return nil, c.Errorf("fn", "fn must be a function whose first parameter is the host").Hint("write def _name(host, ...):")
	}
	plain, _ := c.Argument("plain").(starlark.Callable)
	return &maker{fn: fn, plain: plain, name: cmp.Or(strings.TrimLeft(fn.Name(), "_"), fn.Name()), parameters: deferred.ParametersOf(fn)[1:]}, nil
}

func (m *maker) Name() string          { return m.name }
func (m *maker) String() string        { return "<operation " + m.name + ">" }
func (m *maker) Type() string          { return "function" }
func (m *maker) Freeze()               {} // its function is frozen when it makes its first step
func (m *maker) Truth() starlark.Bool  { return true }
func (m *maker) Hash() (uint32, error) { return starlark.String(m.name).Hash() }

// HasEffect implements [deferred.Effect].
func (m *maker) HasEffect() bool { return true }

func (m *maker) CallInternal(thread *starlark.Thread, args starlark.Tuple, kwargs []starlark.Tuple) (starlark.Value, error) {
	engine := deferred.EngineOf(thread)
	step, err := engine.ReportAndGoOn(m.sharedStep(engine, args, kwargs))
	if step == starlark.Value(deferred.Failed) {
		step = declare.StandInStep(engine.Pos())
	}
	return step, err
}

// optionsBuiltin describes the options of an operation's step.
var optionsBuiltin = sync.OnceValue(func() *eval.Builtin {
	return &eval.Builtin{Name: "operation", Params: declare.OperationParams()}
})

func isOption(name string) bool {
	return slices.ContainsFunc(optionsBuiltin().Params, func(p param.Param) bool { return p.Name == name })
}

func (m *maker) step(engine *deferred.Engine, args starlark.Tuple, kwargs []starlark.Tuple) (starlark.Value, error) {
	c, err := eval.CallOf(engine, m.name)
	if err != nil {
		return nil, err
	}
	own, options, foreign := m.sort(kwargs)
	var plain starlark.Value
	if m.plain != nil {
		plain, err = m.plainStep(c, args, kwargs)
		if err != nil || len(foreign) > 0 || !declare.IsSound(plain) || declare.StepOf(plain).OnDestroy {
			return plain, err
		}
	}
	named, err := m.bind(c, args, own, foreign)
	if err != nil {
		return nil, err
	}
	c, err = c.BindInner(optionsBuiltin(), m.name, c.Pos, options)
	if err != nil {
		return nil, err
	}
	if c.Text("when") == "destroy" {
		return nil, c.Errorf("when", "an operation cannot be a destroy step, since state keeps those and cannot keep code").Hint(plainHint)
	}
	return m.declare(c, args, own, named, declare.StepOf(plain))
}

const plainHint = "use steps such as remote_exec and file, or give the operation a plain form: operation(fn, plain = ...)"

// sort tells the function's own keywords from the step's options, and from those that are neither.
func (m *maker) sort(kwargs []starlark.Tuple) (own, options, foreign []starlark.Tuple) {
	for _, pair := range kwargs {
		switch name := string(pair[0].(starlark.String)); {
		case slices.Contains(m.parameters, name):
			own = append(own, pair)
		case isOption(name):
			options = append(options, pair)
		case m.fn.HasKwargs():
			own = append(own, pair)
		default:
			foreign = append(foreign, pair)
		}
	}
	return own, options, foreign
}

func (m *maker) plainStep(c *eval.Call, args starlark.Tuple, kwargs []starlark.Tuple) (starlark.Value, error) {
	plain, err := starlark.Call(c.Engine.Thread, m.plain, args, kwargs)
	if err != nil || plain == starlark.Value(deferred.Failed) {
		return plain, err
	}
	if step := declare.StepOf(plain); step == nil || step.Operation != nil {
		return nil, c.Errorf("", "its plain function must return one step that is no operation").Hint("return remote_exec(..., **options)")
	}
	return plain, nil
}

// declare makes the step. named holds the function's args and kwargs by their names.
func (m *maker) declare(c *eval.Call, args starlark.Tuple, kwargs, named []starlark.Tuple, plain *runtime.Step) (starlark.Value, error) {
	reached, err := m.reachWith(c, named, plain)
	if err != nil {
		return nil, err
	}
	inputs, err := c.Engine.Snapshot(deferred.PackCall(args, kwargs))
	if err != nil {
		return nil, err
	}
	shown, isData, err := shownArguments(c, named)
	if err != nil {
		return nil, err
	}
	more := map[string]*runtime.Expr{"arguments": shown, "inputs": inputs.Input(), "reaches": runtime.ListOf(reached.values...)}
	if plain != nil {
		more["plain"] = plain.Arguments
	}
	body := &body{fn: m.fn, inputs: inputs, scope: c.Eval, files: reached.files}
	operation := &runtime.Operation{Name: m.nameFor(c.Engine), Digest: reached.digest, Files: reached.filesOnDisk(), WritesFiles: reached.writesFiles, Plain: plain, Run: body.run}
	operation.Remake = m.remaker(c.Eval, reached)
	if isData && len(args) <= m.positionalCount() { // so it can be called again with its arguments by name
		operation.Origin = m.origin()
	}
	if written, isPublic := m.written(c.Engine); isPublic {
		delete(more, "reaches")
		more["written"], _, err = shownArguments(c, written)
		if err != nil {
			return nil, err
		}
		operation.Digest, err = writtenDigest(c, written)
		if err != nil {
			return nil, err
		}
	} else if plain == nil && len(reached.steps) > 0 {
		operation.Steps, more["reached"] = reached.steps, argumentsOf(reached.steps)
	}
	return declare.OperationStep(c, operation, more)
}

func argumentsOf(steps []*runtime.Step) *runtime.Expr {
	arguments := make([]*runtime.Expr, len(steps))
	for i, step := range steps {
		arguments[i] = step.Arguments
	}
	return runtime.ListOf(arguments...)
}

// reachWith returns all that one step of the operation can reach.
func (m *maker) reachWith(c *eval.Call, named []starlark.Tuple, plain *runtime.Step) (*reach, error) {
	m.mu.Lock()
	defer m.mu.Unlock()
	if m.reached == nil {
		w := newWalker(c)
		w.walk("", m.fn)
		reached, err := w.finish()
		if err != nil {
			return nil, err
		}
		m.reached = reached
	}
	w := newWalker(c)
	w.include(m.reached)
	w.walkArguments(m.inOrder(named))
	if plain != nil {
		w.noteSources(plain)
	}
	return w.finish()
}

// positionalCount counts the parameters after the host that can be given without a name.
func (m *maker) positionalCount() int { return len(m.parameters) - m.fn.NumKwonlyParams() }

// inOrder sorts arguments as the function's parameters are. Only the order of the others can matter to it.
func (m *maker) inOrder(named []starlark.Tuple) []starlark.Tuple {
	place := func(pair starlark.Tuple) int { return slices.Index(m.parameters, string(pair[0].(starlark.String))) }
	sorted := slices.Clone(named)
	slices.SortStableFunc(sorted, func(a, b starlark.Tuple) int { return place(a) - place(b) })
	return sorted
}

// shownArguments returns the arguments as data. A function or a step among them stands as its name, and
// then isData is false.
func shownArguments(c *eval.Call, named []starlark.Tuple) (shown *runtime.Expr, isData bool, _ error) {
	isData = true
	asData := func(v starlark.Value) (starlark.Value, error) {
		_, isDeferred := v.(*deferred.Value)
		_, isFunction := v.(starlark.Callable)
		if isFunction && !isDeferred || declare.StepOf(v) != nil {
			isData = false
			return starlark.String(v.String()), nil
		}
		return v, nil
	}
	names, values := make([]string, len(named)), make([]*runtime.Expr, len(named))
	for i, pair := range named {
		names[i] = string(pair[0].(starlark.String))
		data, err := c.Engine.Transform(pair[1], asData)
		if err != nil {
			return nil, false, err
		}
		values[i], err = c.Engine.ToExpr(data)
		if err != nil {
			return nil, false, err
		}
	}
	return runtime.MapOf(names, values), isData, nil
}

func (m *maker) takes() string {
	return "it takes " + cmp.Or(strings.Join(m.parameters, ", "), "no arguments") + ", and the options of a step"
}

// bind returns the arguments under their parameters' names. It finds a wrong call now, and not in the
// middle of an apply.
func (m *maker) bind(c *eval.Call, args starlark.Tuple, own, foreign []starlark.Tuple) ([]starlark.Tuple, error) {
	names := slices.Clip(m.parameters)
	if len(foreign) > 0 {
		wrong := string(foreign[0][0].(starlark.String))
		for _, option := range optionsBuiltin().Params {
			names = append(names, option.Name)
		}
		return nil, c.Errorf(wrong, "there is no argument %s", wrong).Hint(m.takes()).Hint(runtime.DidYouMean(wrong, names))
	}
	count := min(len(args), m.positionalCount())
	named := make([]starlark.Tuple, 0, len(args)+len(own))
	for i, argument := range args[:count] {
		named = append(named, starlark.Tuple{starlark.String(names[i]), argument})
	}
	if rest := args[count:]; len(rest) > 0 {
		if !m.fn.HasVarargs() {
			return nil, c.Errorf("", "got %d arguments without a name, and takes at most %d", len(args), count).Hint(m.takes())
		}
		name, _ := m.fn.Param(len(names) + 1)
		named = append(named, starlark.Tuple{starlark.String(name), rest})
	}
	named = append(named, own...)
	var problems []error
	for i, name := range names {
		given := 0
		for _, pair := range named {
			if pair[0] == starlark.String(name) {
				given++
			}
		}
		if given > 1 {
			problems = append(problems, c.Errorf(name, "%s is given twice", name).Hint("remove one of them"))
		} else if given == 0 && m.fn.ParamDefault(i+1) == nil {
			problems = append(problems, c.Errorf(name, "%s is missing", name).Hint(m.takes()))
		}
	}
	return named, errors.Join(problems...)
}
