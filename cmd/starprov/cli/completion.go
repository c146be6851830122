package cli

import (
	"cmp"
	"context"
	"embed"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/spf13/pflag"

	"github.com/starprov/starprov/runtime"
	"github.com/starprov/starprov/runtime/lockfile"
	"github.com/starprov/starprov/starlarkapi"
)

//go:embed embedded/completion.*
var completionScripts embed.FS

var shells = []string{"bash", "zsh", "fish"}

func completionCommand() command {
	return command{
		name:     "completion",
		operands: "SHELL",
		summary:  "Print the completion script for bash, zsh or fish",
		details: `bash:  source <(starprov completion bash)
zsh:   source <(starprov completion zsh), after compinit
fish:  starprov completion fish | source`,
		define: func(*pflag.FlagSet) action {
			return func(_ context.Context, env *environment, operands []string) error {
				text, err := completionScripts.ReadFile("embedded/completion." + operands[0])
				if err != nil {
					return &runtime.Diagnostic{Summary: fmt.Sprintf("unknown shell %q", operands[0]), Hint: "use one of " + strings.Join(shells, ", ")}
				}
				return env.printf("%s", text)
			}
		},
	}
}

// completeRequest is the first argument of the completion scripts' calls. The others are the words
// after "starprov", up to and with the one that is being typed.
const completeRequest = "__complete"

// complete prints each candidate for the last word on a line, with a tab before any description.
// Where it prints none, the shell offers files.
func complete(ctx context.Context, env *environment, words []string) error {
	if len(words) == 0 {
		return nil
	}
	typed := words[len(words)-1]
	before := words[:len(words)-1]
	for len(before) > 0 && (before[0] == "-C" || before[0] == "--chdir") {
		if len(before) == 1 || os.Chdir(before[1]) != nil {
			return nil
		}
		before = before[2:]
	}
	return env.printLines("", slices.DeleteFunc(env.candidates(ctx, before, typed), func(candidate string) bool {
		return !strings.HasPrefix(candidate, typed)
	}))
}

func (env *environment) candidates(ctx context.Context, before []string, typed string) []string {
	if len(before) > 0 && before[0] == "help" {
		return commandCandidates(strings.Join(before[1:], " "))
	}
	if len(before) == 0 || len(before) == 1 && len(nextWords(before[0])) > 0 {
		return commandCandidates(strings.Join(before, " "))
	}
	cmd, rest, err := findCommand(before)
	if err != nil || slices.Contains(rest, "--") {
		return nil
	}
	flags, _ := cmd.flagSet()
	if name, _, hasValue := strings.Cut(typed, "="); hasValue && flags.Lookup(strings.TrimPrefix(name, "--")) != nil {
		values := env.candidates(ctx, append(slices.Clip(before), name), "")
		for i := range values {
			values[i] = name + "=" + values[i]
		}
		return values
	}
	if strings.HasPrefix(typed, "-") {
		return flagCandidates(flags)
	}
	_ = flags.Parse(rest) // for --script and the operands so far; the line is not finished
	wanted := strings.Trim(append(strings.Fields(cmd.operands), "")[0], "[].")
	if last := before[len(before)-1]; strings.HasPrefix(last, "--") {
		if flag := flags.Lookup(last[2:]); flag != nil && flag.NoOptDefVal == "" {
			wanted, _ = pflag.UnquoteUsage(flag)
		}
	}
	if dir, _ := flags.GetString("chdir"); dir != "" && os.Chdir(dir) != nil {
		return nil
	}
	return env.valueCandidates(ctx, cmd.name, wanted, flags)
}

func commandCandidates(family string) []string {
	words := nextWords(family)
	for i, word := range words {
		if cmd, _, err := findCommand(strings.Fields(family + " " + word)); err == nil {
			words[i] += "\t" + cmd.summary
		}
	}
	return words
}

func flagCandidates(flags *pflag.FlagSet) []string {
	var names []string
	flags.VisitAll(func(flag *pflag.Flag) {
		_, usage := pflag.UnquoteUsage(flag)
		names = append(names, "--"+flag.Name+"\t"+usage)
	})
	return names
}

// valueCandidates lists what may stand for a placeholder of the help, such as ADDRESS.
func (env *environment) valueCandidates(ctx context.Context, commandName, placeholder string, flags *pflag.FlagSet) []string {
	var names []string
	switch {
	case placeholder == "SHELL":
		return slices.Clone(shells)
	case placeholder == "NAME" && commandName == "doc":
		for _, builtin := range env.program.allBuiltins() {
			names = append(names, builtin.Name)
		}
		for _, function := range stdFunctions() {
			names = append(names, function.name)
		}
		return names
	case !slices.Contains([]string{"ADDRESS", "MACHINE", "NAME", "NAME=VALUE"}, placeholder):
		return nil
	}
	path := scriptPath(flags.Args())
	if flag := flags.Lookup("script"); flag != nil {
		path = scriptPath([]string{cmp.Or(flag.Value.String(), defaultScript)})
	}
	// A press of Tab must not wait for the network, or write a lock file.
	libraries := starlarkapi.CachedLibraries(lockfile.Open(filepath.Dir(path), lockfile.Frozen))
	program, err := starlarkapi.Evaluate(ctx, path, starlarkapi.Options{UnknownInputs: true, Libraries: libraries, Builtins: env.program.Builtins})
	if err != nil {
		return nil
	}
	byPlaceholder := map[string][]string{}
	add := func(placeholder, name string) { byPlaceholder[placeholder] = append(byPlaceholder[placeholder], name) }
	for _, resource := range program.Resources {
		add("ADDRESS", resource.Address())
		if resource.Connection != nil {
			add("MACHINE", cmp.Or(resource.HostName, resource.Name))
			add("MACHINE", resource.Address())
		}
	}
	for _, task := range program.Tasks {
		add("ADDRESS", task.Address())
	}
	for _, output := range program.Outputs {
		add("NAME", output.Name)
	}
	for _, variable := range program.Variables {
		add("NAME=VALUE", variable.Name+"=")
	}
	return byPlaceholder[placeholder]
}
