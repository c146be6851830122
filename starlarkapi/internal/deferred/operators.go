package deferred

import (
	"strings"

	"go.starlark.net/starlark"
	"go.starlark.net/syntax"

	"github.com/starprov/starprov/starlarkapi/internal/capped"
)

func operatorName(op syntax.Token) string { return "`" + op.String() + "`" }

func binaryLater(op syntax.Token) func(*Engine, starlark.Tuple) (starlark.Value, error) {
	return func(e *Engine, args starlark.Tuple) (starlark.Value, error) { return e.Binary(op, args[0], args[1]) }
}

// Binary returns x op y.
func (e *Engine) Binary(op syntax.Token, x, y starlark.Value) (starlark.Value, error) {
	if below, ok := pathBelow(x, y); ok && op == syntax.PLUS {
		return below, e.Reserve(len(below))
	}
	x, y = Plain(x), Plain(y)
	switch op {
	case syntax.EQL, syntax.NEQ, syntax.LT, syntax.GT, syntax.LE, syntax.GE:
		return e.compare(op, x, y)
	case syntax.IN, syntax.NOT_IN:
		return e.contains(op, x, y)
	case syntax.PIPE:
		if lazy, ok := x.(LazyDict); ok {
			x = MustResolve(lazy)
		}
		if lazy, ok := y.(LazyDict); ok {
			y = MustResolve(lazy)
		}
	case syntax.PERCENT:
		if _, isFormat := x.(starlark.String); isFormat {
			if isShort(x) && isShort(y) {
				return format(x, y)
			}
			return e.Apply(Operation{Name: operatorName(op), Result: "string", Run: interpolate}, starlark.Tuple{x, y}, nil)
		}
	}
	if isDeferred(x) || isDeferred(y) {
		result, err := binaryType(op, TypeOf(x), TypeOf(y))
		if err != nil {
			return nil, err
		}
		v, err := e.deferOn(operatorName(op), result, result != "string", binaryLater(op), x, y)
		if later, ok := v.(*Value); ok && later != Failed && !later.numeric && op != syntax.STAR && op != syntax.PERCENT && (isNumeric(x) || isNumeric(y)) {
			later.numeric = true // it is new
		}
		return v, err
	}
	if err := e.reserveBinary(op, x, y); err != nil {
		return nil, err
	}
	return starlark.Binary(op, x, y)
}

// isShort reports whether v is a plain string or int that is too small for any limit to matter.
func isShort(v starlark.Value) bool {
	switch v := v.(type) {
	case starlark.String:
		return len(v) <= bytesPerStep
	case starlark.Int:
		return intBits(v) == 64
	}
	return false
}

// pathBelow keeps path("dir") + "/name" a path, so that in triggers it still stands for its content.
func pathBelow(x, y starlark.Value) (Path, bool) {
	dir, isPath := x.(Path)
	rest, _ := y.(starlark.String)
	if !isPath || !strings.HasPrefix(string(rest), "/") || strings.ContainsAny(string(rest), " \t\n") {
		return "", false
	}
	return dir + Path(rest), true
}

// samples holds a value of each type whose arithmetic does not depend on the value.
var samples = map[string]starlark.Value{
	"string": starlark.String("s"), "int": starlark.MakeInt(1), "float": starlark.Float(1), "bool": starlark.True,
	"NoneType": starlark.None, "list": starlark.NewList(nil), "tuple": starlark.Tuple{},
}

// binaryType returns the type of a deferred result where that is certain, and finds errors early.
func binaryType(op syntax.Token, x, y string) (string, error) {
	switch {
	case op == syntax.PERCENT && x == "string", op == syntax.PLUS && (x == "string" && y == "" || x == "" && y == "string"):
		return "string", nil
	case samples[x] == nil || samples[y] == nil:
		return "", nil
	}
	result, err := starlark.Binary(op, samples[x], samples[y])
	if err != nil {
		return "", err
	}
	return result.Type(), nil
}

// reserveBinary refuses an operation whose result would be too large, before it is made.
func (e *Engine) reserveBinary(op syntax.Token, x, y starlark.Value) error {
	xInt, xIsInt := x.(starlark.Int)
	yInt, yIsInt := y.(starlark.Int)
	if xIsInt && yIsInt {
		bits := intBits(xInt) + intBits(yInt)
		if bits > MaxIntBits && (op == syntax.STAR || op == syntax.LTLT) {
			return intTooLarge()
		}
		return e.Charge(bits / 256)
	}
	if xIsInt && op == syntax.STAR {
		x = y
		yInt = xInt
		yIsInt = true
	}
	length := max(starlark.Len(x), 0)
	if yIsInt && op == syntax.STAR {
		count, _ := yInt.Int64() // the interpreter refuses one that does not fit
		length = capped.Product(length, int(min(max(count, 0), 1<<30)))
	} else {
		length += max(starlark.Len(y), 0)
	}
	switch x.(type) {
	case starlark.String, starlark.Bytes:
		return e.Reserve(length)
	case *starlark.Dict, *starlark.Set:
		if err := e.Charge(length); err != nil {
			return err
		}
	}
	return e.ReserveItems(length)
}

// interpolate is format % operands.
func interpolate(e *Engine, args starlark.Tuple, _ []starlark.Tuple) (starlark.Value, error) {
	if named, ok := args[1].(*starlark.Dict); ok { // only these can be used many times
		if err := e.reserveFields(strings.Count(string(args[0].(starlark.String)), "%("), named); err != nil {
			return nil, err
		}
	}
	return format(args[0], args[1])
}

// reserveFields allows for a format whose fields all take the largest of values.
func (e *Engine) reserveFields(fields int, values starlark.Value) error {
	largest := 0
	for _, value := range entries(values) {
		found, err := e.measure(value)
		largest = max(largest, found.size)
		if err != nil {
			return err
		}
	}
	if capped.Product(fields, largest) > 4*MaxSize {
		return tooLarge()
	}
	return nil
}

// augmented is x op= y, where op is one of the plain operators.
func (e *Engine) augmented(op syntax.Token, x, y starlark.Value) (starlark.Value, error) {
	if op != syntax.PLUS && op != syntax.PIPE || x == starlark.Value(Failed) {
		return e.ReportAndGoOn(e.Binary(op, x, y))
	}
	if _, isIterable := y.(starlark.Iterable); isIterable || isDeferred(y) {
		if _, ok := x.(*starlark.List); ok && op == syntax.PLUS {
			_, err := e.change(x, "extend", starlark.Tuple{y}, nil)
			return x, err
		}
		if _, ok := x.(*starlark.Dict); ok && op == syntax.PIPE && (isDeferred(y) || shapeOf(y) == dictShape) {
			_, err := e.change(x, "update", starlark.Tuple{y}, nil)
			return x, err
		}
	}
	changesInPlace := "list"
	if op == syntax.PIPE {
		changesInPlace = "dict"
	}
	if !isDeferred(x) || TypeOf(x) != "" && TypeOf(x) != changesInPlace || isNumeric(x) || isNumeric(y) || TypeOf(y) == "string" {
		return e.ReportAndGoOn(e.Binary(op, x, y))
	}
	// Other names for the same list or dict would not see the change.
	what := "a deferred " + changesInPlace
	if TypeOf(x) == "" {
		what = "a deferred value, which may be a " + changesInPlace
	}
	return nil, Errorf("%s= cannot change %s", op, what).Safe().Hint("write x = x " + op.String() + " y")
}

// isNumeric reports whether v is certain to be an int or a float, if not which.
func isNumeric(v starlark.Value) bool {
	later, ok := v.(*Value)
	return isNumber(TypeOf(v)) || ok && later.numeric
}

func (e *Engine) unary(op syntax.Token, x starlark.Value) (starlark.Value, error) {
	if !isDeferred(x) {
		return starlark.Unary(op, Plain(x))
	}
	result := TypeOf(x)
	if op == syntax.NOT {
		result = "bool"
	}
	return e.deferOn("unary "+operatorName(op), result, false, func(e *Engine, args starlark.Tuple) (starlark.Value, error) {
		return e.unary(op, args[0])
	}, x)
}
