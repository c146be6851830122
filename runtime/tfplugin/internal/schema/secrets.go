package schema

import (
	"slices"

	"github.com/zclconf/go-cty/cty"

	"github.com/starprov/starprov/runtime"
)

// Rewrite returns v with replace applied to all its parts, innermost first.
func Rewrite(v runtime.Value, replace func(runtime.Value) runtime.Value) runtime.Value {
	return replace(MapParts(v, func(_ int, _ string, part runtime.Value) runtime.Value { return Rewrite(part, replace) }))
}

// MapParts returns a list or a dict with each part replaced, and any other value as it is.
func MapParts(v runtime.Value, replace func(index int, key string, part runtime.Value) runtime.Value) runtime.Value {
	var result runtime.Value
	switch v.Kind() {
	case runtime.KindMap:
		fields := make([]runtime.Field, 0, v.Len())
		for key, part := range v.Fields() {
			fields = append(fields, runtime.Field{Key: key, Value: replace(len(fields), key, part)})
		}
		result = runtime.Map(fields...)
	case runtime.KindList:
		items := make([]runtime.Value, v.Len())
		for i := range items {
			items[i] = replace(i, "", v.Index(i))
		}
		result = runtime.List(items...)
	default:
		return v
	}
	if v.IsSecret() {
		return result.Secret()
	}
	return result
}

// KeepSecret makes attributes secret where source is, and wherever they repeat one of its secret
// strings, as tags_all does of tags.
func KeepSecret(attributes, source runtime.Value) runtime.Value {
	return KeepSecretText(secretWhere(attributes, []runtime.Value{source}), source)
}

// KeepSecretText makes those strings secret that are secret somewhere in source.
func KeepSecretText(attributes, source runtime.Value) runtime.Value {
	if !source.HasSecret() {
		return attributes
	}
	secrets := map[string]bool{}
	Rewrite(source, func(part runtime.Value) runtime.Value {
		if part.IsSecret() && part.AsString() != "" {
			secrets[part.AsString()] = true
		}
		return part
	})
	return Rewrite(attributes, func(part runtime.Value) runtime.Value {
		if secrets[part.AsString()] {
			return part.Secret()
		}
		return part
	})
}

// secretWhere marks v wherever any of the sources is secret. A provider may reorder a list, so what
// is secret in one item is secret in all; and a script may give a list of one dict as that dict.
func secretWhere(v runtime.Value, sources []runtime.Value) runtime.Value {
	var parts []runtime.Value
	for _, source := range sources {
		if source.Kind() == runtime.KindList && !source.IsSecret() {
			parts = slices.AppendSeq(parts, source.Items())
		} else {
			parts = append(parts, source)
		}
	}
	parts = slices.DeleteFunc(parts, func(part runtime.Value) bool { return !part.HasSecret() })
	switch {
	case len(parts) == 0 || v.IsNull():
		return v
	case v.Kind() != runtime.KindList && v.Kind() != runtime.KindMap,
		slices.ContainsFunc(parts, runtime.Value.IsSecret):
		return v.Secret()
	}
	return MapParts(v, func(_ int, key string, item runtime.Value) runtime.Value {
		if v.Kind() == runtime.KindList {
			return secretWhere(item, parts)
		}
		inner := make([]runtime.Value, len(parts))
		for i, part := range parts {
			inner[i] = part.Get(key)
		}
		return secretWhere(item, inner)
	})
}

// WithSensitiveUnknown returns v with the values of sensitive attributes hidden.
func (o *Object) WithSensitiveUnknown(v cty.Value) cty.Value {
	return o.mapFields(v, func(f *Field, value cty.Value) cty.Value {
		if f.Sensitive && !value.IsNull() {
			return cty.UnknownVal(f.Type)
		}
		return value
	})
}
