package cli

import (
	"context"

	"github.com/spf13/pflag"

	"github.com/starprov/starprov/cmd/starprov/internal/lsp"
	"github.com/starprov/starprov/runtime"
)

func lspCommand() command {
	return command{
		name:    "lsp",
		summary: "Run the language server, for an editor",
		define: func(flags *pflag.FlagSet) action {
			flags.Bool("stdio", true, "use the standard input and output, which is the only way")
			return func(ctx context.Context, env *environment, _ []string) error {
				return lsp.Serve(ctx, env.stdin, env.stdout, lsp.Extensions{
					Builtins: env.program.Builtins,
					Runtime:  env.program.extend(runtime.Options{}),
				})
			}
		},
	}
}
