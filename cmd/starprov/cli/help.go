package cli

import (
	"context"
	"fmt"
	"io"
	"strings"

	"github.com/spf13/pflag"
)

const helpWidth = 80

func helpCommand() command {
	return command{
		name:     "help",
		operands: "[COMMAND...]",
		summary:  "Describe the commands, or one of them",
		define:   func(*pflag.FlagSet) action { return runHelp },
	}
}

func runHelp(_ context.Context, env *environment, words []string) error {
	if len(words) == 0 {
		return writeOverview(env.stdout, "")
	}
	if len(words) == 1 && len(nextWords(words[0])) > 0 {
		return writeOverview(env.stdout, words[0]+" ")
	}
	cmd, _, err := findCommand(words)
	if err != nil {
		return err
	}
	return cmd.writeHelp(env.stdout)
}

// writeOverview lists the commands whose names start with prefix.
func writeOverview(w io.Writer, prefix string) error {
	var text strings.Builder
	text.WriteString("starprov provisions machines from Starlark scripts.\n\n")
	fmt.Fprintf(&text, "Usage: starprov [-C DIR] %sCOMMAND [flags]\n\nCommands:\n", prefix)
	for _, cmd := range commands() {
		if strings.HasPrefix(cmd.name, prefix) {
			fmt.Fprintf(&text, "  %-17s %s\n", cmd.name, cmd.summary)
		}
	}
	text.WriteString("\nThe script is main.star unless given. `starprov help COMMAND` lists its flags.\n")
	_, err := io.WriteString(w, text.String())
	return err
}

func (c command) usage() string {
	return strings.TrimSpace("starprov " + c.name + " [flags] " + c.operands)
}

func (c command) writeHelp(w io.Writer) error {
	flags, _ := c.flagSet()
	flags.VisitAll(func(flag *pflag.Flag) {
		if flag.Value.Type() == "bool" {
			flag.Value = struct{ pflag.Value }{flag.Value} // pflag shows its own switches as [=true|false]
		}
	})
	about := strings.TrimSpace(c.summary + ".\n\n" + c.details)
	_, err := fmt.Fprintf(w, "Usage: %s\n\n%s\n\nFlags:\n%s", c.usage(), about, flags.FlagUsagesWrapped(helpWidth))
	return err
}
