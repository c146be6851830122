package functions

import (
	"errors"
	"fmt"

	"github.com/hashicorp/hcl/v2"
	"github.com/hashicorp/hcl/v2/hclsyntax"
	"github.com/zclconf/go-cty/cty"
	"github.com/zclconf/go-cty/cty/function"
)

const deepestTemplate = 1024

var errTooDeep = fmt.Errorf("templates render each other more than %d deep", deepestTemplate)

// renderer renders templates at one depth.
type renderer struct {
	files Files
	// functions is what a template may call.
	functions *hcl.EvalContext
	depth     int
}

func templateFunctions(files Files, functions *hcl.EvalContext) table {
	return renderer{files: files, functions: functions}.table()
}

func (r renderer) table() table {
	return table{
		"templatefile": function.New(&function.Spec{
			Params: append(stringParams("path"), function.Parameter{Name: "vars", Type: cty.DynamicPseudoType}),
			Type:   function.StaticReturnType(cty.DynamicPseudoType),
			Impl: func(args []cty.Value, _ cty.Type) (cty.Value, error) {
				text, err := readText(r.files, args[0].AsString())
				if err != nil {
					return cty.NilVal, err
				}
				return r.render(args[0].AsString(), text, args[1])
			},
		}),
		"templatestring": function.New(&function.Spec{
			Params: append(stringParams("data"), function.Parameter{Name: "vars", Type: cty.DynamicPseudoType, AllowMarked: true}),
			Type:   function.StaticReturnType(cty.DynamicPseudoType),
			Impl: func(args []cty.Value, _ cty.Type) (cty.Value, error) {
				return r.render("the template", args[0].AsString(), args[1])
			},
		}),
	}
}

func (r renderer) render(name, text string, vars cty.Value) (cty.Value, error) {
	if r.depth >= deepestTemplate {
		return cty.NilVal, errTooDeep
	}
	if !vars.Type().IsMapType() && !vars.Type().IsObjectType() {
		return cty.NilVal, wrongType(1, vars, "a map or an object")
	}
	template, problems := hclsyntax.ParseTemplate([]byte(text), name, hcl.InitialPos)
	if problems.HasErrors() {
		return cty.NilVal, problems
	}
	scope := r.functions.NewChild()
	scope.Functions = withNamespace(guarded(renderer{r.files, r.functions, r.depth + 1}.table()))
	vars, marks := vars.Unmark()
	scope.Variables = vars.AsValueMap()
	for key := range scope.Variables {
		if !hclsyntax.ValidIdentifier(key) {
			return cty.NilVal, function.NewArgErrorf(1, "%q cannot be the name of a variable", key)
		}
	}
	for _, read := range template.Variables() {
		if _, given := scope.Variables[read.RootName()]; !given {
			return cty.NilVal, function.NewArgErrorf(1, "it has no %q, which %s:%d reads", read.RootName(), name, read.SourceRange().Start.Line)
		}
	}
	result, problems := template.Value(scope)
	if problems.HasErrors() {
		return cty.NilVal, innermost(problems)
	}
	return result.WithMarks(marks), nil
}

// innermost keeps the error of an endless recursion from being wrapped at every depth.
func innermost(problems hcl.Diagnostics) error {
	for _, problem := range problems {
		call, ok := hcl.DiagnosticExtra[hclsyntax.FunctionCallDiagExtra](problem)
		if ok && errors.Is(call.FunctionCallError(), errTooDeep) {
			return errTooDeep
		}
	}
	return problems
}
