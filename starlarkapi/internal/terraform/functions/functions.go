// Package functions holds the functions that a Terraform module may call.
//
// A value with any mark is sensitive, and marks of any type pass through a call.
package functions

import (
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"slices"
	"strings"
	"sync"

	"github.com/hashicorp/hcl/v2"
	"github.com/zclconf/go-cty/cty"
	"github.com/zclconf/go-cty/cty/function"
)

// namespace may stand before the name of any function.
const namespace = "core::"

type table = map[string]function.Function

// Environment is what the functions that are not pure depend on.
type Environment struct {
	Files Files
	// Apply is nil until changes are being made. Till then timestamp, plantimestamp, uuid and bcrypt
	// give unknown values, so that no plan shows a value that its apply will not use.
	Apply *Apply
}

var pureContext = sync.OnceValue(func() *hcl.EvalContext {
	all := guarded(pure())
	maps.Copy(all, catching())
	return &hcl.EvalContext{Functions: withNamespace(all)}
})

// Context returns a context with every function and no variables. Callers put theirs in a child of it.
// It is cheap. Unless env has an Apply, it is as safe for concurrent use as env.Files.
func Context(env Environment) *hcl.EvalContext {
	context := pureContext().NewChild()
	all := fileFunctions(env.Files)
	maps.Copy(all, templateFunctions(env.Files, context))
	maps.Copy(all, volatileFunctions(env.Apply))
	context.Functions = withNamespace(guarded(all))
	return context
}

// Names returns the names of all functions, sorted.
func Names() []string {
	names := slices.Collect(maps.Keys(pureContext().Functions))
	names = slices.AppendSeq(names, maps.Keys(Context(Environment{}).Functions))
	slices.Sort(names)
	return slices.DeleteFunc(names, func(name string) bool { return strings.HasPrefix(name, namespace) })
}

// ReadsFile reports whether the named function reads what is at the path in its first argument.
func ReadsFile(name string) bool {
	name = strings.TrimPrefix(name, namespace)
	return strings.HasPrefix(name, "file") || name == "templatefile"
}

// NeedsApply reports whether a call of the named function may stay unknown without [Environment.Apply].
// A template does only if it calls such a function.
func NeedsApply(name string) bool {
	name = strings.TrimPrefix(name, namespace)
	return slices.Contains([]string{"timestamp", "plantimestamp", "uuid", "bcrypt", "templatefile", "templatestring"}, name)
}

func withNamespace(plain table) table {
	both := make(table, 2*len(plain))
	for name, f := range plain {
		both[name] = f
		both[namespace+name] = f
	}
	return both
}

func guarded(all table) table {
	for name, f := range all {
		all[name] = guard(f)
	}
	return all
}

// guard keeps sensitive arguments and Go's stack traces out of f's errors.
func guard(f function.Function) function.Function {
	spec := &function.Spec{
		Params:   f.Params(),
		VarParam: f.VarParam(),
		Type:     function.StaticReturnType(cty.DynamicPseudoType),
		Impl: func(args []cty.Value, _ cty.Type) (cty.Value, error) {
			result, err := f.Call(args)
			if err != nil {
				return cty.NilVal, presentable(err, args)
			}
			return result, nil
		},
	}
	for i, p := range spec.Params {
		spec.Params[i] = anything(p.Name, p.Type)
	}
	if spec.VarParam != nil {
		*spec.VarParam = anything(spec.VarParam.Name, spec.VarParam.Type)
	}
	return function.New(spec)
}

func presentable(err error, args []cty.Value) error {
	if _, panicked := errors.AsType[function.PanicError](err); panicked {
		return errors.New("it has no result for these arguments")
	}
	if !slices.ContainsFunc(args, cty.Value.ContainsMarked) {
		return err
	}
	if errors.Is(err, fs.ErrNotExist) {
		return fmt.Errorf("%w; its name is not shown, since an argument is sensitive", fs.ErrNotExist)
	}
	hidden := errors.New("the reason is not shown, since an argument is sensitive")
	if bad, ok := errors.AsType[function.ArgError](err); ok {
		return function.NewArgError(bad.Index, hidden)
	}
	return hidden
}

// anything is a parameter that also takes null, unknown and marked values.
func anything(name string, of cty.Type) function.Parameter {
	return function.Parameter{Name: name, Type: of, AllowNull: true, AllowUnknown: true, AllowDynamicType: true, AllowMarked: true}
}

func notNull(b *cty.RefinementBuilder) *cty.RefinementBuilder { return b.NotNull() }

// typed makes a function with one result type, which is called with known and unmarked arguments.
func typed(result cty.Type, params []function.Parameter, call func(args []cty.Value) (cty.Value, error)) function.Function {
	return function.New(&function.Spec{
		Params:       params,
		Type:         function.StaticReturnType(result),
		RefineResult: notNull,
		Impl:         func(args []cty.Value, _ cty.Type) (cty.Value, error) { return call(args) },
	})
}

func stringParams(names ...string) []function.Parameter {
	params := make([]function.Parameter, len(names))
	for i, name := range names {
		params[i] = function.Parameter{Name: name, Type: cty.String}
	}
	return params
}

// transform makes a function from one string to another.
func transform(param string, call func(string) (string, error)) function.Function {
	return typed(cty.String, stringParams(param), func(args []cty.Value) (cty.Value, error) {
		result, err := call(args[0].AsString())
		return cty.StringVal(result), err
	})
}

func infallible(call func(string) string) func(string) (string, error) {
	return func(text string) (string, error) { return call(text), nil }
}
