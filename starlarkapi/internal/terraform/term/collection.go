package term

import (
	"context"
	"math/big"

	"github.com/zclconf/go-cty/cty"

	"github.com/starprov/starprov/runtime"
	"github.com/starprov/starprov/runtime/program"
	"github.com/starprov/starprov/runtime/value"
)

// Collection is a tuple or an object whose elements can be read one by one.
type Collection struct {
	isObject bool
	keys     []string
	items    []Node

	places map[string]int
	whole  *Term
	splats map[string]*Collection
}

// Tuple returns a tuple.
func Tuple(items []Node) *Collection { return &Collection{items: items} }

// Object returns an object, whose keys must differ.
func Object(keys []string, items []Node) *Collection {
	return &Collection{isObject: true, keys: keys, items: items}
}

// Part implements [Node].
func (c *Collection) Part(_ runtime.Pos, key cty.Value) Node {
	switch {
	case c.isObject && key.Type() == cty.String:
		if c.places == nil {
			c.places = make(map[string]int, len(c.keys))
			for i, key := range c.keys {
				c.places[key] = i
			}
		}
		if i, found := c.places[key.AsString()]; found {
			return c.items[i]
		}
	case !c.isObject && key.Type() == cty.Number:
		i, accuracy := key.AsBigFloat().Int64()
		if accuracy == big.Exact && i >= 0 && i < int64(len(c.items)) {
			return c.items[i]
		}
	}
	return nil
}

// Splat returns the tuple of one attribute of each element of a tuple, or nil if it has to be taken from the whole.
func (c *Collection) Splat(pos runtime.Pos, name string) Node {
	if c.isObject {
		return nil
	}
	if c.splats[name] == nil {
		parts := make([]Node, len(c.items))
		for i, item := range c.items {
			parts[i] = item.Part(pos, cty.StringVal(name))
			if parts[i] == nil {
				return nil
			}
		}
		if c.splats == nil {
			c.splats = map[string]*Collection{}
		}
		c.splats[name] = Tuple(parts)
	}
	return c.splats[name]
}

// Whole implements [Node].
func (c *Collection) Whole(pos runtime.Pos) *Term {
	if c.whole != nil {
		return c.whole
	}
	terms := make([]*Term, len(c.items))
	statics := make([]cty.Value, len(c.items))
	isConstant := true
	for i, item := range c.items {
		terms[i] = item.Whole(pos)
		statics[i] = terms[i].Static
		isConstant = isConstant && terms[i].isConstant
	}
	c.whole = &Term{Static: c.assemble(statics), isConstant: isConstant, parts: c}
	if isConstant {
		return c.whole
	}
	if c.isObject {
		c.whole.plain = runtime.MapOf(c.keys, exprs(terms, (*Term).Expr))
	} else {
		c.whole.plain = runtime.ListOf(exprs(terms, (*Term).Expr)...)
	}
	c.whole.makeTyped = func() *runtime.Expr { return program.Partial(pos, c.compute, nil, exprs(terms, (*Term).TypedExpr)...) }
	return c.whole
}

func exprs(terms []*Term, of func(*Term) *runtime.Expr) []*runtime.Expr {
	all := make([]*runtime.Expr, len(terms))
	for i, t := range terms {
		all[i] = of(t)
	}
	return all
}

func (c *Collection) assemble(items []cty.Value) cty.Value {
	if !c.isObject {
		return cty.TupleVal(items)
	}
	attributes := make(map[string]cty.Value, len(items))
	for i, item := range items {
		attributes[c.keys[i]] = item
	}
	return cty.ObjectVal(attributes)
}

func (c *Collection) compute(_ context.Context, inputs []runtime.Value) (runtime.Value, error) {
	items := make([]cty.Value, len(inputs))
	for i, input := range inputs {
		items[i] = input.Native().(native).value
	}
	if c.isObject {
		return value.MapFrom(c.keys, inputs).WithNative(native{c.assemble(items)}), nil
	}
	return runtime.List(inputs...).WithNative(native{c.assemble(items)}), nil
}
