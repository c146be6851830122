package schema

import (
	"slices"

	"github.com/zclconf/go-cty/cty"
)

// Propose returns the state that a provider starts planning from: the configuration, with what the
// provider computed earlier wherever the configuration is silent.
func (o *Object) Propose(prior, config cty.Value) cty.Value {
	if !present(config) || !present(prior) {
		return config
	}
	fields := make(map[string]cty.Value, len(o.Fields))
	for _, f := range o.Fields {
		fields[f.Name] = f.propose(prior.GetAttr(f.Name), config.GetAttr(f.Name))
	}
	return cty.ObjectVal(fields)
}

func (f *Field) propose(prior, config cty.Value) cty.Value {
	switch {
	case f.Computed && config.IsNull() && !f.wasConfigured(prior):
		return prior
	case f.Nested == nil || !present(config) || !present(prior):
		return config
	case f.isSingle():
		return f.Nested.Propose(prior, config)
	case f.Nesting == Set:
		return f.Nested.proposeSet(prior, config)
	}
	return mapElements(config, func(key, element cty.Value) cty.Value { return f.Nested.Propose(child(prior, key), element) })
}

// proposeSet pairs elements, which have no keys, by whether the configuration would leave them be.
func (o *Object) proposeSet(prior, config cty.Value) cty.Value {
	unpaired := prior.AsValueSlice()
	return mapElements(config, func(_, element cty.Value) cty.Value {
		i := slices.IndexFunc(unpaired, func(old cty.Value) bool { return o.leavesAlone(old, element) })
		if i < 0 {
			return element
		}
		old := unpaired[i]
		unpaired = slices.Delete(unpaired, i, i+1)
		return old
	})
}

func (o *Object) leavesAlone(prior, config cty.Value) bool {
	if !present(prior) || !present(config) {
		return Equal(prior, config)
	}
	return !slices.ContainsFunc(o.Fields, func(f *Field) bool {
		old := prior.GetAttr(f.Name)
		return !Equal(old, f.propose(old, config.GetAttr(f.Name)))
	})
}

// wasConfigured reports whether a nested value holds something that only a script can have set.
// Leaving such a value out means "remove it", not "let the provider keep it".
func (f *Field) wasConfigured(v cty.Value) bool {
	if f.Nested == nil || !f.Optional || !present(v) {
		return false
	}
	objects := []cty.Value{v}
	if !f.isSingle() {
		objects = v.AsValueSlice()
	}
	for _, object := range objects {
		for _, inner := range f.Nested.Fields {
			if value := attribute(object, inner); !inner.Computed && !value.IsNull() || inner.wasConfigured(value) {
				return true
			}
		}
	}
	return false
}
