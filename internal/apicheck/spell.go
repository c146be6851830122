package apicheck

import (
	"fmt"
	"go/types"
	"strings"
)

// spell writes a type without its aliases and the names of its parameters, neither of which a caller can
// depend on. types.TypeString keeps both.
func (d *describer) spell(t types.Type) string {
	switch t := types.Unalias(t).(type) {
	case *types.Named:
		return d.nameOf(t.Origin()) + d.typeArguments(t.TypeArgs())
	case *types.Basic:
		return types.Typ[t.Kind()].Name()
	case *types.Pointer:
		return "*" + d.spell(t.Elem())
	case *types.Slice:
		return "[]" + d.spell(t.Elem())
	case *types.Array:
		return fmt.Sprintf("[%d]%s", t.Len(), d.spell(t.Elem()))
	case *types.Map:
		return fmt.Sprintf("map[%s]%s", d.spell(t.Key()), d.spell(t.Elem()))
	case *types.Chan:
		keyword := map[types.ChanDir]string{types.SendRecv: "chan ", types.SendOnly: "chan<- ", types.RecvOnly: "<-chan "}
		return keyword[t.Dir()] + d.spell(t.Elem())
	case *types.Signature:
		return "func" + d.signature(t)
	case *types.Struct:
		var fields []string
		for i := range t.NumFields() {
			fields = append(fields, t.Field(i).Name()+" "+d.fieldType(t, i))
		}
		return "struct{" + strings.Join(fields, "; ") + "}"
	case *types.Interface:
		if !t.IsMethodSet() {
			return t.String()
		}
		var methods []string
		for method := range t.Methods() {
			if method.Exported() {
				methods = append(methods, method.Name()+d.signature(method.Signature()))
			}
		}
		// No other package can implement such an interface, whatever those methods are called.
		if len(methods) < t.NumMethods() {
			methods = append(methods, "unexported methods")
		}
		return "interface{" + strings.Join(methods, "; ") + "}"
	default:
		return t.String()
	}
}

// nameOf also describes a type that has no public name, on first meeting it: a caller can still use its
// fields and methods.
func (d *describer) nameOf(named *types.Named) string {
	object := named.Obj()
	if !d.owns(object) {
		return d.qualified(object)
	}
	if d.names[object] == "" {
		d.names[object] = d.qualified(object)
		d.definition(d.names[object], named)
	}
	return d.names[object]
}

func (d *describer) fieldType(structure *types.Struct, i int) string {
	spelled := d.spell(structure.Field(i).Type())
	if tag := structure.Tag(i); tag != "" {
		return spelled + " `" + tag + "`"
	}
	return spelled
}

func (d *describer) signature(s *types.Signature) string {
	parameters := d.tuple(s.Params())
	if s.Variadic() {
		last := len(parameters) - 1
		parameters[last] = "..." + strings.TrimPrefix(parameters[last], "[]")
	}
	spelled := d.typeParameters(s.TypeParams()) + "(" + strings.Join(parameters, ", ") + ")"
	switch results := d.tuple(s.Results()); len(results) {
	case 0:
		return spelled
	case 1:
		return spelled + " " + results[0]
	default:
		return spelled + " (" + strings.Join(results, ", ") + ")"
	}
}

func (d *describer) tuple(tuple *types.Tuple) []string {
	var spelled []string
	for variable := range tuple.Variables() {
		spelled = append(spelled, d.spell(variable.Type()))
	}
	return spelled
}

func (d *describer) typeParameters(list *types.TypeParamList) string {
	var spelled []string
	for parameter := range list.TypeParams() {
		spelled = append(spelled, parameter.String()+" "+d.spell(parameter.Constraint()))
	}
	return bracketed(spelled)
}

func (d *describer) typeArguments(list *types.TypeList) string {
	var spelled []string
	for argument := range list.Types() {
		spelled = append(spelled, d.spell(argument))
	}
	return bracketed(spelled)
}

func bracketed(items []string) string {
	if len(items) == 0 {
		return ""
	}
	return "[" + strings.Join(items, ", ") + "]"
}
