package deferred

import (
	"cmp"

	"go.starlark.net/starlark"
	"go.starlark.net/starlarkstruct"
	"go.starlark.net/syntax"
)

// comparison is the result of ==: true, false, or not known until a deferred operand is.
type comparison uint8

const (
	no comparison = iota
	yes
	later
)

func verdictOf(b bool) comparison {
	if b {
		return yes
	}
	return no
}

func (e *Engine) compare(op syntax.Token, x, y starlark.Value) (starlark.Value, error) {
	if op == syntax.EQL || op == syntax.NEQ {
		answer, err := e.equal(x, y, 0)
		if answer == later && err == nil {
			return e.deferOn(operatorName(op), "bool", false, binaryLater(op), x, y)
		}
		return starlark.Bool((answer == yes) == (op == syntax.EQL)), err
	}
	if shapeOf(x) == leaf && !isDeferred(x) && !isDeferred(y) {
		holds, err := starlark.Compare(op, x, y)
		return starlark.Bool(holds), cmp.Or(err, e.chargeText(x))
	}
	return e.Apply(Operation{Name: operatorName(op), Result: "bool", Run: positional(func(_ *Engine, args starlark.Tuple) (starlark.Value, error) {
		holds, err := starlark.CompareDepth(op, args[0], args[1], MaxNesting)
		return starlark.Bool(holds), err
	})}, starlark.Tuple{x, y}, nil)
}

// equal compares x and y item by item. One known difference makes them unequal, even if other items are
// deferred.
func (e *Engine) equal(x, y starlark.Value, depth int) (comparison, error) {
	x, y = Plain(x), Plain(y)
	shape := shapeOf(x)
	switch {
	case isDeferred(x) || isDeferred(y):
		if neverEqual(x, y) || neverEqual(y, x) {
			return no, nil
		}
		return later, nil
	case shape != shapeOf(y):
		return no, nil
	case shape == leaf || shape == setShape:
		same, err := starlark.Equal(x, y)
		return verdictOf(same), cmp.Or(err, e.chargeText(x))
	case depth > MaxNesting:
		return no, tooDeep()
	case lengthOf(x) != lengthOf(y):
		return no, nil
	}
	answer, i := yes, 0
	for key, item := range entries(x) {
		other := itemOf(y, key, i)
		i++
		if other == nil {
			return no, nil
		}
		switch part, err := e.equal(item, other, depth+1); {
		case part == no || err != nil:
			return no, err
		case part == later:
			answer = later
		}
	}
	return answer, e.Charge(i)
}

// neverEqual reports whether types alone tell x from y. This is what lets `if x == None` work.
func neverEqual(x, y starlark.Value) bool {
	if _, isObject := x.(Object); isObject {
		return y != starlark.Value(Failed)
	}
	a := TypeOf(x)
	b := TypeOf(y)
	return a != "" && b != "" && a != b && (!isNumber(a) || !isNumber(b))
}

func isNumber(kind string) bool { return kind == "int" || kind == "float" }

func lengthOf(container starlark.Value) int {
	return container.(interface{ Len() int }).Len()
}

// itemOf returns a container's item under key or at i, or nil.
func itemOf(container, key starlark.Value, i int) (item starlark.Value) {
	switch container := container.(type) {
	case *starlark.Dict:
		if value, found, _ := container.Get(key); found {
			item = value
		}
	case LazyDict:
		item = itemOf(MustResolve(container), key, i)
	case *starlarkstruct.Struct:
		item, _ = container.Attr(string(key.(starlark.String)))
	case starlark.Indexable:
		item = container.Index(i)
	}
	return item
}

// find returns the index of the first item that equals x. The answer is not certain if a deferred item
// before it might equal x too, or, when nothing is found, if any item might.
func (e *Engine) find(sequence starlark.Indexable, x starlark.Value) (place int, certain bool, err error) {
	certain = true
	for i := range sequence.Len() {
		answer, err := e.equal(sequence.Index(i), x, 0)
		if answer == yes || err != nil {
			return i, certain, cmp.Or(err, e.Charge(i/4))
		}
		certain = certain && answer == no
	}
	return -1, certain, e.Charge(sequence.Len() / 4)
}

func (e *Engine) contains(op syntax.Token, x, container starlark.Value) (starlark.Value, error) {
	wait := isDeferred(container)
	if shape := shapeOf(container); shape == listShape || shape == tupleShape {
		place, certain, err := e.find(container.(starlark.Indexable), x)
		if place >= 0 || certain || err != nil {
			return starlark.Bool((place >= 0) == (op == syntax.IN)), err
		}
		wait = true
	}
	x, waitForKey, err := e.lookupKey(x)
	if err != nil {
		return nil, err
	}
	if wait || waitForKey {
		return e.deferOn(operatorName(op), "bool", false, binaryLater(op), x, container)
	}
	if lazy, ok := container.(LazyDict); ok {
		has, err := lazy.Has(x)
		return starlark.Bool(has == (op == syntax.IN)), err
	}
	if text, ok := container.(starlark.String); ok {
		if err := e.Reserve(len(text)); err != nil {
			return nil, err
		}
	}
	return starlark.Binary(op, x, container)
}

// lookupKey returns a key without paths, and says whether a part of it is deferred.
func (e *Engine) lookupKey(key starlark.Value) (_ starlark.Value, wait bool, err error) {
	if shapeOf(key) == leaf {
		return Plain(key), isDeferred(key), e.chargeText(key)
	}
	found, err := e.measure(key)
	if err == nil && found.flags&hasPath != 0 {
		key, err = e.withoutPaths(key)
	}
	return key, found.flags&hasHole != 0, err
}

// key returns what is stored in a dict or set for key, which cannot wait.
func (e *Engine) key(key starlark.Value) (starlark.Value, error) {
	key, wait, err := e.lookupKey(key)
	if !wait || err != nil {
		return key, err
	}
	return e.transform(key, func(v starlark.Value) (starlark.Value, error) {
		v, err := Known(v, "a dict key or set item")
		return Plain(v), err
	})
}
