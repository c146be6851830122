package varfile

import (
	"errors"
	"io"
	"path/filepath"
	"strings"
	"unicode/utf8"

	"go.yaml.in/yaml/v3"

	"github.com/starprov/starprov/internal/encrypted"
	"github.com/starprov/starprov/internal/hint"
	"github.com/starprov/starprov/runtime"
	"github.com/starprov/starprov/starlarkapi"
)

// CannotOpen places an error of package encrypted. what is "this file" or the like.
func CannotOpen(pos runtime.Pos, what string, err error) *runtime.Diagnostic {
	return &runtime.Diagnostic{Pos: pos, Summary: "cannot open " + what + ": " + err.Error(), Hint: hint.Of(err), Cause: err}
}

// readEncrypted returns the variables of an encrypted file or, if the key is missing, one input that stands for them all.
func (f *file) readEncrypted(format string, data []byte) ([]starlarkapi.Input, error) {
	origin := runtime.Pos{File: f.name}
	plain, _, err := encrypted.FromEnvironment().OpenFile(f.name, data)
	if errors.Is(err, encrypted.ErrNoKey) {
		unknown := runtime.Unknown().Secret()
		return []starlarkapi.Input{{Value: unknown, Origin: origin, Optional: true, Encrypted: true, MissingKey: CannotOpen(origin, "this file", err)}}, nil
	}
	if err != nil {
		return nil, CannotOpen(origin, "this file", err)
	}
	if parsers[format] == nil {
		format = "yaml" // as for Ansible, where a vault needs no suffix
	}
	inputs, err := f.parse(format, plain)
	for i := range inputs {
		input := &inputs[i]
		input.Optional = true
		input.Encrypted = true
		if !input.Value.IsNull() {
			input.Value = input.Value.Secret()
		}
	}
	return inputs, err
}

// vaultValue reads a node with the tag !vault. It is unknown if the password is missing.
func (r *yamlReader) vaultValue(node *yaml.Node) (runtime.Value, error) {
	text, err := encrypted.FromEnvironment().OpenValue(node.Value)
	switch {
	case errors.Is(err, encrypted.ErrNoKey):
		r.missingKey = CannotOpen(r.pos(node), "this value", err)
		return runtime.Unknown().Secret(), nil
	case err != nil:
		return runtime.Value{}, CannotOpen(r.pos(node), "this value", err)
	case !utf8.ValidString(text):
		return runtime.Value{}, r.file.fail(r.pos(node), "this encrypted value is not UTF-8 text", "encode it in base64 before you encrypt it")
	}
	return runtime.String(text).Secret(), nil
}

// markEncrypted completes an entry whose value has just been read.
func (r *yamlReader) markEncrypted(entry *starlarkapi.Input) {
	entry.Encrypted = entry.Value.HasSecret()
	entry.Optional = entry.Encrypted
	if !entry.Value.IsKnown() {
		entry.MissingKey = r.missingKey
	}
}

// refuseCiphertext keeps a !vault value that was put in quotes from being taken for the password itself.
func (f *file) refuseCiphertext(input starlarkapi.Input, v runtime.Value) error {
	text, tagged := strings.CutPrefix(v.AsString(), encrypted.VaultTag)
	if tagged && strings.Contains(text, "$ANSIBLE_VAULT;") {
		return f.fail(input.Origin, input.Name+" holds a !vault value as text, so it would stay encrypted", "put it in a YAML file, with no quotes")
	}
	for item := range v.Items() {
		if err := f.refuseCiphertext(input, item); err != nil {
			return err
		}
	}
	return nil
}

// CheckSyntax reports what is wrong with the plain text of an encrypted file, if its name gives its format.
func CheckSyntax(name string, plain []byte) error {
	format, _ := formatOf(name)
	f := &file{name: filepath.ToSlash(name)}
	switch format {
	case "yaml", "yml":
		// It may be an inventory's, where more is allowed than in a variable file.
		f.text = string(plain)
		var document yaml.Node
		if err := yaml.NewDecoder(strings.NewReader(f.text)).Decode(&document); err != nil && !errors.Is(err, io.EOF) {
			return (&yamlReader{file: f}).explain(err)
		}
	case "json", "toml", "env":
		_, err := f.parse(format, plain)
		return err
	}
	return nil
}
