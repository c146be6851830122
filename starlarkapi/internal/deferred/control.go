package deferred

import (
	"slices"

	"go.starlark.net/starlark"
)

// condition is called on the condition of an if, and the like. It returns the value if its truth is known,
// and else the error that a branch cannot wait.
func condition(x starlark.Value, keyword string) (starlark.Value, error) {
	if v, ok := x.(*Value); ok && v.known == nil {
		return nil, v.cannotWait("this `" + keyword + "`")
	}
	return x, nil
}

// Inert is a value that does nothing until it is given to something else.
type Inert interface {
	// Dropped returns the error for a statement that makes it and keeps it nowhere.
	Dropped() error
}

// drop checks the value of a call that is a statement of its own.
func drop(x starlark.Value) error {
	if list, ok := x.(*starlark.List); ok && list.Len() > 0 {
		x = list.Index(0)
	}
	if inert, ok := x.(Inert); ok {
		return inert.Dropped()
	}
	return nil
}

// Items returns x, ready to be looped over. A secret that is known gives its items, each secret.
// If names is not zero, each item is unpacked into that many. user names the loop in errors.
func (e *Engine) Items(x starlark.Value, names int, user string) (starlark.Value, error) {
	v, ok := x.(*Value)
	if !ok {
		return Plain(x), nil
	}
	if v.known == nil {
		return nil, v.cannotWait(user)
	}
	items, err := e.unpack(v, itemCount(v.known))
	if err != nil {
		return nil, err
	}
	tuple, _ := items.(starlark.Tuple)
	for i := 0; i < len(tuple) && names > 0 && err == nil; i++ {
		tuple[i], err = e.unpack(tuple[i], names)
	}
	return items, err
}

// unpack returns what to assign n names from. A deferred value's length is checked when it is known.
func (e *Engine) unpack(x starlark.Value, n int) (starlark.Value, error) {
	if !isDeferred(x) {
		return x, nil
	}
	all, err := e.deferOn("unpacking", "tuple", false, unpackKnown, x, starlark.MakeInt(n))
	items := make(starlark.Tuple, n)
	for i := 0; i < n && err == nil; i++ {
		items[i], err = e.Index(all, starlark.MakeInt(i))
	}
	return items, err
}

func unpackKnown(e *Engine, args starlark.Tuple) (starlark.Value, error) {
	iterable, ok := args[0].(starlark.Iterable)
	if !ok {
		return nil, Errorf("%s value is not iterable", TypeOf(args[0])).Safe()
	}
	if want, _ := starlark.AsInt32(args[1]); itemCount(iterable) != want {
		return nil, Errorf("got %d values to unpack, want %d", itemCount(iterable), want).Safe()
	}
	return starlark.Tuple(slices.Collect(starlark.Elements(iterable))), e.ReserveItems(itemCount(iterable))
}

// spread checks what follows * or ** in a call.
func (e *Engine) spread(x starlark.Value) (starlark.Value, error) {
	if v, ok := x.(*Value); ok && v.kind == "dict" && v.known != nil {
		return e.secretEntries(v)
	}
	x, err := e.Items(x, 0, "this `*` or `**`")
	if err != nil {
		return nil, err
	}
	return x, e.ReserveItems(itemCount(x))
}

// secretEntries returns a known dict with plain keys, as the names of arguments are, and secret values.
func (e *Engine) secretEntries(v *Value) (starlark.Value, error) {
	keys := v.known.(*starlark.Dict).Keys()
	items := make([]starlark.Value, len(keys))
	for i, key := range keys {
		var err error
		items[i], err = e.Index(v, key)
		if err != nil {
			return nil, err
		}
	}
	return dictShape.build(keys, items), nil
}
