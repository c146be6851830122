package starlarkapi

import (
	"slices"
	"strings"

	"go.starlark.net/starlark"

	"github.com/starprov/starprov/runtime"
	"github.com/starprov/starprov/starlarkapi/internal/deferred"
)

var variableTypes = []string{"string", "int", "float", "bool", "list", "dict"}

func variableBuiltins() []Builtin {
	return []Builtin{{
		Name: "var", Returns: "the variable's value", Run: declareVariable,
		Doc: "Declares an input. Its value comes from `--var`, `--var-file` or `STARPROV_VAR_name`.",
		Params: []Param{
			{Name: "name", Type: TypeString, Required: true, Immediate: true, Doc: "The variable's name."},
			{Name: "default", Doc: "Its value if none is given. Without a default, one must be given; `None` makes it optional."},
			{Name: "type", Type: TypeString | TypeFunction, Passing: Keyword, Immediate: true, Doc: "One of " + quotedChoices(variableTypes) + ". It is that of the default unless given, and else a string."},
			{Name: "secret", Type: TypeBool, Passing: Keyword, Immediate: true, Default: "False", Doc: "Makes it a secret, which state keeps by name and not by value."},
			{Name: "help", Type: TypeString, Passing: Keyword, Immediate: true, Doc: "What it is for; shown when it is missing."},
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
	result     starlark.Value
}

func declareVariable(c *Call) (starlark.Value, error) {
	v, err := c.describeVariable()
	if err != nil {
		return nil, err
	}
	for scope := c.e; scope != nil; scope = scope.parent {
		if first := scope.inputs.find(v.Name); first != nil {
			if first.kind != v.kind || first.Secret != v.Secret || first.hasDefault != v.hasDefault || !first.fallback.Equal(v.fallback) {
				return nil, c.errorf("", "%s is declared twice, in different ways", v.Name).Note(first.Pos, "first declared here").Hint("declare it once, and pass its value around")
			}
			return c.engine.Copy(first.result)
		}
	}
	if c.e.late {
		return nil, c.errorf("", "a late module cannot declare a variable").Hint("declare it outside, and pass it to the module as an input")
	}
	c.e.inputs.declared[v.Name], v.result = v, deferred.Failed
	if v.Value, err = c.valueOf(v); err != nil {
		return nil, err
	}
	if v.result = deferred.FromValueKeepingSecrets(v.Value); v.Secret && !v.Value.IsNull() {
		v.Value = v.Value.SecretVariable(v.Name)
		v.result = c.e.addSecret(v.Value)
	}
	c.e.variables = append(c.e.variables, v.Variable)
	return c.engine.Copy(v.result)
}

func (c *Call) describeVariable() (_ *declaredVariable, err error) {
	v := &declaredVariable{Variable: runtime.Variable{Pos: c.pos, Name: c.text("name"), Help: c.text("help"), Secret: c.flag("secret")}}
	if v.Name == "" || strings.ContainsAny(v.Name, "= \t\n") {
		return nil, c.errorf("name", "%q cannot name a variable", v.Name).Hint("use letters, digits and underscores")
	}
	if v.fallback, err = c.constant("default", true); err != nil {
		return nil, err
	}
	if later, ok := c.Argument("default").(*deferred.Value); ok && later.IsSecret() {
		v.Secret = true
	} else if _, err := c.Known("default"); err != nil && !v.Secret {
		return nil, err
	}
	if v.hasDefault = c.Argument("default") != nil; v.Secret {
		c.e.secrets.add(v.fallback)
	}
	if v.kind = c.text("type"); c.Argument("type") == nil {
		v.kind = kindName(v.fallback)
	} else if convert, ok := c.Argument("type").(starlark.Callable); ok {
		v.kind = convert.Name()
	}
	if v.kind == "str" || v.kind == "None" {
		v.kind = "string"
	}
	if !slices.Contains(variableTypes, v.kind) {
		return nil, c.errorf("type", "type must be %s, not %q", quotedChoices(variableTypes), v.kind).
			Hint("leave it out to take the default's type").Hint(runtime.DidYouMean(v.kind, variableTypes))
	}
	if fallback, fits := v.fit(v.fallback); fits || v.fallback.IsNull() {
		v.fallback = fallback
		return v, nil
	}
	return nil, c.errorf("default", "the default is %s, but the type is %s", withArticle(kindName(v.fallback)), v.kind).Hint("change one of them")
}

func kindName(v runtime.Value) string {
	if v.Kind() == runtime.KindPath {
		return "string"
	}
	return v.Kind().String()
}

// fit returns a value that has the variable's type, and reports whether it has.
func (v *declaredVariable) fit(value runtime.Value) (runtime.Value, bool) {
	if v.kind == "float" && value.Kind() == runtime.KindInt {
		return runtime.Float(value.AsFloat()), true
	}
	return value, kindName(value) == v.kind || value.IsNull() && v.hasDefault && v.fallback.IsNull()
}

func (c *Call) valueOf(v *declaredVariable) (runtime.Value, error) {
	input, given := c.e.inputs.take(v.Name)
	switch {
	case given:
		return v.read(input)
	case v.hasDefault:
		return v.fallback, nil
	case c.e.options.UnknownInputs:
		c.e.lacksInput = true
		return runtime.Value{}, deferred.ErrReported
	}
	problem := deferred.Errorf("the variable %s has no value", v.Name).
		Hint("give it one with --var " + v.Name + "=VALUE, --var-file FILE or STARPROV_VAR_" + v.Name + ", or give it a default")
	problem.Detail, problem.Argument = v.Help, v.Name
	return runtime.Value{}, problem
}
