package deferred

import (
	"go.starlark.net/starlark"

	"github.com/starprov/starprov/runtime"
)

// ToExpr returns the Expr for data, which may hold deferred values.
func (e *Engine) ToExpr(v starlark.Value) (*runtime.Expr, error) {
	if text, ok := v.(starlark.String); ok && len(text) <= MaxSize {
		return e.textExpr(text), e.chargeText(v)
	}
	n, err := e.snapshot(v)
	if err != nil {
		return nil, err
	}
	if n.flags&hasFailure != 0 {
		return nil, ErrReported
	}
	return e.exprOf(n)
}

// textExpr gives equal long strings one Expr, so that the runtime hashes them once.
func (e *Engine) textExpr(text starlark.String) *runtime.Expr {
	const shortestShared = 512
	if len(text) < shortestShared {
		return runtime.Const(runtime.String(string(text)))
	}
	if e.texts == nil {
		e.texts = map[starlark.String]*runtime.Expr{}
	}
	expr := e.texts[text]
	if expr == nil {
		expr = runtime.Const(runtime.String(string(text)))
		e.texts[text] = expr
	}
	return expr
}

// Holds reports whether there is a deferred value in v, and whether there is an Object.
func (e *Engine) Holds(v starlark.Value) (deferred, object bool, err error) {
	found, err := e.measure(v)
	return found.flags&hasHole != 0, found.flags&hasObject != 0, err
}

func (e *Engine) exprOf(n *node) (_ *runtime.Expr, err error) {
	if n.data != nil {
		return n.data, nil
	}
	if n.shape == leaf {
		value, err := e.toValue(n.value)
		return runtime.Const(value), err
	}
	items := make([]*runtime.Expr, len(n.items))
	for i, item := range n.items {
		items[i], err = e.exprOf(item)
		if err != nil {
			return nil, err
		}
	}
	if !n.shape.hasKeys() {
		n.data = runtime.ListOf(items...)
		return n.data, e.copying()
	}
	keys, err := keyNames(n.keys)
	if err != nil {
		return nil, err
	}
	n.data = runtime.MapOf(keys, items)
	return n.data, nil
}

// keyNames writes keys as strings, since the runtime's maps have no others.
func keyNames(keys []starlark.Value) ([]string, error) {
	names := make([]string, len(keys))
	allStrings := true
	for i, key := range keys {
		var isString bool
		names[i], isString = starlark.AsString(key)
		if !isString {
			names[i] = key.String()
			allStrings = false
		}
	}
	if allStrings {
		return names, nil
	}
	seen := map[string]bool{}
	for _, name := range names {
		if seen[name] {
			return nil, Errorf("two keys of this dict are both written %q", name).Hint("use strings for all its keys")
		}
		seen[name] = true
	}
	return names, nil
}

// ToValue converts known data. It freezes v, which [FromValue] gives back.
func (e *Engine) ToValue(v starlark.Value) (runtime.Value, error) {
	value, _, err := e.toSizedValue(v)
	return value, err
}

// toSizedValue also returns about how much memory the result takes.
func (e *Engine) toSizedValue(v starlark.Value) (runtime.Value, int, error) {
	v, err := Resolved(v)
	if err != nil {
		return runtime.Value{}, 0, err
	}
	found, err := e.measure(v)
	if err != nil {
		return runtime.Value{}, 0, err
	}
	before := e.meter.copied
	value, err := e.toValue(v)
	if _, isBytes := v.(starlark.Bytes); err == nil && (isBytes || value.Kind() == runtime.KindList || value.Kind() == runtime.KindMap) {
		v.Freeze()
		value = value.WithNative(v)
	}
	return value, found.size + (e.meter.copied-before)*convertedItemSize, err
}

func (e *Engine) toValue(v starlark.Value) (runtime.Value, error) {
	if err := e.copying(); err != nil {
		return runtime.Value{}, err
	}
	switch v := v.(type) {
	case starlark.NoneType:
		return runtime.Value{}, nil
	case starlark.Bool:
		return runtime.Bool(bool(v)), nil
	case starlark.Int:
		return runtime.BigInt(v.BigInt()), nil
	case starlark.Float:
		return runtime.Float(float64(v)), nil
	case starlark.String:
		return runtime.String(string(v)), nil
	case starlark.Bytes:
		return runtime.String(string(v)), nil
	case Path:
		return runtime.Path(string(v)), nil
	case *Value:
		return runtime.Value{}, v.cannotWait("this")
	}
	if shapeOf(v).hasKeys() {
		return e.toMap(v)
	}
	iterable, ok := v.(starlark.Iterable)
	if !ok {
		return runtime.Value{}, notData(v)
	}
	var items []runtime.Value
	for item := range starlark.Elements(iterable) {
		value, err := e.toValue(item)
		items = append(items, value)
		if err != nil {
			return runtime.Value{}, err
		}
	}
	return runtime.List(items...), nil
}

func (e *Engine) toMap(v starlark.Value) (runtime.Value, error) {
	var keys []starlark.Value
	var fields []runtime.Field
	for key, item := range entries(v) {
		value, err := e.toValue(item)
		keys = append(keys, key)
		fields = append(fields, runtime.Field{Value: value})
		if err != nil {
			return runtime.Value{}, err
		}
	}
	names, err := keyNames(keys)
	for i, name := range names {
		fields[i].Key = name
	}
	return runtime.Map(fields...), err
}

func notData(v starlark.Value) error {
	if _, ok := v.(starlark.Callable); ok {
		return Errorf("got the function %s where data is needed", v.(starlark.Callable).Name()).Safe().
			Hint(`call it; to read a dict's key of that name, use x["name"]`)
	}
	problem := Errorf("got a %s where data is needed", v.Type()).Safe()
	if object, ok := v.(Object); ok {
		if names, _ := object.Fields(); len(names) > 0 {
			problem = problem.Hint("use one of its attributes, such as ." + names[0])
		}
	}
	return problem
}

// FromValue converts a known value to a frozen one. Its secrets become plain.
func FromValue(v runtime.Value) starlark.Value { return fromValue(v, FromValue) }

// FromValueKeepingSecrets is like [FromValue], but makes a [Value] of each secret or unknown part.
func FromValueKeepingSecrets(v runtime.Value) starlark.Value {
	switch {
	case v.Kind() == runtime.KindUnknown, v.IsSecret() && !v.IsKnown():
		return New(runtime.Const(v), "a value", "")
	case v.IsSecret():
		return NewSecret(v)
	}
	return fromValue(v, FromValueKeepingSecrets)
}

func fromValue(v runtime.Value, convert func(runtime.Value) starlark.Value) starlark.Value {
	if native, ok := v.Native().(starlark.Value); ok && v.IsSecret() == v.HasSecret() {
		return native
	}
	var keys, items []starlark.Value
	shape := listShape
	switch v.Kind() {
	case runtime.KindBool:
		return starlark.Bool(v.AsBool())
	case runtime.KindInt:
		return starlark.MakeBigInt(v.AsInt())
	case runtime.KindFloat:
		return starlark.Float(v.AsFloat())
	case runtime.KindString:
		return starlark.String(v.AsString())
	case runtime.KindPath:
		return Path(v.AsString())
	case runtime.KindMap:
		shape = dictShape
		for key := range v.Fields() {
			keys = append(keys, starlark.String(key))
		}
	case runtime.KindList:
	default:
		return starlark.None
	}
	for item := range v.Items() {
		items = append(items, convert(item))
	}
	container := shape.build(keys, items)
	container.Freeze()
	return container
}
