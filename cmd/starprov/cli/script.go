package cli

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"sync/atomic"

	"github.com/spf13/pflag"

	"github.com/starprov/starprov/cmd/starprov/internal/progress"
	"github.com/starprov/starprov/cmd/starprov/internal/render"
	"github.com/starprov/starprov/cmd/starprov/internal/store"
	"github.com/starprov/starprov/cmd/starprov/internal/terminal"
	"github.com/starprov/starprov/cmd/starprov/internal/varfile"
	"github.com/starprov/starprov/comm"
	"github.com/starprov/starprov/internal/fsutil"
	"github.com/starprov/starprov/runtime"
	"github.com/starprov/starprov/runtime/lockfile"
	"github.com/starprov/starprov/runtime/tfplugin"
	"github.com/starprov/starprov/starlarkapi"
)

const (
	defaultScript  = "main.star"
	scriptSuffix   = ".star"
	variablePrefix = "STARPROV_VAR_"

	missingScriptHint = "name the script or its folder, or write one with `starprov new`"
)

// scriptPath returns the script that the first operand names. A folder stands for its main.star.
func scriptPath(operands []string) string {
	if len(operands) == 0 {
		return defaultScript
	}
	if info, err := os.Stat(operands[0]); err == nil && info.IsDir() {
		return filepath.Join(operands[0], defaultScript)
	}
	return operands[0]
}

// refuseOtherFiles keeps a saved plan or a variable file from being taken for a script. JSON and TOML
// are often valid Starlark that declares nothing, and to apply that is to delete everything.
func refuseOtherFiles(path string) error {
	if filepath.Ext(path) == scriptSuffix {
		return nil
	}
	hint := "a saved plan goes after --plan, and a variable file after --var-file"
	switch {
	case exists(path + scriptSuffix):
		hint = "did you mean " + path + scriptSuffix + "?"
	case strings.Contains(path, "=") && !exists(path):
		// The text is not shown: it may hold a secret.
		return &runtime.Diagnostic{Summary: "NAME=VALUE stands where the script's name belongs", Hint: "give each variable its own --var"}
	case !exists(path):
		return &runtime.Diagnostic{Summary: "there is no script or folder " + path, Hint: missingScriptHint}
	}
	return &runtime.Diagnostic{Summary: path + " is not a script, whose name ends in " + scriptSuffix, Hint: hint}
}

// scriptFlags are the flags of every command that evaluates a script.
type scriptFlags struct {
	// path is set by --script, in the commands whose operands are something else.
	path                     string
	variables, variableFiles []string
	frozen                   bool
}

func addScriptFlags(flags *pflag.FlagSet) *scriptFlags {
	f := &scriptFlags{}
	flags.StringArrayVar(&f.variables, "var", nil, "set a variable: `NAME=VALUE`")
	flags.StringArrayVar(&f.variableFiles, "var-file", nil, "read variables from a JSON, YAML, TOML or .env `FILE`")
	f.addFrozen(flags)
	return f
}

func (f *scriptFlags) addFrozen(flags *pflag.FlagSet) {
	flags.BoolVar(&f.frozen, "frozen", false, "fail rather than change starprov.lock")
}

func (f *scriptFlags) lockMode() lockfile.Mode {
	if f.frozen {
		return lockfile.Frozen
	}
	return lockfile.Record
}

// withPath adds --script.
func (f *scriptFlags) withPath(flags *pflag.FlagSet) *scriptFlags {
	flags.StringVar(&f.path, "script", "", "use the script `FILE` instead of main.star")
	return f
}

// inputs lists the variables' values, the weakest first: the environment, saved, files, --var.
func (f *scriptFlags) inputs(ctx context.Context, saved []starlarkapi.Input) ([]starlarkapi.Input, error) {
	var inputs []starlarkapi.Input
	for _, setting := range os.Environ() {
		key, value, _ := strings.Cut(setting, "=")
		if name, ok := strings.CutPrefix(key, variablePrefix); ok {
			input := textInput(name, value, key)
			input.Optional = true
			inputs = append(inputs, input)
		}
	}
	inputs = append(inputs, saved...)
	for _, path := range f.variableFiles {
		read, err := terminal.UnlessInterrupted(ctx, func() ([]starlarkapi.Input, error) { return varfile.Read(path) })
		if err != nil {
			return nil, err
		}
		inputs = append(inputs, read...)
	}
	for i, setting := range f.variables {
		name, value, ok := strings.Cut(setting, "=")
		if !ok || name == "" {
			// The text is not shown: it may be a secret that lacks its name.
			return nil, &runtime.Diagnostic{Summary: fmt.Sprintf("--var number %d is not NAME=VALUE", i+1), Hint: "write --var region=eu-west-1"}
		}
		inputs = append(inputs, textInput(name, value, "--var"))
	}
	return inputs, nil
}

func textInput(name, value, origin string) starlarkapi.Input {
	return starlarkapi.Input{Name: name, Value: runtime.String(value), Text: true, Origin: runtime.Pos{File: origin}}
}

// script is a script file, with all that it takes to evaluate and run it.
type script struct {
	path   string
	env    *environment
	inputs []starlarkapi.Input
	lock   *lockfile.Lock
	// display is set once a run is shown.
	display atomic.Pointer[progress.Display]
}

// pauseDisplay stops the live view until done is called, so that it does not draw over a message that is
// written straight to the terminal.
func (s *script) pauseDisplay() (done func()) {
	if display := s.display.Load(); display != nil {
		return display.Pause()
	}
	return func() {}
}

// open finds the script, which operands name unless --script does, and reads its inputs.
func (f *scriptFlags) open(ctx context.Context, env *environment, operands []string, saved ...starlarkapi.Input) (*script, error) {
	if f.path != "" {
		operands = []string{f.path}
	}
	s := &script{path: scriptPath(operands), env: env}
	s.lock = lockfile.Open(filepath.Dir(s.path), f.lockMode())
	err := refuseOtherFiles(s.path)
	if err == nil {
		s.inputs, err = f.inputs(ctx, saved)
	}
	return s, err
}

// evaluate opens the script and evaluates it.
func (f *scriptFlags) evaluate(ctx context.Context, env *environment, operands []string, saved ...starlarkapi.Input) (*script, *runtime.Program, error) {
	s, err := f.open(ctx, env, operands, saved...)
	if err != nil {
		return s, nil, err
	}
	program, err := starlarkapi.Evaluate(ctx, s.path, s.languageOptions())
	return s, program, s.hintIfMissing(err)
}

func (s *script) isMissing() bool {
	_, err := os.Stat(s.path)
	return errors.Is(err, fs.ErrNotExist)
}

func (s *script) hintIfMissing(err error) error {
	if diagnostic, ok := errors.AsType[*runtime.Diagnostic](err); ok && diagnostic.Hint == "" && s.isMissing() {
		diagnostic.Hint = missingScriptHint
	}
	return err
}

func (s *script) languageOptions() starlarkapi.Options {
	return starlarkapi.Options{
		Inputs:    s.inputs,
		Builtins:  s.env.program.Builtins,
		Libraries: starlarkapi.Libraries(s.lock),
		Print: func(pos runtime.Pos, text string) {
			defer s.pauseDisplay()()
			fmt.Fprintf(s.env.stderr, "%s:%d: %s\n", pos.File, pos.Line, terminal.EscapeLines(text))
		},
	}
}

func (s *script) pluginOptions() tfplugin.Options {
	return tfplugin.Options{Lock: s.lock, Progress: progress.Downloads(s.env.stderr)}
}

// runtimeOptions adds the providers and kinds of connection to options, and has warnings shown unless options takes the events.
func (s *script) runtimeOptions(options runtime.Options) runtime.Options {
	options = s.env.program.extend(options)
	options.Plugins = tfplugin.Factory(s.pluginOptions())
	options.Undeclared = s.inputText
	options.OpenState = store.OpenOther
	if options.Events == nil {
		options.Events = func(e runtime.Event) {
			if e.Kind == runtime.Warning {
				render.Warning(s.env.stderr, e.Diagnostic)
			}
		}
	}
	return options
}

// ownFolder is where the files of the scripts in one folder are kept.
func (s *script) ownFolder() string { return filepath.Join(filepath.Dir(s.path), comm.OwnFolder) }

// name tells the script's files from those of its neighbours.
func (s *script) name() string { return strings.TrimSuffix(filepath.Base(s.path), scriptSuffix) }

// makeLogFolder makes the folder of the script's logs, out of git's sight.
func (s *script) makeLogFolder() (string, error) {
	dir := filepath.Join(s.ownFolder(), "logs", s.name())
	return dir, fsutil.MakePrivateFolder(dir)
}
