package starlarkapi

import (
	"errors"
	"slices"

	"go.starlark.net/starlark"

	"github.com/starprov/starprov/runtime"
	"github.com/starprov/starprov/starlarkapi/internal/deferred"
)

// Call is one call of a [Builtin], valid while its Run lasts. An error that Run returns is shown at
// the call, with the hint that comm.WithHint gave it.
type Call struct {
	function *function
	engine   *deferred.Engine
	e        *evaluation // nil in a deferred computation
	caller   *starlark.Function
	pos      runtime.Pos

	args   starlark.Tuple
	kwargs []starlark.Tuple
	// values holds the argument of each parameter, or nil; rest and keywords hold the others.
	values   []starlark.Value
	rest     starlark.Tuple
	keywords []starlark.Tuple
}

// Pos returns where the script makes the call.
func (c *Call) Pos() runtime.Pos { return c.pos }

func (c *Call) index(name string) int {
	params := c.function.builtin.Params
	for i := range params {
		if params[i].Name == name {
			return i
		}
	}
	return -1
}

// Argument returns an argument as the script gave it, or nil if it was left out. It may be or hold a
// deferred value, which only [Call.Expr] can read.
func (c *Call) Argument(name string) starlark.Value {
	i := c.index(name)
	switch {
	case i < 0:
		return nil
	case c.function.builtin.Params[i].Passing == Rest:
		return c.rest
	case c.function.builtin.Params[i].Passing == RestKeywords:
		return dictOf(c.keywords)
	}
	return c.values[i]
}

// Expr returns an argument that is data, deferred or not. It is nil if the argument was left out.
func (c *Call) Expr(name string) (*runtime.Expr, error) {
	argument := c.Argument(name)
	if argument == nil {
		return nil, nil
	}
	expr, err := c.engine.ToExpr(argument)
	return expr, c.place(name, err)
}

// Known returns an argument that is data, and refuses one that is deferred or secret in any part.
// It is null if the argument was left out.
func (c *Call) Known(name string) (runtime.Value, error) {
	return c.constant(name, false)
}

func (c *Call) constant(name string, revealSecrets bool) (runtime.Value, error) {
	argument := c.Argument(name)
	if argument == nil {
		return runtime.Value{}, nil
	}
	argument, err := c.engine.Transform(argument, func(v starlark.Value) (starlark.Value, error) {
		if later, ok := v.(*deferred.Value); ok && revealSecrets && later.Peek() != nil {
			return later.Peek(), nil
		}
		return deferred.Known(v, "the "+name+" of "+c.function.name)
	})
	if err != nil {
		return runtime.Value{}, c.place(name, err)
	}
	value, err := c.engine.ToValue(argument)
	return value, c.place(name, err)
}

// Arguments returns a map of the arguments that were given, less those named in except.
func (c *Call) Arguments(except ...string) (*runtime.Expr, error) {
	var fields []starlark.Tuple
	for i, param := range c.function.builtin.Params {
		if c.values[i] != nil && !slices.Contains(except, param.Name) {
			fields = append(fields, starlark.Tuple{starlark.String(param.Name), c.values[i]})
		}
	}
	return c.mapOf(append(fields, c.keywords...))
}

// mapOf converts named arguments, and leaves out those that are None.
func (c *Call) mapOf(fields []starlark.Tuple) (*runtime.Expr, error) {
	keys, values := make([]string, 0, len(fields)), make([]*runtime.Expr, 0, len(fields))
	for _, field := range fields {
		if field[1] == starlark.None {
			continue
		}
		name := string(field[0].(starlark.String))
		value, err := c.engine.ToExpr(field[1])
		if err != nil {
			return nil, c.place(name, err)
		}
		keys, values = append(keys, name), append(values, value)
	}
	return runtime.MapOf(keys, values), nil
}

// Value returns the result of expr, for the script. It is deferred unless expr is a constant.
func (c *Call) Value(expr *runtime.Expr) (starlark.Value, error) {
	if constant, ok := expr.Constant(); ok {
		return deferred.FromValueKeepingSecrets(constant), nil
	}
	return deferred.New(expr, c.function.name+"(...)", ""), nil
}

// Step returns a step. arguments is a map, as [runtime.Step] describes. If the builtin has the
// parameters `connection` and `when`, they are used as for every step.
func (c *Call) Step(kind runtime.StepKind, arguments *runtime.Expr) (starlark.Value, error) {
	step := &runtime.Step{Pos: c.pos, Kind: kind, Arguments: arguments, Connection: c.connection("connection"), OnDestroy: c.text("when") == "destroy"}
	if deferred.IsStandard(c.pos) {
		pos, callee := c.engine.StandardCall()
		step.Pos, step.Standard = pos, callee.Position().Filename()+":"+callee.Name()
	}
	return &stepHandle{handle{"step", string(kind) + "(...)"}, step, false}, nil
}

// Connection returns a connection of a kind that [runtime.Options] has a communicator for.
// arguments is a map. If the builtin has the parameter `jump`, it is the connection to go through.
func (c *Call) Connection(kind string, arguments *runtime.Expr) (starlark.Value, error) {
	return newConnectionHandle(&runtime.Connection{Pos: c.pos, Kind: kind, Arguments: arguments, Jump: c.connection("jump")}), nil
}

// Resource declares a resource of the provider that [runtime.Options] has under source. arguments
// is a map. If the builtin has the parameters `connection`, `provision`, `depends_on`, `lifecycle`
// or `triggers`, they are used as for every resource.
func (c *Call) Resource(name, resourceType, source string, arguments *runtime.Expr) (starlark.Value, error) {
	resource := &runtime.Resource{Type: resourceType, Name: name, Provider: c.e.impliedProvider(source, c.pos), Arguments: arguments}
	return c.declareResource(resource, nil)
}

// text returns a known string argument, or "".
func (c *Call) text(name string) string {
	if bytes, ok := c.Argument(name).(starlark.Bytes); ok {
		return string(bytes)
	}
	text, _ := starlark.AsString(deferred.Plain(c.Argument(name)))
	return text
}

func (c *Call) flag(name string) bool { return c.Argument(name) == starlark.True }

// number returns an argument that has been checked to be a count, or else fallback.
func (c *Call) number(name string, fallback int) int {
	if argument := c.Argument(name); argument != nil {
		fallback, _ = starlark.AsInt32(argument)
	}
	return fallback
}

// exactlyOne checks that one of the named arguments is given, and no more.
func (c *Call) exactlyOne(names ...string) error {
	if !slices.ContainsFunc(names, func(name string) bool { return c.Argument(name) != nil }) {
		return c.errorf("", "%s is needed", oneOf(names)).Hint("see `starprov doc " + c.function.builtin.Name + "`")
	}
	return c.atMostOne(names...)
}

func (c *Call) atMostOne(names ...string) error {
	given := slices.DeleteFunc(slices.Clone(names), func(name string) bool { return c.Argument(name) == nil })
	if len(given) > 1 {
		return c.errorf(given[1], "%s and %s cannot both be given", given[0], given[1]).Hint("keep one of them")
	}
	return nil
}

// notEmpty refuses an empty string or list for any of the named arguments.
func (c *Call) notEmpty(names ...string) error {
	var problems []error
	for _, name := range names {
		if argument := c.Argument(name); argument != nil && starlark.Len(argument) == 0 {
			problems = append(problems, c.errorf(name, "%s is empty", name).Hint(name+": "+c.function.builtin.Params[c.index(name)].Doc))
		}
	}
	return errors.Join(problems...)
}

func dictOf(pairs []starlark.Tuple) *starlark.Dict {
	dict := starlark.NewDict(len(pairs))
	for _, pair := range pairs {
		_ = dict.SetKey(pair[0], pair[1]) // the keys are strings
	}
	return dict
}
