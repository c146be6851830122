package declare

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"strings"

	"github.com/starprov/starprov/starlarkapi/internal/eval"
	"github.com/starprov/starprov/starlarkapi/internal/param"

	"go.starlark.net/starlark"

	"github.com/starprov/starprov/runtime"
	"github.com/starprov/starprov/starlarkapi/internal/deferred"
)

const maxModuleDepth = 50

func moduleBuiltins() []eval.Builtin {
	return []eval.Builtin{{
		Name: "module", Run: declareModule,
		Doc:     "Calls a function, and gives what it declares addresses of the form `name/type.name`.",
		Returns: "a module, whose attributes are the fields of the dict or struct that `fn` returns. Reading one waits for the whole module",
		Params: []param.Param{
			nameParam("module"),
			{Name: "fn", Type: param.Function, Required: true, Doc: "Declares the module's resources."},
			dependsOnParam(),
			{Name: "late", Type: param.Bool, Passing: param.Keyword, Immediate: true, Default: "False", Doc: "Calls `fn` only once its inputs are known, which may be in the middle of an apply, so that it can loop and branch on them."},
			{Name: "inputs", Passing: param.RestKeywords, Doc: "The arguments of `fn`."},
		},
		Example: "def pool(size):\n    nodes = [loopback.instance(\"n%d\" % i) for i in range(size)]\n    return {\"ips\": [node.private_ip for node in nodes]}\n\n" +
			`output("ips", module("blue", pool, size = 2).ips)`,
	}, {
		Name: "moved", Run: declareMove,
		Doc: "Renames a resource, a task or a module in state, and touches nothing else. Inside a module, both addresses start at that module.",
		Params: []param.Param{
			{Name: "old", Type: param.String, Required: true, Immediate: true, Doc: "The address that state has."},
			{Name: "new", Type: param.String, Required: true, Immediate: true, Doc: "The address that the script now declares."},
		},
		Example: "null_resource(\"build\")\nmoved(\"null_resource.make\", \"null_resource.build\")",
	}}
}

func declareMove(c *eval.Call) (starlark.Value, error) {
	if err := c.NotEmpty("old", "new"); err != nil {
		return nil, err
	}
	prefix := ""
	if c.Eval.Module != nil {
		prefix = c.Eval.Module.Address() + "/"
	}
	move := runtime.Move{Pos: c.Pos, From: prefix + strings.TrimSuffix(c.Text("old"), "/"), To: prefix + strings.TrimSuffix(c.Text("new"), "/")}
	switch {
	case strings.ContainsAny(move.From+move.To, "*?["):
		return nil, c.Errorf("", "an address here cannot be a glob").Hint("call moved(...) in a loop")
	case move.From == move.To:
		return nil, c.Errorf("", "both addresses are %s", move.From).Hint("give the old address, then the new one")
	}
	c.Eval.Declared.Moves = append(c.Eval.Declared.Moves, move)
	return starlark.None, c.Eval.Claim("the move of "+move.From, c.Pos)
}

func declareModule(c *eval.Call) (_ starlark.Value, err error) {
	module := &runtime.Module{Pos: c.Pos, Parent: c.Eval.Module, Name: c.Text("name")}
	if err := checkName(c, module.Name); err != nil {
		return nil, err
	}
	h := &moduleHandle{Handle: eval.NewHandle("module", module.Address()), module: module}
	if strings.Count(h.String(), "/") >= maxModuleDepth {
		return nil, c.Errorf("", "modules are nested more than %d deep, which is the limit", maxModuleDepth).Hint("look for a module that declares itself").Fatal()
	}
	if err := c.Eval.CheckRoomForModule(); err != nil {
		return nil, err
	}
	if err := c.Eval.Claim(h.String(), c.Pos); err != nil {
		return nil, err
	}
	module.DependsOn, err = c.DependsOn()
	if err := cmp.Or(c.ReportAndGoOn(err), checkInputs(c)); err != nil {
		return nil, err
	}
	c.Eval.Declared.Modules = append(c.Eval.Declared.Modules, module)
	if c.Flag("late") {
		return h, makeLate(c, h)
	}
	result, err := callInModule(c.Eval, module, c.Argument("fn"), c.Keywords)
	if err != nil {
		return nil, err
	}
	return h, setFields(c, h, result)
}

// checkInputs compares the inputs with the function's parameters, which a late module would
// otherwise do only in the middle of an apply.
func checkInputs(c *eval.Call) error {
	fn, ok := c.Argument("fn").(*starlark.Function)
	if !ok {
		return nil
	}
	mirror := &eval.Builtin{Name: "module"}
	named := fn.NumParams()
	for _, has := range []bool{fn.HasVarargs(), fn.HasKwargs()} {
		if has {
			named--
		}
	}
	for i := range named {
		name, _ := fn.Param(i)
		mirror.Params = append(mirror.Params, param.Param{Name: name, Required: fn.ParamDefault(i) == nil, Doc: "give it to module(...) by name"})
	}
	if fn.HasKwargs() {
		mirror.Params = append(mirror.Params, param.Param{Passing: param.RestKeywords})
	}
	if _, err := c.BindInner(mirror, fn.Name(), c.Pos, c.Keywords); !errors.Is(err, deferred.ErrReported) {
		return err
	}
	return nil
}

func callInModule(e *eval.Evaluation, module *runtime.Module, fn starlark.Value, inputs []starlark.Tuple) (starlark.Value, error) {
	outer := e.Module
	e.Module = module
	defer func() { e.Module = outer }()
	result, err := starlark.Call(e.Engine.Thread, fn, nil, inputs)
	if err != nil {
		return nil, err
	}
	if _, ok := eval.FieldsOf(result); !ok && result != starlark.None {
		if result == starlark.Value(deferred.Failed) {
			return nil, deferred.ErrReported
		}
		return nil, deferred.Errorf("the function of module %s returned %s", module.Address(), param.DescribeKind(deferred.TypeOf(result))).
			At(module.Pos).Hint(`return nothing, a struct, or a dict with string keys: return {"name": value}`)
	}
	return result, nil
}

// modulePath lists the modules through whose results a script reached a resource or a task. Reading its
// attributes waits for each of those modules.
type modulePath []*runtime.Module

func (t modulePath) wrap(pos runtime.Pos, read *runtime.Expr) *runtime.Expr {
	for _, module := range t {
		read = runtime.ModuleField(pos, module, read)
	}
	return read
}

// key tells the reads of one attribute apart by their trails.
func (t modulePath) key(attribute string) string {
	for _, module := range t {
		attribute += "\n" + module.Address()
	}
	return attribute
}

// setFields makes the data in a module's result wait for the module, and so the attributes of the
// resources and tasks in it. Other handles and functions stay as they are.
func setFields(c *eval.Call, h *moduleHandle, result starlark.Value) error {
	result, err := c.Engine.Transform(result, func(v starlark.Value) (starlark.Value, error) {
		switch original := v.(type) {
		case *resourceHandle:
			view := *original
			view.through = append(slices.Clip(view.through), h.module)
			return &view, nil
		case *taskHandle:
			view := *original
			view.through = append(slices.Clip(view.through), h.module)
			return &view, nil
		}
		_, isObject := v.(deferred.Object)
		_, isDeferred := v.(*deferred.Value)
		if _, isFunction := v.(starlark.Callable); isObject || isFunction && !isDeferred || v == starlark.Value(deferred.Failed) {
			return v, nil
		}
		return c.Engine.Wrap(v, func(value *runtime.Expr) *runtime.Expr { return runtime.ModuleField(c.Pos, h.module, value) })
	})
	fields, _ := eval.FieldsOf(result)
	h.fields = eval.DictOf(fields)
	return cmp.Or(err, c.Engine.Freeze(h.fields))
}

// makeLate has the module's function called once its inputs are known.
func makeLate(c *eval.Call, h *moduleHandle) error {
	e, fn := c.Eval, c.Argument("fn")
	if err := c.Engine.Capture(fn); err != nil {
		return err
	}
	inputs, err := c.Engine.Snapshot(eval.DictOf(c.Keywords))
	if err != nil {
		return err
	}
	h.module.Inputs = inputs.Input()
	placeLateTasks(e, h.module, fn, eval.DictOf(c.Keywords))
	h.module.Expand = func(ctx context.Context, known runtime.Value) (*runtime.Expansion, error) {
		return expand(ctx, e, h.module, fn, inputs.Fill(known))
	}
	return nil
}

// expand calls a late module's function.
func expand(ctx context.Context, e *eval.Evaluation, module *runtime.Module, fn, inputs starlark.Value) (*runtime.Expansion, error) {
	results := map[string]*runtime.Expr{}
	late, err := e.RunLate(ctx, module, func(late *eval.Evaluation) error {
		inputs, err := late.Engine.Transform(inputs, late.NoteSecret)
		if err != nil {
			return err
		}
		arguments, _ := eval.FieldsOf(inputs)
		result, err := callInModule(late, module, fn, arguments)
		if err != nil {
			return err
		}
		fields, _ := eval.FieldsOf(result)
		for i := 0; i < len(fields) && err == nil; i++ {
			results[string(fields[i][0].(starlark.String))], err = exactExpr(late, fields[i][1])
		}
		if problem, ok := errors.AsType[*deferred.Problem](err); ok {
			problem.Summary = "the result of late module " + module.Address() + ": " + problem.Summary
			return problem.At(module.Pos)
		}
		return err
	})
	if err != nil {
		return nil, err
	}
	return &runtime.Expansion{Declarations: late.Declared, Sources: late.Sources, Results: results}, nil
}

// exactExpr is like ToExpr, but keeps the exact Starlark types of v, such as tuples and keys that are
// ints. The results of a late module need that, since the script reads them again.
func exactExpr(e *eval.Evaluation, v starlark.Value) (*runtime.Expr, error) {
	expr, err := e.Engine.ToExpr(v)
	if _, isWhole := v.(*deferred.Value); isWhole || err != nil {
		return expr, err
	}
	if isDeferred, _, _ := e.Engine.Holds(v); !isDeferred { // ToExpr has checked its size
		value, err := e.Engine.ToValue(v)
		return runtime.Const(value), err
	}
	whole, err := e.Engine.Defer(deferred.Operation{Name: "return", Run: eval.FirstArgument}, starlark.Tuple{v}, nil)
	if err != nil {
		return nil, err
	}
	return e.Engine.ToExpr(whole)
}

type moduleHandle struct {
	eval.Handle
	module *runtime.Module
	fields *starlark.Dict // nil if the module is late
}

func (h *moduleHandle) Declaration() runtime.Declaration { return h.module }

func (h *moduleHandle) Fields() (names []string, complete bool) {
	if h.fields == nil {
		return nil, false
	}
	for name := range h.fields.Entries() {
		names = append(names, string(name.(starlark.String)))
	}
	return names, true
}

func (h *moduleHandle) Field(engine *deferred.Engine, name string) (starlark.Value, error) {
	return h.Item(engine, name)
}

func (h *moduleHandle) Item(engine *deferred.Engine, name string) (starlark.Value, error) {
	if h.fields == nil {
		return deferred.Intern(engine, h.module, name, func() *deferred.Value {
			return deferred.New(runtime.ModuleResult(engine.Pos(), h.module, name), h.String()+"."+name, "")
		}), nil
	}
	if value, found, _ := h.fields.Get(starlark.String(name)); found {
		return value, nil
	}
	return nil, nil
}
