package starlarkapi

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"strings"

	"go.starlark.net/starlark"

	"github.com/starprov/starprov/runtime"
	"github.com/starprov/starprov/starlarkapi/internal/deferred"
)

func moduleBuiltins() []Builtin {
	return []Builtin{{
		Name: "module", Run: declareModule,
		Doc:     "Calls a function, and gives what it declares addresses of the form `name/type.name`.",
		Returns: "a module, whose attributes are the fields of the dict or struct that `fn` returns. Reading one waits for the whole module",
		Params: []Param{
			nameParam("module"),
			{Name: "fn", Type: TypeFunction, Required: true, Doc: "Declares the module's resources."},
			dependsOnParam(),
			{Name: "late", Type: TypeBool, Passing: Keyword, Immediate: true, Default: "False", Doc: "Calls `fn` only once its inputs are known, which may be in the middle of an apply, so that it can loop and branch on them."},
			{Name: "inputs", Passing: RestKeywords, Doc: "The arguments of `fn`."},
		},
		Example: "def pool(size):\n    nodes = [loopback.instance(\"n%d\" % i) for i in range(size)]\n    return {\"ips\": [node.private_ip for node in nodes]}\n\n" +
			`output("ips", module("blue", pool, size = 2).ips)`,
	}, {
		Name: "moved", Run: declareMove,
		Doc: "Renames a resource, a task or a module in state, and touches nothing else. Inside a module, both addresses start at that module.",
		Params: []Param{
			{Name: "old", Type: TypeString, Required: true, Immediate: true, Doc: "The address that state has."},
			{Name: "new", Type: TypeString, Required: true, Immediate: true, Doc: "The address that the script now declares."},
		},
		Example: "null_resource(\"build\")\nmoved(\"null_resource.make\", \"null_resource.build\")",
	}}
}

func declareMove(c *Call) (starlark.Value, error) {
	if err := c.notEmpty("old", "new"); err != nil {
		return nil, err
	}
	prefix := ""
	if c.e.module != nil {
		prefix = c.e.module.Address() + "/"
	}
	move := runtime.Move{Pos: c.pos, From: prefix + strings.TrimSuffix(c.text("old"), "/"), To: prefix + strings.TrimSuffix(c.text("new"), "/")}
	switch {
	case strings.ContainsAny(move.From+move.To, "*?["):
		return nil, c.errorf("", "an address here cannot be a glob").Hint("call moved(...) in a loop")
	case move.From == move.To:
		return nil, c.errorf("", "both addresses are %s", move.From).Hint("give the old address, then the new one")
	}
	c.e.declared.Moves = append(c.e.declared.Moves, move)
	return starlark.None, c.e.claim("the move of "+move.From, c.pos)
}

func declareModule(c *Call) (_ starlark.Value, err error) {
	module := &runtime.Module{Pos: c.pos, Parent: c.e.module, Name: c.text("name")}
	if err := c.checkName(module.Name); err != nil {
		return nil, err
	}
	h := &moduleHandle{handle: handle{"module", module.Address()}, module: module}
	if strings.Count(h.label, "/") >= maxModuleDepth {
		return nil, c.errorf("", "modules are nested more than %d deep, which is the limit", maxModuleDepth).Hint("look for a module that declares itself").Fatal()
	}
	if c.e.otherModules+len(c.e.declared.Modules) >= maxDeclared {
		return nil, tooMany("modules")
	}
	if err := c.e.claim(h.label, c.pos); err != nil {
		return nil, err
	}
	module.DependsOn, err = c.dependsOn()
	if err := cmp.Or(c.survive(err), c.checkInputs()); err != nil {
		return nil, err
	}
	c.e.declared.Modules = append(c.e.declared.Modules, module)
	if c.flag("late") {
		return h, c.postpone(h)
	}
	result, err := c.e.callInModule(module, c.Argument("fn"), c.keywords)
	if err != nil {
		return nil, err
	}
	return h, c.setFields(h, result)
}

// checkInputs compares the inputs with the function's parameters, which a late module would
// otherwise do only in the middle of an apply.
func (c *Call) checkInputs() error {
	fn, ok := c.Argument("fn").(*starlark.Function)
	if !ok {
		return nil
	}
	mirror := &Builtin{Name: "module"}
	named := fn.NumParams()
	for _, has := range []bool{fn.HasVarargs(), fn.HasKwargs()} {
		if has {
			named--
		}
	}
	for i := range named {
		name, _ := fn.Param(i)
		mirror.Params = append(mirror.Params, Param{Name: name, Required: fn.ParamDefault(i) == nil, Doc: "give it to module(...) by name"})
	}
	if fn.HasKwargs() {
		mirror.Params = append(mirror.Params, Param{Passing: RestKeywords})
	}
	inner := &Call{function: &function{builtin: mirror, name: fn.Name()}, engine: c.engine, e: c.e, pos: c.pos, kwargs: c.keywords}
	if err := inner.bind(); !errors.Is(err, deferred.ErrReported) {
		return err
	}
	return nil
}

func (e *evaluation) callInModule(module *runtime.Module, fn starlark.Value, inputs []starlark.Tuple) (starlark.Value, error) {
	outer := e.module
	e.module = module
	defer func() { e.module = outer }()
	result, err := starlark.Call(e.engine.Thread, fn, nil, inputs)
	if err != nil {
		return nil, err
	}
	if _, ok := fieldsOf(result); !ok && result != starlark.None {
		if result == starlark.Value(deferred.Failed) {
			return nil, deferred.ErrReported
		}
		return nil, deferred.Errorf("the function of module %s returned %s", module.Address(), describeKind(deferred.TypeOf(result))).
			At(module.Pos).Hint(`return nothing, a struct, or a dict with string keys: return {"name": value}`)
	}
	return result, nil
}

// moduleTrail lists the modules in whose results a resource or a task was found.
type moduleTrail []*runtime.Module

func (t moduleTrail) wrap(pos runtime.Pos, read *runtime.Expr) *runtime.Expr {
	for _, module := range t {
		read = runtime.ModuleField(pos, module, read)
	}
	return read
}

// key tells the reads of one attribute apart by their trails.
func (t moduleTrail) key(attribute string) string {
	for _, module := range t {
		attribute += "\n" + module.Address()
	}
	return attribute
}

// setFields makes the data in a module's result wait for the module, and so the attributes of the
// resources and tasks in it. Other handles and functions stay as they are.
func (c *Call) setFields(h *moduleHandle, result starlark.Value) error {
	result, err := c.engine.Transform(result, func(v starlark.Value) (starlark.Value, error) {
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
		return c.engine.Wrap(v, func(value *runtime.Expr) *runtime.Expr { return runtime.ModuleField(c.pos, h.module, value) })
	})
	fields, _ := fieldsOf(result)
	h.fields = dictOf(fields)
	return cmp.Or(err, c.engine.Freeze(h.fields))
}

// postpone makes a module late.
func (c *Call) postpone(h *moduleHandle) error {
	e, fn := c.e, c.Argument("fn")
	if err := c.engine.Capture(fn); err != nil {
		return err
	}
	inputs, err := c.engine.Snapshot(dictOf(c.keywords))
	if err != nil {
		return err
	}
	h.module.Inputs = inputs.Input()
	h.module.Expand = func(ctx context.Context, known runtime.Value) (*runtime.Expansion, error) {
		return e.expand(ctx, h.module, fn, inputs.Fill(known))
	}
	return nil
}

// expand calls a late module's function. It leaves e as it is, since a Program may be run many times.
func (e *evaluation) expand(ctx context.Context, module *runtime.Module, fn, inputs starlark.Value) (*runtime.Expansion, error) {
	e.expanding.Lock()
	defer e.expanding.Unlock()
	late := e.start(ctx, e)
	late.late, late.engine.Scope = true, module.Address()
	late.countDeclarations(module.Address())
	expansion := &runtime.Expansion{Sources: late.sources, Results: map[string]*runtime.Expr{}}
	err := late.finish(late.engine.Run(func() error {
		inputs, err := late.engine.Transform(inputs, late.noteSecret)
		if err != nil {
			return err
		}
		arguments, _ := fieldsOf(inputs)
		result, err := late.callInModule(module, fn, arguments)
		if err != nil {
			return err
		}
		fields, _ := fieldsOf(result)
		for i := 0; i < len(fields) && err == nil; i++ {
			expansion.Results[string(fields[i][0].(starlark.String))], err = late.exactExpr(fields[i][1])
		}
		if problem, ok := errors.AsType[*deferred.Problem](err); ok {
			problem.Summary = "the result of late module " + module.Address() + ": " + problem.Summary
			return problem.At(module.Pos)
		}
		return err
	}))
	if err != nil {
		return nil, err
	}
	late.countDeclarations(module.Address())
	expansion.Declarations = late.declared
	return expansion, nil
}

// exactExpr is ToExpr for data that a script reads again, to which a tuple is no list and 80 no "80".
func (e *evaluation) exactExpr(v starlark.Value) (*runtime.Expr, error) {
	expr, err := e.engine.ToExpr(v)
	if _, isWhole := v.(*deferred.Value); isWhole || err != nil {
		return expr, err
	}
	if isDeferred, _, _ := e.engine.Holds(v); !isDeferred { // ToExpr has checked its size
		value, err := e.engine.ToValue(v)
		return runtime.Const(value), err
	}
	whole, err := e.engine.Defer(deferred.Operation{Name: "return", Run: firstArgument}, starlark.Tuple{v}, nil)
	if err != nil {
		return nil, err
	}
	return e.engine.ToExpr(whole)
}

type moduleHandle struct {
	handle
	module *runtime.Module
	fields *starlark.Dict // nil if the module is late
}

func (h *moduleHandle) declaration() runtime.Declaration { return h.module }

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
			return deferred.New(runtime.ModuleResult(engine.Pos(), h.module, name), h.label+"."+name, "")
		}), nil
	}
	if value, found, _ := h.fields.Get(starlark.String(name)); found {
		return value, nil
	}
	return nil, nil
}
