// Package encrypted opens and writes the secrets that teams keep in git: age files, and Ansible Vault
// files and values. No error shows a key or any plain text, and most have a hint.
package encrypted

import (
	"bytes"
	"context"
	"errors"
	"runtime"
	"strings"

	"golang.org/x/sync/errgroup"

	"github.com/starprov/starprov/internal/hint"
	"github.com/starprov/starprov/internal/text"
)

// AgeSuffix ends the name of an age file. What comes before it is the name of the plain text.
const AgeSuffix = ".age"

// VaultTag marks an encrypted value in YAML.
const VaultTag = "!vault"

// ErrNoKey is wrapped by the error for what may be sound, but is for a key that was not given.
var ErrNoKey = errors.New("the key is missing")

type noKeyError string

func (e noKeyError) Error() string { return string(e) }
func (e noKeyError) Unwrap() error { return ErrNoKey }

// Format is a way to encrypt a file.
type Format int

// The formats.
const (
	Plain Format = iota
	Age
	Vault
)

// FormatOf tells a file's format from how its content starts.
func FormatOf(data []byte) Format {
	start := trimmedText(data[:min(len(data), 512)])
	switch {
	case bytes.HasPrefix(start, []byte(ageIntro)) || isArmored(start):
		return Age
	case bytes.HasPrefix(start, []byte(vaultIntro)):
		return Vault
	}
	return Plain
}

// trimmedText undoes what an editor or a shell may have done to ASCII text.
func trimmedText(data []byte) []byte {
	decoded, err := text.Decode(data)
	if err != nil {
		return data
	}
	return bytes.TrimSpace(decoded)
}

// PlainName returns a file's name without [AgeSuffix].
func PlainName(name string) string {
	if strings.HasSuffix(strings.ToLower(name), AgeSuffix) {
		return name[:len(name)-len(AgeSuffix)]
	}
	return name
}

// IsVaultTag reports whether a YAML tag marks a value for [Keys.OpenValue].
func IsVaultTag(tag string) bool { return tag == VaultTag || tag == "!vault-encrypted" }

// OpenFile returns the plain text of a file with the content data, which may not be encrypted at all.
// It reports whether it is, also beside an error. The error does not name the file.
func (k *Keys) OpenFile(name string, data []byte) (plain []byte, secret bool, err error) {
	switch format := FormatOf(data); {
	case format == Age:
		plain, err = k.openAge(data)
	case format == Vault:
		plain, err = k.openVault(data)
	case PlainName(name) != name:
		err = hint.With(errors.New("its name ends in "+AgeSuffix+", but it is not an age file"), "encrypt it with `age`, or rename it")
	default:
		return data, false, nil
	}
	return plain, true, err
}

// OpenValue returns the plain text of a YAML scalar that has the tag [VaultTag].
func (k *Keys) OpenValue(scalar string) (string, error) {
	if FormatOf([]byte(scalar)) != Vault {
		return "", hint.With(errors.New("it does not start with "+vaultIntro), "paste all that `ansible-vault encrypt_string` prints")
	}
	plain, err := k.openVault([]byte(scalar))
	return string(plain), err
}

// PrepareValues decrypts scalars on all processors, so that [Keys.OpenValue] has them at hand.
// It stops at one that fails, and leaves the error to that. Its own error is only that of ctx.
func (k *Keys) PrepareValues(ctx context.Context, scalars []string) error {
	group, running := errgroup.WithContext(ctx)
	group.SetLimit(runtime.GOMAXPROCS(0))
	for _, scalar := range scalars {
		if running.Err() != nil {
			break
		}
		group.Go(func() error {
			_, err := k.OpenValue(scalar)
			return err
		})
	}
	_ = group.Wait()
	return ctx.Err()
}
