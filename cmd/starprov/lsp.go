package main

import (
	"context"

	"github.com/spf13/pflag"

	"github.com/starprov/starprov/cmd/starprov/internal/lsp"
)

func lspCommand() command {
	return command{
		name:    "lsp",
		summary: "Run the language server, for an editor",
		define: func(flags *pflag.FlagSet) action {
			flags.Bool("stdio", true, "use the standard input and output, which is the only way")
			return func(ctx context.Context, con *console, _ []string) error {
				return lsp.Serve(ctx, con.stdin, con.stdout, builtInProviders)
			}
		},
	}
}
