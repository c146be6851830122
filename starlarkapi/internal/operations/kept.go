package operations

import (
	"github.com/starprov/starprov/runtime/program"
	"github.com/starprov/starprov/runtime/value"
	"github.com/starprov/starprov/starlarkapi/internal/deferred"
	"github.com/starprov/starprov/starlarkapi/internal/eval"
)

// keptText returns an argument that state will keep. A secret one knows the variables that it was computed
// from, without which state could not seal it.
func keptText(c *eval.Call, name string) (value.Value, error) {
	text, err := c.Constant(name, true)
	if _, isSecret := c.Argument(name).(*deferred.Value); err != nil || !isSecret {
		return text, err
	}
	x, err := c.Expr(name)
	if err != nil {
		return text, err
	}
	text = value.Marked(text, &value.Secrecy{Transformed: true})
	return text.SecretLike(constantsOf(x, map[*program.Expr]bool{})...), nil
}

func constantsOf(x *program.Expr, seen map[*program.Expr]bool) (found []value.Value) {
	if seen[x] {
		return nil
	}
	seen[x] = true
	if constant, ok := x.Constant(); ok {
		return []value.Value{constant}
	}
	for _, input := range program.PartsOf(x).Inputs {
		found = append(found, constantsOf(input, seen)...)
	}
	return found
}
