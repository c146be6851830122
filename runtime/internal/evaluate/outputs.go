package evaluate

import (
	"cmp"
	"context"

	"github.com/starprov/starprov/runtime/diag"
	"github.com/starprov/starprov/runtime/internal/problem"
	"github.com/starprov/starprov/runtime/internal/values"
	"github.com/starprov/starprov/runtime/program"
	"github.com/starprov/starprov/runtime/value"
)

// checkOutput refuses the read of another state's output that is missing or unreadable. No schema lists those.
func (e *Evaluator) checkOutput(ctx context.Context, read *program.Parts) error {
	r := read.Target.(*program.Resource)
	if !program.ReadsOutputs(r) || e.Mocked || read.Name == program.AllAttributes {
		return nil
	}
	outputs := e.Facts.View(ctx, r).Attributes
	output, exists := outputs.Lookup(read.Name)
	switch names := value.Keys(outputs); {
	case outputs.Kind() != value.KindMap:
	case !exists:
		return problem.New(read.Pos, "the state that %s reads has no output %s", r.Address(), read.Name).
			WithHint(cmp.Or(diag.DidYouMean(read.Name, names), "it has "+cmp.Or(values.ListPaths(names), "none")+"; a new output is stored by that stack's next apply"))
	case !output.IsKnown():
		return problem.New(read.Pos, "the output %s of %s cannot be read: %s", read.Name, r.Address(), value.OriginOf(output)).
			WithHint("give each such variable in STARPROV_VAR_NAME, or declare it here too, with secret = True")
	}
	return nil
}
