// Package apicheck keeps the Go API of the last release working, and makes each addition to it deliberate.
//
// Its test describes the public packages, one fact a line, and compares the lines with two files.
// testdata/released.txt is the API of the last release, and each of its lines must stay true.
// testdata/added.txt is what has been exported since. To rewrite it:
//
//	go test ./internal/apicheck -update
//
// After a release, to start again from the source of that release:
//
//	go test ./internal/apicheck -update -release FOLDER
package apicheck

import (
	"fmt"
	"go/types"
	"slices"
	"strings"
)

// Describe lists what another program can rely on in the packages, sorted. Each line starts with the
// name that it is about, less the path of the module.
//
// A type goes by the name that it has in released, an earlier result of Describe. So no line changes when
// a type moves to another package and leaves an alias behind.
// It leaves out the names in ownUse, as in "runtime/value.Keys".
func Describe(module string, packages []*types.Package, released []string, ownUse ...string) []string {
	d := &describer{module: module, names: map[*types.TypeName]string{}}
	var exported []types.Object
	for _, pkg := range packages {
		for _, name := range pkg.Scope().Names() {
			if object := pkg.Scope().Lookup(name); object.Exported() && !slices.Contains(ownUse, d.qualified(object)) {
				exported = append(exported, object)
			}
		}
	}
	d.nameTypes(exported, released)
	for _, object := range exported {
		d.object(object)
	}
	slices.Sort(d.lines)
	return d.lines
}

// Missing returns the lines of want that are not in got.
func Missing(want, got []string) []string {
	sorted := slices.Sorted(slices.Values(got))
	return slices.DeleteFunc(slices.Clone(want), func(line string) bool {
		_, found := slices.BinarySearch(sorted, line)
		return found
	})
}

type describer struct {
	module string
	names  map[*types.TypeName]string // the one name by which each type of the module goes
	lines  []string
}

func (d *describer) add(format string, args ...any) {
	d.lines = append(d.lines, fmt.Sprintf(format, args...))
}

// nameTypes chooses among the public names of each type: the released one, else the type's own, else an alias.
func (d *describer) nameTypes(exported []types.Object, released []string) {
	wasReleased := map[string]bool{}
	for _, line := range released {
		name, fact, _ := strings.Cut(line, " ")
		wasReleased[name] = wasReleased[name] || strings.HasPrefix(fact, "type ")
	}
	preferences := []func(*types.TypeName) bool{
		func(t *types.TypeName) bool { return wasReleased[d.qualified(t)] },
		func(t *types.TypeName) bool { return !t.IsAlias() },
		func(*types.TypeName) bool { return true },
	}
	for _, prefers := range preferences {
		for _, object := range exported {
			name, isType := object.(*types.TypeName)
			if !isType || !prefers(name) {
				continue
			}
			named, isNamed := types.Unalias(name.Type()).(*types.Named)
			if isNamed && named.TypeArgs() == nil && d.owns(named.Obj()) && d.names[named.Obj()] == "" {
				d.names[named.Obj()] = d.qualified(name)
			}
		}
	}
}

func (d *describer) owns(object types.Object) bool {
	return object.Pkg() != nil && strings.HasPrefix(object.Pkg().Path(), d.module+"/")
}

func (d *describer) qualified(object types.Object) string {
	if object.Pkg() == nil {
		return object.Name()
	}
	return strings.TrimPrefix(object.Pkg().Path(), d.module+"/") + "." + object.Name()
}

func (d *describer) object(object types.Object) {
	name := d.qualified(object)
	switch object := object.(type) {
	case *types.Const:
		d.add("%s const %s = %s", name, d.spell(object.Type()), object.Val().ExactString())
	case *types.Var:
		d.add("%s var %s", name, d.spell(object.Type()))
	case *types.Func:
		d.add("%s %s", name, d.spell(object.Type()))
	case *types.TypeName:
		named, isNamed := types.Unalias(object.Type()).(*types.Named)
		if isNamed && d.names[named.Obj()] == name {
			d.definition(name, named)
		} else {
			d.add("%s alias %s", name, d.spell(object.Type()))
		}
	}
}

func (d *describer) definition(name string, named *types.Named) {
	kind := "type " + d.typeParameters(named.TypeParams())
	switch underlying := named.Underlying().(type) {
	case *types.Interface:
		// One line holds all the methods, since one more breaks every implementation.
		d.add("%s %s%s", name, kind, d.spell(underlying))
		return
	case *types.Struct:
		d.add("%s %sstruct", name, kind)
		d.fields(name, named)
		if types.Comparable(named) {
			d.add("%s comparable", name)
		}
	default:
		d.add("%s %s%s", name, kind, d.spell(underlying))
	}
	ofValue := types.NewMethodSet(named)
	for selection := range types.NewMethodSet(types.NewPointer(named)).Methods() {
		method := selection.Obj()
		switch {
		case !method.Exported():
		case ofValue.Lookup(nil, method.Name()) != nil:
			d.add("%s.%s method %s", name, method.Name(), d.spell(method.Type()))
		default:
			d.add("%s.%s pointer method %s", name, method.Name(), d.spell(method.Type()))
		}
	}
}

// fields tells a struct's own fields from those that embedding promotes, which a literal cannot set.
func (d *describer) fields(name string, named *types.Named) {
	seen := map[*types.Struct]bool{}
	var visit func(t types.Type, kind string)
	visit = func(t types.Type, kind string) {
		if pointer, ok := types.Unalias(t).(*types.Pointer); ok {
			t = pointer.Elem()
		}
		structure, ok := t.Underlying().(*types.Struct)
		if !ok || seen[structure] {
			return
		}
		seen[structure] = true
		for i := range structure.NumFields() {
			field := structure.Field(i)
			selected, _, _ := types.LookupFieldOrMethod(named, true, nil, field.Name())
			if field.Exported() && selected == field {
				d.add("%s.%s %s %s", name, field.Name(), kind, d.fieldType(structure, i))
			}
			if field.Embedded() {
				visit(field.Type(), "promoted field")
			}
		}
	}
	visit(named, "field")
}
