package main

import (
	"context"
	"strings"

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
		render.Warning(s.con.stderr, &runtime.Diagnostic{Summary: message})
	}})
}

// openState is a script's state, for the commands that need no more of the script than where that is.
type openState struct {
	*script
	settings *runtime.StateSettings
	db       *state.DB
}

// withState adds the flags that find a state, and returns an action that calls use with it.
func withState(flags *pflag.FlagSet, use func(ctx context.Context, s *openState, operands []string) error) action {
	source, location := addScriptFlags(flags).withPath(flags), addStoreFlags(flags)
	return func(ctx context.Context, con *console, operands []string) error {
		s, err := source.open(con, nil)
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
		return use(ctx, &openState{s, settings, db}, operands)
	}
}

func (s *openState) inspect(ctx context.Context) (*runtime.Inventory, error) {
	return runtime.Inspect(ctx, s.db, s.inputTexts())
}

// inputTexts maps names to the values given for them, for the secret variables that state keeps by name.
func (s *script) inputTexts() map[string]string {
	texts := map[string]string{}
	for _, input := range s.inputs {
		text := input.Value.AsString()
		if input.Value.Kind() != runtime.KindString {
			encoded, _ := input.Value.Reveal().MarshalJSON()
			text = string(encoded)
		}
		texts[input.Name] = text
		if input.Optional && input.Name == strings.ToUpper(input.Name) {
			texts[strings.ToLower(input.Name)] = text
		}
	}
	return texts
}

// readSealed reads a file that may be encrypted as a state is.
func readSealed(con *console, path string) ([]byte, error) {
	data, err := readInput(con, path)
	if err != nil {
		return nil, err
	}
	keys, err := store.Keys(nil)
	if err != nil {
		return nil, err
	}
	return keys.Open(data, path)
}
