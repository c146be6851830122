package schema

import (
	"slices"
	"strings"

	"github.com/zclconf/go-cty/cty"

	"github.com/starprov/starprov/runtime"
	"github.com/starprov/starprov/runtime/internal/mask"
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

// KeepSecret makes attributes secret where arguments are, and wherever they repeat one of their secret
// strings, as tags_all does of tags.
func KeepSecret(attributes, arguments runtime.Value) runtime.Value {
	if !arguments.HasSecret() {
		return attributes
	}
	secrets := secretsOf(arguments)
	return Rewrite(secretWhere(attributes, []runtime.Value{arguments}), func(part runtime.Value) runtime.Value {
		if secrets.foundIn(part) {
			return part.Secret()
		}
		return part
	})
}

// secretTexts holds the secret strings of a value.
type secretTexts map[string]bool

func secretsOf(v runtime.Value) secretTexts {
	secrets := secretTexts{}
	Rewrite(v, func(part runtime.Value) runtime.Value {
		if part.IsSecret() && part.AsString() != "" {
			secrets[part.AsString()] = true
		}
		return part
	})
	return secrets
}

// foundIn reports whether v is one of the secrets, or holds one that is too long to be there by chance.
func (s secretTexts) foundIn(v runtime.Value) bool {
	text := v.AsString()
	if s[text] || len(text) <= mask.MinDistinct {
		return s[text]
	}
	for secret := range s {
		if len(secret) >= mask.MinDistinct && strings.Contains(text, secret) {
			return true
		}
	}
	return false
}

// InheritSecrets makes secret what was so in prior, and whatever is new and repeats one of its secrets.
// With byPlace, so is whatever has taken a secret's place.
//
// Nothing that was open and has not changed becomes secret, even if it reads like one, as a database's
// name and password may. Whatever reads it would take that for a change.
func InheritSecrets(attributes, prior runtime.Value, byPlace bool) runtime.Value {
	if !prior.HasSecret() {
		return attributes
	}
	return inheritance{secretsOf(prior), byPlace}.mark(attributes, []runtime.Value{prior})
}

type inheritance struct {
	secrets secretTexts
	byPlace bool
}

// mark takes all that stood in v's place: a provider may reorder a list.
func (h inheritance) mark(v runtime.Value, before []runtime.Value) runtime.Value {
	if v.IsNull() {
		return v
	}
	if h.isSecret(v, before) {
		return v.Secret()
	}
	var items []runtime.Value
	if v.Kind() == runtime.KindList {
		for _, list := range before {
			items = slices.AppendSeq(items, list.Items())
		}
	}
	return MapParts(v, func(_ int, key string, part runtime.Value) runtime.Value {
		if v.Kind() == runtime.KindList {
			return h.mark(part, items)
		}
		return h.mark(part, under(key, before))
	})
}

func (h inheritance) isSecret(v runtime.Value, before []runtime.Value) bool {
	repeats := h.secrets.foundIn(v)
	secretPlace := slices.ContainsFunc(before, runtime.Value.IsSecret)
	if !repeats && !secretPlace {
		return false
	}
	same := func(old runtime.Value) bool { return old.AsString() == v.AsString() && old.Equal(v) }
	if slices.ContainsFunc(before, same) {
		return slices.ContainsFunc(before, func(old runtime.Value) bool { return old.IsSecret() && same(old) })
	}
	return repeats || h.byPlace
}

func under(key string, dicts []runtime.Value) []runtime.Value {
	values := make([]runtime.Value, len(dicts))
	for i, dict := range dicts {
		values[i] = dict.Get(key)
	}
	return values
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
		return secretWhere(item, under(key, parts))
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
