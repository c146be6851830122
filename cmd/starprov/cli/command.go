package cli

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"slices"
	"strings"

	"github.com/spf13/pflag"

	"github.com/starprov/starprov/runtime"
)

// command describes a command once, for dispatch, help, suggestions, completion and the manual.
type command struct {
	// name is one word, or two for a member of a family: "state list".
	name string
	// operands is the rest of the usage line. It also says how many operands there may be: NAME is
	// required, [NAME] is optional, and NAME... repeats.
	operands string
	summary  string
	details  string
	// passesWordsOn says that the second operand begins a command of the user's, whose flags are not ours.
	passesWordsOn bool
	// define declares the command's flags and returns the action that reads them.
	define func(flags *pflag.FlagSet) action
}

// action runs a command. Its error is shown to the user, unless it is an exitStatus.
type action func(ctx context.Context, env *environment, operands []string) error

// commands lists every command, in the order of the help.
func commands() []command {
	return []command{
		newCommand(),
		checkCommand(),
		planCommand(),
		showCommand(),
		applyCommand(),
		destroyCommand(),
		outputCommand(),
		execCommand(),
		sshCommand(),
		copyCommand(),
		tunnelCommand(),
		whyCommand(),
		consoleCommand(),
		secretEditCommand(),
		graphCommand(),
		testCommand(),
		docCommand(),
		fmtCommand(),
		lockCommand(),
		lspCommand(),
		stateListCommand(),
		stateShowCommand(),
		stateMoveCommand(),
		stateRemoveCommand(),
		stateDoneCommand(),
		stateForgetKeyCommand(),
		stateHistoryCommand(),
		stateRestoreCommand(),
		stateExportCommand(),
		stateImportCommand(),
		stateRekeyCommand(),
		completionCommand(),
		versionCommand(),
		helpCommand(),
	}
}

// flagSet returns the command's flags, with those that every command has, and its action.
func (c command) flagSet() (*pflag.FlagSet, action) {
	flags := newFlagSet()
	act := c.define(flags)
	addCommonFlags(flags)
	return flags, act
}

func newFlagSet() *pflag.FlagSet {
	flags := pflag.NewFlagSet("starprov", pflag.ContinueOnError)
	flags.SetOutput(io.Discard)
	flags.SortFlags = false
	return flags
}

func addCommonFlags(flags *pflag.FlagSet) {
	flags.StringP("chdir", "C", "", "run as if started in `DIR`")
	flags.BoolP("help", "h", false, "show this help")
}

// dispatch finds the command that args name, and runs it.
func dispatch(ctx context.Context, env *environment, args []string) error {
	if len(args) > 0 && args[0] == completeRequest {
		return complete(ctx, env, args[1:])
	}
	args, err := takeLeadingFlags(args)
	if err != nil {
		return err
	}
	cmd, args, err := findCommand(args)
	if err != nil {
		return err
	}
	if cmd.passesWordsOn {
		args = cmd.withDash(args)
	}
	flags, act := cmd.flagSet()
	if err := parseFlags(flags, args, "starprov help "+cmd.name); err != nil {
		return err
	}
	if help, _ := flags.GetBool("help"); help {
		return cmd.writeHelp(env.stdout)
	}
	if err := cmd.checkOperands(flags.Args()); err != nil {
		return err
	}
	return act(ctx, env, flags.Args())
}

// withDash puts -- before the second operand, unless the user has.
func (c command) withDash(args []string) []string {
	rest := args
	for _, skip := range []int{0, 1} { // the flags before the first operand, and then those after it
		flags, _ := c.flagSet()
		flags.SetInterspersed(false)
		if flags.Parse(rest[skip:]) != nil || flags.ArgsLenAtDash() >= 0 || flags.NArg() == 0 {
			return args
		}
		rest = flags.Args()
	}
	return slices.Insert(slices.Clone(args), len(args)-len(rest), "--")
}

// takeLeadingFlags obeys the flags before the command's name, and returns the rest.
func takeLeadingFlags(args []string) ([]string, error) {
	flags := newFlagSet()
	flags.SetInterspersed(false)
	addCommonFlags(flags)
	version := flags.Bool("version", false, "")
	if err := parseFlags(flags, args, "starprov help"); err != nil {
		return nil, err
	}
	if *version {
		return []string{"version"}, nil
	}
	if help, _ := flags.GetBool("help"); help || flags.NArg() == 0 {
		return append([]string{"help"}, flags.Args()...), nil
	}
	return flags.Args(), nil
}

// findCommand returns the command that the first words name, and the words after them.
func findCommand(words []string) (command, []string, error) {
	for _, cmd := range commands() {
		if name := strings.Fields(cmd.name); len(words) >= len(name) && slices.Equal(words[:len(name)], name) {
			return cmd, words[len(name):], nil
		}
	}
	members := nextWords(words[0])
	switch {
	case len(members) == 0:
		return command{}, nil, unknownName("command", words[0], nextWords(""), "starprov help")
	case len(words) > 1 && (words[1] == "--help" || words[1] == "-h"):
		return helpCommand(), words[:1], nil
	case len(words) == 1 || strings.HasPrefix(words[1], "-"):
		return command{}, nil, &runtime.Diagnostic{
			Summary: fmt.Sprintf("`starprov %s` needs a command after it", words[0]),
			Hint:    "use one of " + strings.Join(members, ", "),
		}
	}
	return command{}, nil, unknownName(words[0]+" command", words[1], members, "starprov help "+words[0])
}

// nextWords lists the members of a family of commands; for "", the first words of all commands.
func nextWords(family string) []string {
	var words []string
	for _, cmd := range commands() {
		first, second, isMember := strings.Cut(cmd.name, " ")
		if family == "" {
			words = append(words, first)
		} else if first == family && isMember {
			words = append(words, second)
		}
	}
	return slices.Compact(words)
}

// otherNames maps what users of other tools type out of habit to what does that job here.
var otherNames = map[string]string{
	"init":                "there is no init step: run `starprov plan`, or `starprov new` for a starter script",
	"validate":            "use `starprov check`",
	"taint":               "use `starprov apply --replace ADDRESS`",
	"import":              "use `starprov state import`, or lifecycle = {\"import_id\": ...} in the script",
	"force-unlock":        "a lock frees itself when its holder dies",
	"--auto-approve":      "use --yes",
	"--refresh":           "use --no-refresh",
	"--dry-run":           "use `starprov plan`",
	"--no-color":          "set NO_COLOR=1",
	"--limit":             "use --target",
	"--extra-vars":        "use --var or --var-file",
	"--detailed-exitcode": "it is a flag of `starprov plan`",
}

func unknownName(kind, name string, candidates []string, help string) error {
	hint := otherNames[name]
	if hint == "" {
		hint = runtime.DidYouMean(name, candidates)
	}
	if hint == "" {
		hint = "see `" + help + "`"
	}
	return &runtime.Diagnostic{Summary: fmt.Sprintf("unknown %s %q", kind, name), Hint: hint}
}

// parseFlags parses args, and obeys -C.
func parseFlags(flags *pflag.FlagSet, args []string, help string) error {
	if err := flags.Parse(args); err != nil {
		return explainFlagError(err, flags, args, help)
	}
	if err := refuseMissingValues(flags); err != nil {
		return err
	}
	if dir, _ := flags.GetString("chdir"); dir != "" {
		if err := os.Chdir(dir); err != nil {
			return fileError("change to", dir, err)
		}
	}
	return nil
}

func explainFlagError(err error, flags *pflag.FlagSet, args []string, help string) error {
	if unknown, ok := errors.AsType[*pflag.NotExistError](err); ok {
		var names []string
		flags.VisitAll(func(flag *pflag.Flag) { names = append(names, "--"+flag.Name) })
		if rest := unknown.GetSpecifiedShortnames(); rest != "" {
			// Of -yes, the error holds only what follows -y.
			if i := slices.IndexFunc(args, func(arg string) bool {
				return strings.HasPrefix(arg, "-") && !strings.HasPrefix(arg, "--") && strings.HasSuffix(arg, rest)
			}); i >= 0 {
				rest = args[i][1:]
			}
			letters, _, _ := strings.Cut(rest, "=")
			if hint := otherNames["--"+letters]; hint != "" {
				return &runtime.Diagnostic{Summary: fmt.Sprintf("unknown flag %q", "-"+letters), Hint: hint}
			}
			return unknownName("flag", "-"+letters, names, help)
		}
		return unknownName("flag", "--"+unknown.GetSpecifiedName(), names, help)
	}
	summary := err.Error()
	if invalid, ok := errors.AsType[*pflag.InvalidValueError](err); ok {
		flag := invalid.GetFlag()
		wanted := map[string]string{"bool": "true or false", "int": "a whole number"}[flag.Value.Type()]
		if wanted == "" {
			wanted = invalid.Unwrap().Error()
		}
		summary = fmt.Sprintf("--%s is %q, but it must be %s", flag.Name, invalid.GetValue(), wanted)
	}
	return &runtime.Diagnostic{Summary: summary, Hint: "see `" + help + "`"}
}

func (c command) checkOperands(given []string) error {
	words := slices.DeleteFunc(strings.Fields(c.operands), func(word string) bool { return word == "--" })
	if strings.Contains(c.operands, "] -- ") && len(given) < len(words) {
		words = words[1:]
	}
	named := given
	if strings.Contains(c.operands, " -- ") || c.passesWordsOn { // the arguments of a user's command may be empty
		named = given[:min(len(given), len(words))]
	}
	var summary string
	switch {
	case len(given) < len(words) && !strings.HasPrefix(words[len(given)], "["):
		summary = fmt.Sprintf("`starprov %s` needs %s", c.name, strings.TrimSuffix(words[len(given)], "..."))
	case len(given) > len(words) && !strings.Contains(c.operands, "..."):
		summary = fmt.Sprintf("`starprov %s` did not expect %q", c.name, given[len(words)])
	case slices.Contains(named, ""):
		summary = fmt.Sprintf("`starprov %s` was given an empty argument", c.name)
	default:
		return nil
	}
	return &runtime.Diagnostic{Summary: summary, Hint: "usage: " + c.usage()}
}
