package declare

import (
	"slices"
	"strings"

	"github.com/starprov/starprov/starlarkapi/internal/eval"
	"github.com/starprov/starprov/starlarkapi/internal/param"

	"go.starlark.net/starlark"

	"github.com/starprov/starprov/runtime"
	"github.com/starprov/starprov/starlarkapi/internal/deferred"
)

var variableTypes = []string{"string", "int", "float", "bool", "list", "dict"}

func variableBuiltins() []eval.Builtin {
	return []eval.Builtin{{
		Name: "var", Returns: "the variable's value", Run: declareVariable,
		Doc: "Declares an input. Its value comes from `--var`, `--var-file` or `STARPROV_VAR_name`.",
		Params: []param.Param{
			{Name: "name", Type: param.String, Required: true, Immediate: true, Doc: "The variable's name."},
			{Name: "default", Doc: "Its value if none is given. Without a default, one must be given; `None` makes it optional."},
			{Name: "type", Type: param.String | param.Function, Passing: param.Keyword, Immediate: true, Doc: "One of " + param.QuotedChoices(variableTypes) + ". It is that of the default or the first choice unless given, and else a string."},
			{Name: "secret", Type: param.Bool, Passing: param.Keyword, Immediate: true, Default: "False", Doc: "Makes it a secret, which state keeps by name and not by value."},
			{Name: "help", Type: param.String, Passing: param.Keyword, Immediate: true, Doc: "What it is for; shown when it is missing."},
			{Name: "choices", Type: param.List, Passing: param.Keyword, Doc: "The only values that it may have."},
		},
		Example: `count = var("count", default = 3, help = "how many nodes to run")`,
	}}
}

// declaredVariable is what var(...) says, beside the runtime's part.
type declaredVariable struct {
	runtime.Variable
	kind       string
	fallback   runtime.Value
	hasDefault bool
	choices    []runtime.Value
	result     starlark.Value
}

// variables holds those that one evaluation has declared.
type variables struct{ byName map[string]*declaredVariable }

func (all *variables) add(v *declaredVariable) {
	if all.byName == nil {
		all.byName = map[string]*declaredVariable{}
	}
	all.byName[v.Name] = v
}

func declareVariable(c *eval.Call) (starlark.Value, error) {
	v, err := describeVariable(c)
	if err != nil {
		return nil, err
	}
	for scope := c.Eval; scope != nil; scope = scope.Parent {
		if first := eval.Local[variables](scope).byName[v.Name]; first != nil {
			if first.kind != v.kind || first.Secret != v.Secret || first.hasDefault != v.hasDefault || !first.fallback.Equal(v.fallback) ||
				!slices.EqualFunc(first.choices, v.choices, runtime.Value.Equal) {
				return nil, c.Errorf("", "%s is declared twice, in different ways", v.Name).Note(first.Pos, "first declared here").Hint("declare it once, and pass its value around")
			}
			return c.Engine.Copy(first.result)
		}
	}
	if c.Eval.Late {
		return nil, c.Errorf("", "a late module cannot declare a variable").Hint("declare it outside, and pass it to the module as an input")
	}
	v.result = deferred.Failed
	eval.Local[variables](c.Eval).add(v)
	input, given, err := takeInput(c, v)
	if err != nil {
		return nil, err
	}
	if input.Encrypted {
		result, err := v.encryptedResult(c, input)
		if err != nil {
			return nil, err
		}
		v.result = result
		return c.Engine.Copy(result)
	}
	v.Value, err = valueOf(c, v, input, given)
	if err != nil {
		return nil, err
	}
	v.result = deferred.FromValueKeepingSecrets(v.Value)
	if v.Secret && !v.Value.IsNull() {
		v.Value = v.Value.SecretVariable(v.Name)
		v.result = c.Eval.AddSecret(v.Value)
	}
	c.Eval.Variables = append(c.Eval.Variables, v.Variable)
	return c.Engine.Copy(v.result)
}

func describeVariable(c *eval.Call) (_ *declaredVariable, err error) {
	v := &declaredVariable{Variable: runtime.Variable{Pos: c.Pos, Name: c.Text("name"), Help: c.Text("help"), Secret: c.Flag("secret")}}
	if v.Name == "" || strings.ContainsAny(v.Name, "= \t\n") {
		return nil, c.Errorf("name", "%q cannot name a variable", v.Name).Hint("use letters, digits and underscores")
	}
	v.fallback, err = c.Constant("default", true)
	if err != nil {
		return nil, err
	}
	if later, ok := c.Argument("default").(*deferred.Value); ok && later.IsSecret() {
		v.Secret = true
	} else if _, err := c.Known("default"); err != nil && !v.Secret {
		return nil, err
	}
	v.hasDefault = c.Argument("default") != nil
	if v.Secret {
		c.Eval.Mask(v.fallback)
	}
	v.kind = c.Text("type")
	if c.Argument("type") == nil {
		v.kind = param.KindName(v.fallback)
		if choices, _ := c.Known("choices"); v.fallback.IsNull() && choices.Len() > 0 {
			v.kind = param.KindName(choices.Index(0))
		}
	} else if convert, ok := c.Argument("type").(starlark.Callable); ok {
		v.kind = convert.Name()
	}
	if v.kind == "str" || v.kind == "None" {
		v.kind = "string"
	}
	if !slices.Contains(variableTypes, v.kind) {
		return nil, c.Errorf("type", "type must be %s, not %q", param.QuotedChoices(variableTypes), v.kind).
			Hint("leave it out to take the default's type").Hint(runtime.DidYouMean(v.kind, variableTypes))
	}
	if fallback, fits := v.fit(v.fallback); fits || v.fallback.IsNull() {
		v.fallback = fallback
		return v, v.readChoices(c)
	}
	return nil, c.Errorf("default", "the default is %s, but the type is %s", param.WithArticle(param.KindName(v.fallback)), v.kind).Hint("change one of them")
}

// fit returns a value that has the variable's type, and reports whether it has.
func (v *declaredVariable) fit(value runtime.Value) (runtime.Value, bool) {
	if v.kind == "float" && value.Kind() == runtime.KindInt {
		return runtime.Float(value.AsFloat()), true
	}
	return value, param.KindName(value) == v.kind || value.IsNull() && v.hasDefault && v.fallback.IsNull()
}

func valueOf(c *eval.Call, v *declaredVariable, input eval.Input, given bool) (runtime.Value, error) {
	switch {
	case given:
		return v.read(input)
	case v.hasDefault:
		return v.fallback, nil
	case c.Eval.Project.Options.UnknownInputs:
		c.Eval.LacksInput = true
		return runtime.Value{}, deferred.ErrReported
	}
	problem := deferred.Errorf("the variable %s has no value", v.Name).
		Hint("give it one with --var " + v.Name + "=VALUE, --var-file FILE or STARPROV_VAR_" + v.Name + ", or give it a default")
	problem.Detail = v.Help
	if v.choices != nil {
		problem.Detail = strings.TrimSpace(v.Help + "\nIt is " + v.listChoices() + ".")
	}
	problem.Argument = v.Name
	return runtime.Value{}, problem
}
