package cli

import (
	"cmp"
	"context"
	"fmt"
	"os"
	"time"

	"github.com/spf13/pflag"

	"github.com/starprov/starprov/cmd/starprov/internal/render"
	"github.com/starprov/starprov/cmd/starprov/internal/store"
	"github.com/starprov/starprov/runtime"
	"github.com/starprov/starprov/runtime/state"
)

const (
	passphraseVariable    = "STARPROV_PASSPHRASE"
	newPassphraseVariable = "STARPROV_NEW_PASSPHRASE"
)

func stateRekeyCommand() command {
	return command{
		name:    "state rekey",
		summary: "Encrypt the state and its history anew",
		details: "It encrypts to the recipients of state(...) or, without any, with\n" + newPassphraseVariable + " or " + passphraseVariable + ".",
		define:  defineStateRekey,
	}
}

func defineStateRekey(flags *pflag.FlagSet) action {
	var lockTimeout time.Duration
	decrypt := flags.Bool("decrypt", false, "remove the encryption")
	addLockFlag(flags, &lockTimeout)
	return withState(flags, func(ctx context.Context, s *openState, _ []string) error {
		keys, err := nextKeys(s.settings, *decrypt)
		if err != nil {
			return err
		}
		if err := s.db.Rekey(ctx, state.ThisProcess("state rekey"), lockTimeout, keys); err != nil {
			return err
		}
		if *decrypt && os.Getenv(passphraseVariable) != "" {
			render.Warning(s.env.stderr, &runtime.Diagnostic{Summary: "unset " + passphraseVariable + ", or the next apply encrypts the state again"})
		}
		return s.env.printLines("", []string{fmt.Sprintf("State %s and its history are now %s.", s.db.Location(), keys)})
	})
}

// nextKeys returns what a state is to be encrypted to, and refuses requests that contradict each other.
func nextKeys(settings *runtime.StateSettings, decrypt bool) (*state.Keys, error) {
	hasRecipients := settings != nil && len(settings.Recipients) > 0
	newPassphrase := os.Getenv(newPassphraseVariable)
	switch {
	case decrypt && newPassphrase != "":
		return nil, &runtime.Diagnostic{Summary: "--decrypt and " + newPassphraseVariable + " cannot be used together"}
	case decrypt && hasRecipients:
		return nil, &runtime.Diagnostic{Pos: settings.Pos, Summary: "the next apply would encrypt the state to these recipients again", Hint: "remove them first"}
	case decrypt:
		return state.NewKeys(nil, "")
	case hasRecipients && newPassphrase != "":
		return nil, &runtime.Diagnostic{Pos: settings.Pos, Summary: "a state with recipients takes no passphrase", Hint: "remove them, or unset " + newPassphraseVariable}
	}
	keys, err := store.KeysWith(settings, cmp.Or(newPassphrase, os.Getenv(passphraseVariable)))
	if err == nil && !keys.Encrypts() {
		return nil, &runtime.Diagnostic{
			Summary: "there is nothing to encrypt the state to",
			Hint:    "give state(...) recipients, or set " + newPassphraseVariable + "; --decrypt removes the encryption",
		}
	}
	return keys, err
}
