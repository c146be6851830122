package cli

import (
	"context"

	"github.com/spf13/pflag"

	"github.com/starprov/starprov/cmd/starprov/internal/render"
	"github.com/starprov/starprov/runtime"
)

func graphCommand() command {
	return command{
		name:     "graph",
		operands: "[SCRIPT]",
		summary:  "Print what waits for what, as DOT or Mermaid",
		details:  "An arrow points from what comes first to what waits for it.",
		define:   defineGraph,
	}
}

func defineGraph(flags *pflag.FlagSet) action {
	asMermaid := flags.Bool("mermaid", false, "print Mermaid instead of DOT")
	source := addScriptFlags(flags)
	return func(ctx context.Context, env *environment, operands []string) error {
		_, program, err := source.evaluate(ctx, env, operands)
		if err != nil {
			return err
		}
		graph, err := runtime.MakeGraph(program)
		if err != nil {
			return err
		}
		if *asMermaid {
			return render.Mermaid(env.stdout, graph)
		}
		return render.DOT(env.stdout, graph)
	}
}
