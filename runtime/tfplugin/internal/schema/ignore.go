package schema

import (
	"errors"
	"fmt"
	"strconv"
	"strings"

	"github.com/zclconf/go-cty/cty"

	"github.com/starprov/starprov/runtime"
)

// CheckIgnored reports the paths of ignore_changes that lead nowhere in the arguments.
func (o *Object) CheckIgnored(paths []string) error {
	var faults []error
	for _, path := range paths {
		if problem, hint := o.checkIgnored(path); problem != "" {
			faults = append(faults, &runtime.Diagnostic{
				Summary:  fmt.Sprintf("ignore_changes names %q, but %s", path, problem),
				Hint:     hint,
				Argument: "lifecycle",
			})
		}
	}
	return errors.Join(faults...)
}

func (o *Object) checkIgnored(path string) (problem, hint string) {
	switch {
	case path == "*":
		return "", ""
	case path == "": // it would stand for the whole object
		return "that is no argument", "leave it out"
	case strings.HasSuffix(path, "*"): // it would pass for a key that no map has
		return "a path takes no wildcard", `name each key, or the whole argument`
	}
	problem, hint = checkPath(o.Type, path)
	switch {
	case path == "all":
		hint = `"*" stands for every argument`
	case strings.Contains(path, "["):
		hint = `join the steps with dots, as in "tags.Name"`
	}
	return problem, hint
}

func checkPath(t cty.Type, path string) (problem, hint string) {
	step, rest, _ := strings.Cut(path, ".")
	switch {
	case path == "" || t == cty.DynamicPseudoType || t.IsTupleType():
		return "", ""
	case t.IsObjectType() && t.HasAttribute(step):
		return checkPath(t.AttributeType(step), rest)
	case t.IsObjectType():
		return "there is no argument " + step, runtime.DidYouMean(step, objectOf(t, true).Names())
	case t.IsMapType() && t.ElementType().IsPrimitiveType():
		return "", ""
	case t.IsMapType(), t.IsListType() && isIndex(step):
		return checkPath(t.ElementType(), rest)
	case t.IsListType():
		return checkPath(t.ElementType(), path)
	case t.IsSetType():
		return "the items of a set cannot be told apart", "ignore the whole set"
	}
	return fmt.Sprintf("a %s has no part %s", typeName(t), step), ""
}

func isIndex(step string) bool {
	_, err := strconv.ParseUint(step, 10, 31)
	return err == nil
}

// IgnoreChanges returns config with the prior value at each path, which passed CheckIgnored.
func (o *Object) IgnoreChanges(prior, config cty.Value, paths []string) cty.Value {
	if len(paths) == 0 || !present(prior) {
		return config
	}
	// What only the provider may set must not reach it as configuration.
	prior = o.mapFields(prior, func(f *Field, value cty.Value) cty.Value {
		if !f.Settable() {
			return cty.NullVal(f.Type)
		}
		return value
	})
	restored := Restore(prior, config, paths)
	return mapElements(restored, func(name, value cty.Value) cty.Value {
		// The older SDK offers id as optional, yet refuses it. State has no write-only value to restore.
		if f := o.Field(name.AsString()); f.WriteOnly || f.Name == "id" && f.Computed {
			return attribute(config, f)
		}
		return value
	})
}

// Restore returns v with the prior value at each path.
func Restore(prior, v cty.Value, paths []string) cty.Value {
	for _, path := range paths {
		if path == "*" {
			return prior
		}
		v = restore(prior, v, path)
	}
	return v
}

func restore(prior, v cty.Value, path string) cty.Value {
	t := v.Type()
	step, rest, _ := strings.Cut(path, ".")
	switch {
	case path == "" && prior.IsNull():
		return cty.NullVal(t)
	case path == "":
		return prior
	case !v.IsKnown() || t.IsPrimitiveType() || t.IsSetType():
		return v
	case t.IsMapType() && t.ElementType().IsPrimitiveType():
		return restoreKey(prior, v, path) // a key may hold dots
	case v.IsNull() || prior.IsNull():
		return v
	case !isKeyed(t) && !isIndex(step):
		return mapElements(v, func(key, item cty.Value) cty.Value { return restore(child(prior, key), item, path) })
	case t.IsMapType() && rest == "":
		return restoreKey(prior, v, step)
	}
	return mapElements(v, func(key, item cty.Value) cty.Value {
		if keyText(key) != step {
			return item
		}
		return restore(child(prior, key), item, rest)
	})
}

// restoreKey also adds or removes the key.
func restoreKey(prior, v cty.Value, key string) cty.Value {
	entries := map[string]cty.Value{}
	if present(v) {
		for name, item := range v.Elements() {
			entries[name.AsString()] = item
		}
	}
	if old := child(prior, cty.StringVal(key)); !old.IsNull() {
		entries[key] = old
	} else {
		delete(entries, key)
	}
	if len(entries) == 0 && (v.IsNull() || prior.IsNull()) {
		return cty.NullVal(v.Type())
	}
	return keyed(v.Type(), entries)
}
