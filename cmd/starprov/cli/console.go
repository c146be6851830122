package cli

import (
	"context"
	"errors"
	"io"
	"strings"

	"github.com/spf13/pflag"

	"github.com/starprov/starprov/cmd/starprov/internal/render"
	"github.com/starprov/starprov/cmd/starprov/internal/terminal"
	"github.com/starprov/starprov/runtime"
	"github.com/starprov/starprov/starlarkapi"
)

func consoleCommand() command {
	return command{
		name:     "console",
		operands: "[EXPRESSION]",
		summary:  "Evaluate expressions against the script and its state",
		details: `Without EXPRESSION it reads Starlark from standard input. It sees the script's
top-level names, with resources and tasks as the last apply left them, and it
changes nothing. Ctrl-D ends it.`,
		define: defineConsole,
	}
}

// console shows the values of what is entered.
type console struct {
	env                 *environment
	language            *starlarkapi.Console
	observer            *runtime.Observer
	asJSON, showSecrets bool
}

func defineConsole(flags *pflag.FlagSet) action {
	c := &console{}
	flags.BoolVar(&c.asJSON, "json", false, "print each value as JSON, and refuse one that is not known")
	flags.BoolVar(&c.showSecrets, "show-secrets", false, "print secret values too")
	source := addScriptFlags(flags).withPath(flags)
	store := addStoreFlags(flags)
	return func(ctx context.Context, env *environment, operands []string) error {
		c.env = env
		s, err := source.open(ctx, env, nil)
		if err != nil {
			return err
		}
		c.language, err = starlarkapi.OpenConsole(ctx, s.path, s.languageOptions())
		if err != nil {
			return s.hintIfMissing(err)
		}
		db, err := store.open(s, c.language.Program().State)
		if err != nil {
			return err
		}
		defer db.Close()
		c.observer, err = runtime.Observe(ctx, c.language.Program(), db, s.runtimeOptions(runtime.Options{}))
		if err != nil {
			return err
		}
		defer c.observer.Close()
		if len(operands) == 1 {
			return c.enter(ctx, operands[0])
		}
		return c.converse(ctx)
	}
}

// converse goes on after an error. Unless a person has seen that happen, the status tells of it.
func (c *console) converse(ctx context.Context) (status error) {
	lines := terminal.NewLines(c.env.stdin, c.env.stdout)
	for {
		text, readErr := readStatement(ctx, lines)
		if readErr != nil && !errors.Is(readErr, io.EOF) {
			return readErr
		}
		if err := c.enter(ctx, text); err != nil && ctx.Err() == nil {
			render.Error(c.env.stderr, err)
			status = exitStatus(statusError)
		}
		switch {
		case readErr != nil && lines.IsTyped():
			return c.env.printf("\n")
		case readErr != nil:
			return status
		}
	}
}

// readStatement reads lines until brackets and strings are closed, and after a def, an if or a for until an empty one.
func readStatement(ctx context.Context, lines *terminal.Lines) (_ string, readErr error) {
	var text strings.Builder
	prompt := ">>> "
	// What is wrong with the text is found again when it is run.
	_, _ = starlarkapi.FileOptions().ParseCompoundStmt("", func() ([]byte, error) {
		if readErr != nil {
			return nil, readErr
		}
		var line string
		line, readErr = lines.Read(ctx, prompt)
		prompt = "... "
		text.WriteString(line + "\n")
		return []byte(line + "\n"), nil
	})
	return text.String(), readErr
}

func (c *console) enter(ctx context.Context, text string) error {
	answer, err := c.language.Enter(ctx, text)
	if answer == nil {
		return err
	}
	value, err := c.observer.Value(ctx, answer)
	if err != nil {
		return err
	}
	if c.showSecrets {
		value = value.Reveal()
	}
	// A program would take a placeholder for the value.
	switch {
	case c.asJSON && value.HasSecret():
		return &runtime.Diagnostic{Summary: "the value is secret, or has a part that is", Hint: "pass --show-secrets to print it"}
	case c.asJSON && !value.IsKnown():
		return &runtime.Diagnostic{Summary: "the value is not known yet", Hint: "apply first"}
	case c.asJSON:
		return render.JSON(c.env.stdout, value)
	}
	return c.env.printf("%s\n", terminal.EscapeLines(render.Literal(value, helpWidth)))
}
