package cli

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"

	"filippo.io/age"
	"github.com/spf13/pflag"

	"github.com/starprov/starprov/cmd/starprov/internal/editor"
	"github.com/starprov/starprov/cmd/starprov/internal/render"
	"github.com/starprov/starprov/cmd/starprov/internal/terminal"
	"github.com/starprov/starprov/cmd/starprov/internal/varfile"
	"github.com/starprov/starprov/internal/encrypted"
	"github.com/starprov/starprov/internal/fsutil"
	"github.com/starprov/starprov/runtime"
)

func secretEditCommand() command {
	return command{
		name:     "secret edit",
		operands: "FILE",
		summary:  "Edit an encrypted file in $EDITOR",
		details: "FILE is an age file or an Ansible Vault file, and keeps its recipients or\n" +
			"its password. A new one is an age file if its name ends in .age.",
		define: defineSecretEdit,
	}
}

func defineSecretEdit(flags *pflag.FlagSet) action {
	names := flags.StringArray("recipient", nil, "encrypt anew, only to the age public keys given as `KEY`")
	return func(ctx context.Context, env *environment, operands []string) error {
		recipients, err := parseRecipients(*names)
		if err != nil {
			return err
		}
		file, err := terminal.UnlessInterrupted(ctx, func() (*secretFile, error) { return openSecretFile(operands[0], recipients) })
		if err != nil {
			return err
		}
		terminal := editor.Terminal{Stdin: env.stdin, Stdout: env.stdout, Stderr: env.stderr}
		edited, editErr := editor.Edit(ctx, terminal, filepath.Base(encrypted.PlainName(file.name)), file.plain)
		if edited == nil {
			return editErr
		}
		if bytes.Equal(edited, file.plain) && (file.sealed == nil || len(recipients) == 0) {
			return cmp.Or(editErr, env.printf("Nothing was changed, so %s was not written.\n", file.name))
		}
		if err := file.save(edited); err != nil {
			return errors.Join(err, editErr)
		}
		if err := varfile.CheckSyntax(file.name, edited); err != nil {
			render.Warning(env.stderr, runtime.Diagnostics(err)[0])
		}
		return cmp.Or(editErr, env.printf("Encrypted %s.\n", file.name))
	}
}

func parseRecipients(names []string) ([]age.Recipient, error) {
	var recipients []age.Recipient
	for i, name := range names {
		parsed, err := age.ParseRecipients(strings.NewReader(strings.TrimSpace(name)))
		if err != nil {
			// The text is not shown: it may be a secret key in the wrong place.
			return nil, &runtime.Diagnostic{
				Summary: fmt.Sprintf("--recipient number %d is not an age public key", i+1),
				Hint:    "a recipient starts with age1; `age-keygen -y KEY_FILE` prints it",
			}
		}
		recipients = append(recipients, parsed...)
	}
	return recipients, nil
}

// secretFile is an encrypted file as it was before the edit. sealed is nil if it is new.
type secretFile struct {
	name          string
	sealed, plain []byte
	seal          encrypted.Sealer
}

// openSecretFile finds all that could keep an edit from being encrypted, before the edit is made.
func openSecretFile(name string, recipients []age.Recipient) (*secretFile, error) {
	file := &secretFile{name: name}
	var err error
	file.sealed, err = readRegularOrNew(name)
	if err != nil {
		return nil, err
	}
	format := encrypted.FormatOf(file.sealed)
	keys := encrypted.FromEnvironment()
	switch {
	case file.sealed == nil && encrypted.PlainName(name) != name:
		format = encrypted.Age
	case file.sealed == nil:
		format = encrypted.Vault
	case format == encrypted.Plain:
		return nil, &runtime.Diagnostic{
			Summary: name + " is not an encrypted file",
			Hint:    "encrypt it with `age` or `ansible-vault encrypt`; for one !vault value, use `ansible-vault encrypt_string`",
		}
	default:
		file.plain, _, err = keys.OpenFile(name, file.sealed)
		if err != nil {
			return nil, varfile.CannotOpen(runtime.Pos{File: name}, "this file", err)
		}
	}
	switch {
	case format == encrypted.Vault && len(recipients) > 0:
		return nil, &runtime.Diagnostic{Summary: "--recipient is only for age files", Hint: "the name of one ends in " + encrypted.AgeSuffix}
	case file.sealed != nil && len(recipients) == 0:
		file.seal, err = keys.SealerLike(file.sealed)
	case format == encrypted.Age:
		file.seal, err = keys.AgeSealer(recipients)
	default:
		file.seal, err = keys.VaultSealer()
	}
	if err != nil {
		return nil, fmt.Errorf("cannot write %s: %w", name, err)
	}
	return file, nil
}

// readRegularOrNew returns nil for a file that is yet to be made.
func readRegularOrNew(name string) ([]byte, error) {
	info, err := os.Stat(name)
	if errors.Is(err, fs.ErrNotExist) && exists(filepath.Dir(name)) {
		return nil, nil
	}
	if err == nil && !info.Mode().IsRegular() {
		return nil, errors.New(name + " is not a regular file")
	}
	data, err := os.ReadFile(name)
	if err != nil {
		return nil, fileError("read", name, err)
	}
	return data, nil
}

// save puts an edit that cannot take the file's place elsewhere, still encrypted.
func (f *secretFile) save(plain []byte) error {
	sealed, err := f.seal(plain)
	if err != nil {
		return err
	}
	err = f.replace(sealed)
	if err == nil {
		return nil
	}
	for _, folder := range []string{filepath.Dir(f.name), os.TempDir()} {
		spare, spareErr := os.CreateTemp(folder, "edited-*-"+filepath.Base(f.name))
		if spareErr != nil {
			continue
		}
		_, spareErr = spare.Write(sealed)
		if cmp.Or(spareErr, spare.Close()) == nil {
			return &runtime.Diagnostic{Summary: err.Error(), Hint: "your version is in " + spare.Name() + ", encrypted"}
		}
		_ = os.Remove(spare.Name())
	}
	return err
}

func (f *secretFile) replace(sealed []byte) error {
	now, err := readRegularOrNew(f.name)
	if err != nil {
		return err
	}
	if !bytes.Equal(now, f.sealed) {
		return errors.New(f.name + " has changed while you were editing it")
	}
	target, _ := filepath.EvalSymlinks(f.name)
	if err := fsutil.Replace(cmp.Or(target, f.name), sealed, fsutil.ReplaceOptions{Public: true}); err != nil {
		return fileError("write", f.name, err)
	}
	return nil
}
