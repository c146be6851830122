package schema

import (
	"cmp"
	"errors"
	"fmt"
	"strings"

	"github.com/zclconf/go-cty/cty"
	ctyjson "github.com/zclconf/go-cty/cty/json"

	"github.com/starprov/starprov/runtime"
	"github.com/starprov/starprov/runtime/tfplugin/internal/plugin"
)

// Function describes a provider's function.
type Function struct {
	Name string
	// Object has its documentation, and its parameters in their order. One that refuses None is Required.
	Object
	// IsVariadic says that the last parameter takes any number of arguments.
	IsVariadic bool
	Result     Field
}

// DecodeFunction reads an encoded [plugin.Function].
func DecodeFunction(name string, data []byte) (*Function, error) {
	var wire plugin.Function
	if err := plugin.Decode(data, &wire); err != nil {
		return nil, err
	}
	f := &Function{Name: name, IsVariadic: wire.Variadic != nil}
	f.Doc = cmp.Or(wire.Description, wire.Summary)
	f.Deprecated = wire.Deprecation != ""
	if f.IsVariadic {
		wire.Parameters = append(wire.Parameters, wire.Variadic)
	}
	for _, parameter := range wire.Parameters {
		t, err := ctyjson.UnmarshalType(parameter.Type)
		if err != nil {
			return nil, err
		}
		f.Fields = append(f.Fields, &Field{Name: parameter.Name, Type: t, Doc: parameter.Description, Required: !parameter.TakesNull, Optional: parameter.TakesNull})
	}
	var err error
	f.Result.Type, err = ctyjson.UnmarshalType(cmp.Or(wire.Return, &plugin.Return{}).Type)
	return f, err
}

// Signature is how a script calls it: "arn_parse(arn)".
func (f *Function) Signature() string {
	names := f.Names()
	if f.IsVariadic {
		names[len(names)-1] = "*" + names[len(names)-1]
	}
	return f.Name + "(" + strings.Join(names, ", ") + ")"
}

// Parameter returns the one that takes the argument at an index.
func (f *Function) Parameter(index int) *Field { return f.Fields[min(index, len(f.Fields)-1)] }

// Arguments converts a script's arguments, and reports all that is wrong with them. Paths become relative to dir.
func (f *Function) Arguments(given []runtime.Value, dir string) ([]cty.Value, error) {
	if len(given) != len(f.Fields) && (!f.IsVariadic || len(given) < len(f.Fields)-1) {
		return nil, &runtime.Diagnostic{Summary: fmt.Sprintf("%s got %d arguments", f.Name, len(given)), Hint: "call it as " + f.Signature()}
	}
	c := converter{owner: f.Name, dir: dir}
	arguments := make([]cty.Value, len(given))
	for i, argument := range given {
		parameter := f.Parameter(i)
		if argument.IsNull() && parameter.Required {
			c.fail(parameter.Name, "", "%s cannot be None", parameter.Name)
		}
		arguments[i] = c.value(parameter.Type, argument, parameter.Name)
	}
	return arguments, errors.Join(c.faults...)
}

// ResultOf converts what the provider returned.
func (f *Function) ResultOf(v cty.Value) runtime.Value { return newExtras().value(v, &f.Result, "") }
