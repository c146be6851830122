package eval

import (
	"errors"
	"slices"

	"github.com/starprov/starprov/starlarkapi/internal/param"

	"go.starlark.net/starlark"
	"go.starlark.net/starlarkstruct"

	"github.com/starprov/starprov/runtime"
	"github.com/starprov/starprov/starlarkapi/internal/deferred"
)

// Call is one call of a [Builtin], valid while its Run lasts. An error that Run returns is shown at the
// call.
type Call struct {
	Builtin *Builtin
	// Name is what errors call the function.
	Name string
	// Receiver is set for a method.
	Receiver starlark.Value
	Engine   *deferred.Engine
	// Eval is nil in a deferred computation, where only pure builtins run.
	Eval *Evaluation
	// Pos is where the script makes the call.
	Pos runtime.Pos

	// Args and Kwargs are the arguments as they were given.
	Args   starlark.Tuple
	Kwargs []starlark.Tuple
	// Rest and Keywords are those of them that no named parameter took.
	Rest     starlark.Tuple
	Keywords []starlark.Tuple

	// bound is in the order of the parameters. It lacks those that were left out, which in a step are nearly all.
	bound  []boundArgument
	caller *starlark.Function
}

// boundArgument is a parameter with its argument. One that takes the rest has no value here.
type boundArgument struct {
	param *param.Param
	value starlark.Value
}

func (c *Call) index(name string) int {
	params := c.Builtin.Params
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
	for _, argument := range c.bound {
		switch {
		case argument.param.Name != name:
		case argument.param.Passing == param.Rest:
			return c.Rest
		case argument.param.Passing == param.RestKeywords:
			return DictOf(c.Keywords)
		default:
			return argument.value
		}
	}
	return nil
}

// Expr returns an argument that is data, deferred or not. It is nil if the argument was left out.
func (c *Call) Expr(name string) (*runtime.Expr, error) {
	argument := c.Argument(name)
	if argument == nil {
		return nil, nil
	}
	expr, err := c.Engine.ToExpr(argument)
	return expr, c.Place(name, err)
}

// Known returns an argument that is data, and refuses one that is deferred or secret in any part.
// It is null if the argument was left out.
func (c *Call) Known(name string) (runtime.Value, error) {
	return c.Constant(name, false)
}

// Constant is like [Call.Known], but with revealSecrets it takes a secret whose value is known.
func (c *Call) Constant(name string, revealSecrets bool) (runtime.Value, error) {
	argument := c.Argument(name)
	if argument == nil {
		return runtime.Value{}, nil
	}
	argument, err := c.Engine.Transform(argument, func(v starlark.Value) (starlark.Value, error) {
		if later, ok := v.(*deferred.Value); ok && revealSecrets && later.Peek() != nil {
			return later.Peek(), nil
		}
		return deferred.Known(v, "the "+name+" of "+c.Name)
	})
	if err != nil {
		return runtime.Value{}, c.Place(name, err)
	}
	value, err := c.Engine.ToValue(argument)
	return value, c.Place(name, err)
}

// Arguments returns a map of the arguments that were given, less those named in except, which it may keep.
func (c *Call) Arguments(except ...string) (*runtime.Expr, error) {
	if c.Eval == nil || len(c.Keywords) > 0 || slices.ContainsFunc(c.bound, boundArgument.isCompound) {
		return c.convertArguments(except)
	}
	last := c.Eval.lastArguments[c.Pos]
	if last.expr != nil && slices.Equal(last.bound, c.bound) && slices.Equal(last.except, except) {
		return last.expr, nil
	}
	expr, err := c.convertArguments(except)
	if err != nil {
		return nil, err
	}
	if c.Eval.lastArguments == nil {
		c.Eval.lastArguments = map[runtime.Pos]convertedArguments{}
	}
	c.Eval.lastArguments[c.Pos] = convertedArguments{c.bound, except, expr}
	return expr, nil
}

// convertedArguments is a result of [Call.Arguments], and what that was made from.
type convertedArguments struct {
	bound  []boundArgument
	except []string
	expr   *runtime.Expr
}

// isCompound is false only for the arguments that cannot change, and that == can compare.
func (a boundArgument) isCompound() bool {
	switch a.value.(type) {
	case starlark.String, starlark.Bool, starlark.Int:
		return false
	}
	return true
}

func (c *Call) convertArguments(except []string) (*runtime.Expr, error) {
	count := len(c.Args) + len(c.Kwargs)
	all := namedExprs{make([]string, 0, count), make([]*runtime.Expr, 0, count)}
	for _, argument := range c.bound {
		if argument.value == nil || slices.Contains(except, argument.param.Name) {
			continue
		}
		if err := all.add(c, argument.param.Name, argument.value); err != nil {
			return nil, err
		}
	}
	return all.mapWith(c, c.Keywords)
}

// MapOf converts named arguments, and leaves out those that are None.
func (c *Call) MapOf(fields []starlark.Tuple) (*runtime.Expr, error) {
	all := namedExprs{make([]string, 0, len(fields)), make([]*runtime.Expr, 0, len(fields))}
	return all.mapWith(c, fields)
}

// namedExprs collects the entries of a map of arguments.
type namedExprs struct {
	keys   []string
	values []*runtime.Expr
}

func (n *namedExprs) add(c *Call, name string, argument starlark.Value) error {
	if argument == starlark.None {
		return nil
	}
	value, err := c.Engine.ToExpr(argument)
	n.keys = append(n.keys, name)
	n.values = append(n.values, value)
	return c.Place(name, err)
}

// mapWith returns the map, with fields after the other entries.
func (n *namedExprs) mapWith(c *Call, fields []starlark.Tuple) (*runtime.Expr, error) {
	for _, field := range fields {
		if err := n.add(c, string(field[0].(starlark.String)), field[1]); err != nil {
			return nil, err
		}
	}
	return runtime.MapOf(n.keys, n.values), nil
}

// Value returns the result of expr, for the script. It is deferred unless expr is a constant.
func (c *Call) Value(expr *runtime.Expr) (starlark.Value, error) {
	if constant, ok := expr.Constant(); ok {
		return deferred.FromValueKeepingSecrets(constant), nil
	}
	return deferred.New(expr, c.Name+"(...)", ""), nil
}

// Text returns a known string argument, or "".
func (c *Call) Text(name string) string {
	if bytes, ok := c.Argument(name).(starlark.Bytes); ok {
		return string(bytes)
	}
	text, _ := starlark.AsString(deferred.Plain(c.Argument(name)))
	return text
}

// Flag reports whether an argument is True.
func (c *Call) Flag(name string) bool { return c.Argument(name) == starlark.True }

// Number returns an argument that has been checked to be a count, or else fallback.
func (c *Call) Number(name string, fallback int) int {
	if argument := c.Argument(name); argument != nil {
		fallback, _ = starlark.AsInt32(argument)
	}
	return fallback
}

// ExactlyOne checks that one of the named arguments is given, and no more.
func (c *Call) ExactlyOne(names ...string) error {
	if !slices.ContainsFunc(names, func(name string) bool { return c.Argument(name) != nil }) {
		return c.Errorf("", "%s is needed", param.OneOf(names)).Hint("see `starprov doc " + c.Builtin.Name + "`")
	}
	return c.AtMostOne(names...)
}

// AtMostOne refuses two of the named arguments together.
func (c *Call) AtMostOne(names ...string) error {
	first := ""
	for _, name := range names {
		if c.Argument(name) == nil {
			continue
		}
		if first != "" {
			return c.Errorf(name, "%s and %s cannot both be given", first, name).Hint("keep one of them")
		}
		first = name
	}
	return nil
}

// NotEmpty refuses an empty string or list for any of the named arguments.
func (c *Call) NotEmpty(names ...string) error {
	var problems []error
	for _, name := range names {
		if argument := c.Argument(name); argument != nil && starlark.Len(argument) == 0 {
			problems = append(problems, c.Errorf(name, "%s is empty", name).Hint(name+": "+c.Builtin.Params[c.index(name)].Doc))
		}
	}
	return errors.Join(problems...)
}

// DictOf makes a dict of named arguments.
func DictOf(pairs []starlark.Tuple) *starlark.Dict {
	dict := starlark.NewDict(len(pairs))
	for _, pair := range pairs {
		_ = dict.SetKey(pair[0], pair[1]) // the keys are strings
	}
	return dict
}

// NamedValues returns the entries of a dict or struct argument, whose keys must be known strings.
func (c *Call) NamedValues(name string) ([]starlark.Tuple, error) {
	argument := c.Argument(name)
	if argument == nil {
		return nil, nil
	}
	argument, err := deferred.Known(argument, "the "+name+" of "+c.Name)
	if err != nil {
		return nil, c.Place(name, err)
	}
	fields, ok := FieldsOf(argument)
	if !ok {
		return nil, c.Errorf(name, "the keys of %s must be strings", name).Hint("put them in quotes")
	}
	return fields, nil
}

// FieldsOf returns the entries of a struct, or of a dict whose keys are strings.
func FieldsOf(v starlark.Value) (fields []starlark.Tuple, ok bool) {
	switch v := v.(type) {
	case *starlark.Dict:
		fields = v.Items()
		return fields, !slices.ContainsFunc(fields, func(field starlark.Tuple) bool { return field[0].Type() != "string" })
	case *starlarkstruct.Struct:
		for _, name := range v.AttrNames() {
			value, _ := v.Attr(name)
			fields = append(fields, starlark.Tuple{starlark.String(name), value})
		}
		return fields, true
	}
	return nil, false
}

// ReportAndGoOn reports errors, and returns one only if evaluation must stop.
func (c *Call) ReportAndGoOn(errs ...error) error {
	for _, err := range errs {
		_, err = c.Engine.ReportAndGoOn(starlark.None, err)
		if err != nil {
			return err
		}
	}
	return nil
}
