// Package store opens the state that a script or a flag names. It alone links every driver.
package store

import (
	"cmp"
	"errors"
	"os"
	"path/filepath"
	"strings"

	"github.com/starprov/starprov/comm"
	"github.com/starprov/starprov/internal/encrypted"
	"github.com/starprov/starprov/runtime"
	"github.com/starprov/starprov/runtime/program"
	"github.com/starprov/starprov/runtime/state"
	"github.com/starprov/starprov/runtime/state/sqlite"
)

// Config says which state to open.
type Config struct {
	// Script is the main script's path. The default state and all recovery files are beside it.
	Script string
	// Settings is what the script's state(...) says, or nil.
	Settings *runtime.StateSettings
	// Override is the value of --state. It replaces the location, but not the recipients.
	Override string
	// Notify is told what the user should know: a wait for the lock, recovered results, new keys.
	Notify func(message string)
}

// Open returns the state. It connects to nothing and creates nothing until that is used.
func Open(config Config) (*state.DB, error) {
	var settings runtime.StateSettings
	if config.Settings != nil {
		settings = *config.Settings
	}
	keys, err := Keys(config.Settings)
	if err != nil {
		return nil, err
	}
	folder := filepath.Join(filepath.Dir(config.Script), comm.OwnFolder)
	usual := filepath.Join(folder, strings.TrimSuffix(filepath.Base(config.Script), ".star")+".db")
	if config.Override != "" {
		settings = runtime.StateSettings{Location: config.Override}
	}
	backend := sqlite.NewBackend(usual)
	if settings.Location != "" {
		backend, err = newBackend(settings.Location)
		if err != nil {
			return nil, at(settings.Pos, err)
		}
	}
	if config.Override == "" && config.Notify != nil {
		backend = warnIfLeftBehind(backend, usual, config.Notify)
	}
	return state.New(backend, state.Options{Keys: keys, RecoveryDir: folder, Notify: config.Notify}), nil
}

// OpenOther returns the state of another script, to be read.
func OpenOther(location, passphrase string) (state.Store, error) {
	keys, err := KeysWith(nil, cmp.Or(passphrase, os.Getenv("STARPROV_PASSPHRASE")))
	if err != nil {
		return nil, err
	}
	backend, err := newBackend(location)
	if err != nil {
		return nil, err
	}
	return state.New(backend, state.Options{Keys: keys}), nil
}

// Check returns the error, if any, that settings would give whatever the environment holds.
func Check(settings *runtime.StateSettings) error {
	if settings == nil {
		return nil
	}
	_, err := state.NewKeys(settings.Recipients, "")
	if err == nil {
		_, err = newBackend(settings.Location)
	}
	return at(settings.Pos, err)
}

// CheckOthers is [Check] for the states whose outputs some of resources read, where their locations are known.
func CheckOthers(resources []*runtime.Resource) error {
	var errs []error
	for _, r := range resources {
		if !program.ReadsOutputs(r) {
			continue
		}
		// An error might quote a part of a secret one, which masking would not know.
		if location, _ := program.FieldOf(r.Arguments, "location").Constant(); location.AsString() != "" && !location.IsSecret() {
			_, err := newBackend(location.AsString())
			errs = append(errs, at(r.Pos, err))
		}
	}
	return errors.Join(errs...)
}

func at(pos runtime.Pos, err error) error {
	if err == nil {
		return nil
	}
	diagnostic := runtime.Diagnostics(err)[0]
	diagnostic.Pos = pos
	return diagnostic
}

// Keys returns the keys in the environment, with the recipients of settings, which may be nil.
func Keys(settings *runtime.StateSettings) (*state.Keys, error) {
	return KeysWith(settings, os.Getenv("STARPROV_PASSPHRASE"))
}

// KeysWith is Keys with another passphrase than the environment's.
func KeysWith(settings *runtime.StateSettings, passphrase string) (*state.Keys, error) {
	if settings == nil {
		settings = &runtime.StateSettings{}
	}
	keys, err := state.NewKeys(settings.Recipients, passphrase)
	if err != nil {
		return nil, at(settings.Pos, err)
	}
	if err := keys.AddIdentities([]byte(os.Getenv("STARPROV_AGE_KEY")), "STARPROV_AGE_KEY"); err != nil {
		return nil, err
	}
	path := os.Getenv("STARPROV_AGE_KEY_FILE")
	if path == "" {
		return keys, nil
	}
	text, err := encrypted.ReadAgeKeyFile(path)
	if err != nil {
		return nil, err
	}
	return keys, keys.AddIdentities(text, path)
}
