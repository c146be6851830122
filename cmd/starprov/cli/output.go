package cli

import (
	"context"
	"fmt"
	"strings"

	"github.com/spf13/pflag"

	"github.com/starprov/starprov/cmd/starprov/internal/render"
	"github.com/starprov/starprov/cmd/starprov/internal/terminal"
	"github.com/starprov/starprov/runtime"
)

func outputCommand() command {
	return command{
		name:     "output",
		operands: "[NAME]",
		summary:  "Print the outputs of the last apply",
		details:  "With NAME, a string is printed as it is, and any other value as JSON.",
		define:   defineOutput,
	}
}

func defineOutput(flags *pflag.FlagSet) action {
	asJSON := flags.Bool("json", false, "print JSON: {name: value}, or the value of NAME")
	showSecrets := flags.Bool("show-secrets", false, "print secret values too")
	return withState(flags, func(ctx context.Context, s *openState, operands []string) error {
		inventory, err := s.inspect(ctx)
		if err != nil {
			return err
		}
		outputs := inventory.Outputs
		if len(operands) == 1 {
			outputs, err = pickOutput(outputs, operands[0], *showSecrets)
			if err != nil {
				return err
			}
		}
		for i, output := range outputs {
			if *showSecrets {
				outputs[i].Value, err = reveal("output "+output.Key, output.Value)
				if err != nil {
					return err
				}
			}
		}
		if *asJSON {
			warnOfPlaceholders(s.env, outputs)
		}
		switch {
		case len(operands) == 1:
			return printValue(s.env, outputs[0].Value, *asJSON)
		case *asJSON:
			return render.JSON(s.env.stdout, runtime.Map(outputs...))
		}
		lines := make([]string, len(outputs))
		for i, output := range outputs {
			lines[i] = output.Key + " = " + output.Value.String()
		}
		return s.env.printLines("", lines)
	})
}

// warnOfPlaceholders names the outputs whose JSON is not their value.
func warnOfPlaceholders(env *environment, outputs []runtime.Field) {
	for _, output := range outputs {
		if output.Value.HasSecret() || !output.Value.IsKnown() {
			render.Warning(env.stderr, &runtime.Diagnostic{
				Summary: fmt.Sprintf("output %q is printed with a note in the place of what is secret or unreadable", output.Key),
				Hint:    "pass --show-secrets for its value, or have the other script read it with outputs(...)",
			})
		}
	}
}

func pickOutput(outputs []runtime.Field, name string, showSecrets bool) ([]runtime.Field, error) {
	var names []string
	for _, output := range outputs {
		switch {
		case output.Key != name:
			names = append(names, output.Key)
		case output.Value.HasSecret() && !showSecrets:
			// A shell script would take a placeholder for the value.
			return nil, &runtime.Diagnostic{Summary: fmt.Sprintf("output %q is secret", name), Hint: "pass --show-secrets to print it"}
		default:
			return []runtime.Field{output}, nil
		}
	}
	hint := runtime.DidYouMean(name, names)
	if hint == "" {
		hint = "an output is stored by the first apply after it is declared; `starprov output` lists them"
	}
	return nil, &runtime.Diagnostic{Summary: fmt.Sprintf("state has no output %q", name), Hint: hint}
}

// reveal unmasks a stored value, which needs the secret variables that it was made from.
func reveal(subject string, value runtime.Value) (runtime.Value, error) {
	if !value.IsKnown() {
		return value, &runtime.Diagnostic{
			Summary: subject + " is made from a secret variable that is not given, or not as the last apply had it",
			Hint:    "state does not keep its value; give it with " + variablePrefix + "NAME, --var-file or --var",
		}
	}
	return value.Reveal(), nil
}

func printValue(env *environment, value runtime.Value, asJSON bool) error {
	if asJSON || value.Kind() != runtime.KindString && value.Kind() != runtime.KindPath {
		return render.JSON(env.stdout, value)
	}
	text := strings.TrimSuffix(value.AsString(), "\n")
	if terminal.IsScreen(env.stdout) {
		text = terminal.EscapeLines(text)
	}
	return env.printf("%s\n", text)
}
