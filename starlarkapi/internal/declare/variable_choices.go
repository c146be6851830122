package declare

import (
	"slices"
	"strings"

	"github.com/starprov/starprov/runtime"
	"github.com/starprov/starprov/starlarkapi/internal/deferred"
	"github.com/starprov/starprov/starlarkapi/internal/eval"
	"github.com/starprov/starprov/starlarkapi/internal/param"
)

// readChoices takes the argument choices, once the variable has its type and its default.
func (v *declaredVariable) readChoices(c *eval.Call) error {
	if err := c.NotEmpty("choices"); err != nil {
		return err
	}
	given, err := c.Known("choices")
	if err != nil {
		return err
	}
	for choice := range given.Items() {
		fitted, fits := v.fit(choice)
		if !fits {
			return c.Errorf("choices", "the choice %s is not %s", choice, param.WithArticle(v.kind)).Hint("give each choice the variable's type")
		}
		v.choices = append(v.choices, fitted)
	}
	if !v.allows(v.fallback) {
		return c.Errorf("default", "the default is not among the choices").Hint("add it to them, or change it")
	}
	return nil
}

func (v *declaredVariable) allows(value runtime.Value) bool {
	return v.choices == nil || value.IsNull() || !value.IsKnown() || slices.ContainsFunc(v.choices, value.Reveal().Equal)
}

func (v *declaredVariable) listChoices() string {
	texts := make([]string, len(v.choices))
	for i, choice := range v.choices {
		texts[i] = choice.String()
	}
	return param.OneOf(texts)
}

// notAChoice returns the error for a value that the variable does not allow.
func (v *declaredVariable) notAChoice(value runtime.Value, origin runtime.Pos) error {
	if v.Secret {
		value = value.Secret()
	}
	problem := deferred.Errorf("the variable %s must be %s, not %s", v.Name, v.listChoices(), value)
	problem.Argument = v.Name
	problem.Detail = strings.TrimSpace(v.Help)
	if origin.File != "" {
		problem = problem.Note(origin, "given here")
	}
	return problem
}
