package cli

import (
	"context"
	"slices"

	"github.com/spf13/pflag"

	"github.com/starprov/starprov/cmd/starprov/internal/render"
	"github.com/starprov/starprov/cmd/starprov/internal/store"
	"github.com/starprov/starprov/runtime"
	"github.com/starprov/starprov/runtime/state"
	"github.com/starprov/starprov/starlarkapi"
)

// storeFlags are the flags of every command that reads or writes state.
type storeFlags struct{ override string }

func addStoreFlags(flags *pflag.FlagSet) *storeFlags {
	f := &storeFlags{}
	flags.StringVar(&f.override, "state", "", "keep state at `PATH_OR_URL`, whatever the script says")
	return f
}

// open returns a script's state, which the caller closes. It creates nothing.
func (f *storeFlags) open(s *script, settings *runtime.StateSettings) (*state.DB, error) {
	return store.Open(store.Config{Script: s.path, Settings: settings, Override: f.override, Notify: func(message string) {
		defer s.pauseDisplay()()
		render.Warning(s.env.stderr, &runtime.Diagnostic{Summary: message})
	}})
}

// openState is a script's open state, for commands such as `state list` that evaluate the script only far
// enough to find it.
type openState struct {
	script   *script
	env      *environment
	settings *runtime.StateSettings
	db       *state.DB
}

// withState adds the flags that find a state, and returns an action that calls use with it.
func withState(flags *pflag.FlagSet, use func(ctx context.Context, s *openState, operands []string) error) action {
	source := addScriptFlags(flags).withPath(flags)
	location := addStoreFlags(flags)
	return func(ctx context.Context, env *environment, operands []string) error {
		s, err := source.open(ctx, env, nil)
		if err != nil {
			return err
		}
		options := s.languageOptions()
		options.Print = nil
		settings, err := starlarkapi.ReadStateSettings(ctx, s.path, options)
		if err != nil && (location.override == "" || !s.isMissing()) {
			return s.hintIfMissing(err)
		}
		db, err := location.open(s, settings)
		if err != nil {
			return err
		}
		defer db.Close()
		return use(ctx, &openState{script: s, env: env, settings: settings, db: db}, operands)
	}
}

// inspect reads the state, with the values at hand for the secret variables that it keeps by name.
func (s *openState) inspect(ctx context.Context) (*runtime.Inventory, error) {
	return runtime.InspectWith(ctx, s.db, s.script.inputText)
}

// inputText returns the value given for a variable.
func (s *script) inputText(name string) (text string, given bool) {
	for _, input := range slices.Backward(s.inputs) {
		if input.IsFor(name) {
			return textOf(input.Value), input.Value.IsKnown()
		}
		if input.Name == "" && input.MissingKey != nil {
			break // that file may hold it
		}
	}
	return "", false
}

func textOf(value runtime.Value) string {
	if value.Kind() == runtime.KindString {
		return value.AsString()
	}
	encoded, _ := value.Reveal().MarshalJSON()
	return string(encoded)
}

// readSealed reads a file that may be encrypted as a state is.
func readSealed(ctx context.Context, env *environment, path string) ([]byte, error) {
	data, err := readInput(ctx, env, path)
	if err != nil {
		return nil, err
	}
	keys, err := store.Keys(nil)
	if err != nil {
		return nil, err
	}
	return keys.Open(data, path)
}
