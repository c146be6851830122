package deferred

import (
	"iter"
	"slices"

	"go.starlark.net/starlark"
	"go.starlark.net/starlarkstruct"
)

// shape is the kind of container that a value is.
type shape uint8

const (
	leaf shape = iota
	listShape
	tupleShape
	setShape
	dictShape
	structShape
)

func shapeOf(v starlark.Value) shape {
	switch v.(type) {
	case *starlark.List:
		return listShape
	case starlark.Tuple:
		return tupleShape
	case *starlark.Set:
		return setShape
	case *starlark.Dict, LazyDict:
		return dictShape
	case *starlarkstruct.Struct:
		return structShape
	}
	return leaf
}

func (s shape) hasKeys() bool { return s == dictShape || s == structShape }

// entries yields the keys and items of a container. Only dicts and structs have keys.
func entries(v starlark.Value) iter.Seq2[starlark.Value, starlark.Value] {
	return func(yield func(key, item starlark.Value) bool) {
		switch v := v.(type) {
		case *starlark.List, starlark.Tuple:
			sequence := v.(starlark.Indexable)
			for i := 0; i < sequence.Len(); i++ {
				if !yield(nil, sequence.Index(i)) {
					return
				}
			}
		case *starlark.Set:
			v.Elements()(func(item starlark.Value) bool { return yield(nil, item) })
		case *starlark.Dict:
			v.Entries()(yield)
		case LazyDict:
			MustResolve(v).Entries()(yield)
		case *starlarkstruct.Struct:
			for _, name := range v.AttrNames() {
				if item, _ := v.Attr(name); !yield(starlark.String(name), item) {
					return
				}
			}
		}
	}
}

// build makes a container from keys and items that were taken from one of the same shape.
func (s shape) build(keys, items []starlark.Value) starlark.Value {
	switch s {
	case listShape:
		return starlark.NewList(items)
	case setShape:
		set := starlark.NewSet(len(items))
		for _, item := range items {
			_ = set.Insert(item) // it was in a set
		}
		return set
	case dictShape:
		dict := starlark.NewDict(len(items))
		for i, key := range keys {
			_ = dict.SetKey(key, items[i]) // it was a key
		}
		return dict
	case structShape:
		fields := make([]starlark.Tuple, len(keys))
		for i, key := range keys {
			fields[i] = starlark.Tuple{key, items[i]}
		}
		return starlarkstruct.FromKeywords(starlarkstruct.Default, fields)
	}
	return starlark.Tuple(items)
}

// Transform returns a deep copy of v in which replace has been applied to everything but containers
// with items. A set's items, like keys, stay as they are.
func (e *Engine) Transform(v starlark.Value, replace func(starlark.Value) (starlark.Value, error)) (starlark.Value, error) {
	if _, err := e.measure(v); err != nil {
		return nil, err
	}
	return e.transform(v, replace)
}

func (e *Engine) transform(v starlark.Value, replace func(starlark.Value) (starlark.Value, error)) (starlark.Value, error) {
	if err := e.copying(); err != nil {
		return nil, err
	}
	shape := shapeOf(v)
	if shape == leaf {
		return replace(v)
	}
	var keys, items []starlark.Value
	for key, item := range entries(v) {
		if shape.hasKeys() {
			keys = append(keys, key)
		}
		if shape != setShape {
			var err error
			item, err = e.transform(item, replace)
			if err != nil {
				return nil, err
			}
		}
		items = append(items, item)
	}
	if len(items) == 0 || shape == setShape {
		return replace(shape.build(nil, items))
	}
	return shape.build(keys, items), nil
}

// Copy returns a deep copy of v that can be changed.
func (e *Engine) Copy(v starlark.Value) (starlark.Value, error) {
	return e.Transform(v, func(v starlark.Value) (starlark.Value, error) { return v, nil })
}

func (e *Engine) withoutPaths(v starlark.Value) (starlark.Value, error) {
	return e.transform(v, func(v starlark.Value) (starlark.Value, error) { return Plain(v), nil })
}

// flags says what a value holds, at any depth.
type flags uint8

const (
	hasHole    flags = 1 << iota // a Value
	hasUnknown                   // a Value whose result evaluation does not have
	hasSecret
	hasFailure
	hasPath
	hasObject
	hasFunction
)

// extent is what measure finds out about a value: what it holds at any depth, and how large it is.
type extent struct {
	flags flags
	size  int // about what it takes to write the value out
}

// measure walks v and returns its extent. It refuses a value that is too deep or too large, or that holds
// itself, so that later walks by recursion are safe.
func (e *Engine) measure(v starlark.Value) (extent, error) {
	var found extent
	steps, err := e.measureAt(v, &found, 0)
	if err != nil {
		return found, err
	}
	return found, e.Charge(steps)
}

func (e *Engine) measureAt(v starlark.Value, found *extent, depth int) (steps int, err error) {
	if shapeOf(v) == leaf {
		own := extentOf(v)
		found.flags |= own.flags
		found.size += own.size
		steps = own.size / bytesPerStep
	} else if cached := e.snapshots.get(v); cached != nil && depth+int(cached.depth) <= MaxNesting {
		found.flags |= cached.flags
		found.size += cached.size
	} else {
		steps, err = e.measureItems(v, found, depth)
		if err != nil {
			return 0, err
		}
	}
	if found.size > MaxSize+itemSize {
		return 0, tooLarge()
	}
	return steps, nil
}

func (e *Engine) measureItems(v starlark.Value, found *extent, depth int) (total int, err error) {
	if depth > MaxNesting {
		return 0, tooDeep()
	}
	found.size += itemSize
	if shapeOf(v) != listShape && shapeOf(v) != tupleShape {
		return e.surveyEntries(v, found, depth)
	}
	sequence := v.(starlark.Indexable) // the commonest case, without an iterator's allocations
	for i := range sequence.Len() {
		item := sequence.Index(i)
		if isSmallInt(item) { // the caller checks the size
			found.size += itemSize
			total++
			continue
		}
		steps, err := e.measureAt(item, found, depth+1)
		total += steps + 1
		if err != nil {
			return 0, err
		}
	}
	return total, nil
}

func (e *Engine) surveyEntries(v starlark.Value, result *extent, depth int) (total int, err error) {
	found := *result // only this copy escapes to the heap
	defer func() { *result = found }()
	for key, item := range entries(v) {
		for _, part := range [...]starlark.Value{key, item} {
			if part == nil {
				continue
			}
			steps, err := e.measureAt(part, &found, depth+1)
			total += steps + 1
			if err != nil {
				return 0, err
			}
		}
	}
	return total, nil
}

func extentOf(v starlark.Value) extent {
	switch v := v.(type) {
	case starlark.String:
		return extent{0, itemSize + len(v)}
	case starlark.Bytes:
		return extent{0, itemSize + len(v)}
	case starlark.Int:
		return extent{0, max(itemSize, intBits(v)/4)}
	case Path:
		return extent{hasPath, itemSize + len(v)}
	case *Value:
		return extent{v.node.flags, itemSize}
	case Object:
		return extent{hasObject, itemSize}
	case starlark.Callable:
		return extent{hasFunction, itemSize}
	case starlark.Iterable: // a range, or a string's elems()
		if count := itemCount(v); count <= MaxItems {
			return extent{0, itemSize * (1 + count)}
		}
		return extent{0, 2 * MaxSize}
	}
	return extent{0, itemSize}
}

// pack puts a call's arguments in one tuple. unpack undoes it, given the same keywords.
func pack(args starlark.Tuple, kwargs []starlark.Tuple) (all starlark.Tuple, keywords []starlark.Value) {
	all = slices.Clip(args)
	for _, pair := range kwargs {
		all = append(all, pair[1])
		keywords = append(keywords, pair[0])
	}
	return all, keywords
}

func unpack(all starlark.Tuple, keywords []starlark.Value) (args starlark.Tuple, kwargs []starlark.Tuple) {
	n := len(all) - len(keywords)
	for i, keyword := range keywords {
		kwargs = append(kwargs, starlark.Tuple{keyword, all[n+i]})
	}
	return all[:n:n], kwargs
}
