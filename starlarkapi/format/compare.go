package format

import (
	"reflect"
	"slices"
	"strings"

	"go.starlark.net/syntax"
)

// equivalent reports whether two scripts have the same syntax tree and the same comments.
func equivalent(before, after string) bool {
	a, errA := parse(before)
	b, errB := parse(after)
	return errA == nil && errB == nil && sameTree(reflect.ValueOf(a.Stmts), reflect.ValueOf(b.Stmts)) &&
		slices.Equal(comments(before), comments(after))
}

func comments(text string) (all []string) {
	for kind, token := range tokens(text) {
		if kind == comment {
			all = append(all, strings.TrimSpace(token))
		}
	}
	slices.Sort(all)
	return all
}

// sameTree ignores positions and parentheses. It goes by reflection so that it overlooks no field,
// also of nodes that Starlark may gain.
func sameTree(a, b reflect.Value) bool {
	a, b = bare(a), bare(b)
	if !a.IsValid() || !b.IsValid() {
		return a.IsValid() == b.IsValid()
	}
	if a.Type() != b.Type() {
		return false
	}
	switch node := a.Interface().(type) {
	case syntax.Position:
		return true
	case syntax.Literal:
		other := b.Interface().(syntax.Literal)
		return node.Token == other.Token && reflect.DeepEqual(node.Value, other.Value)
	}
	switch a.Kind() {
	case reflect.Struct:
		for i := range a.NumField() {
			if a.Field(i).CanInterface() && !sameTree(a.Field(i), b.Field(i)) {
				return false
			}
		}
		return true
	case reflect.Slice:
		same := a.Len() == b.Len()
		for i := 0; same && i < a.Len(); i++ {
			same = sameTree(a.Index(i), b.Index(i))
		}
		return same
	}
	return a.Equal(b)
}

// bare looks through pointers, interfaces and parentheses.
func bare(v reflect.Value) reflect.Value {
	for {
		switch {
		case v.Kind() == reflect.Pointer || v.Kind() == reflect.Interface:
			v = v.Elem()
		case v.IsValid() && v.Type() == reflect.TypeFor[syntax.ParenExpr]():
			v = v.FieldByName("X")
		default:
			return v
		}
	}
}
