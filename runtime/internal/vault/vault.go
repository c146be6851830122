package vault

import (
	"crypto/aes"
	"crypto/cipher"
	"crypto/hmac"
	"crypto/pbkdf2"
	"crypto/sha256"
	"fmt"
	"slices"
	"strings"
	"sync"

	"github.com/starprov/starprov/runtime/diag"
	"github.com/starprov/starprov/runtime/internal/mask"
	"github.com/starprov/starprov/runtime/internal/record"
	"github.com/starprov/starprov/runtime/program"
	"github.com/starprov/starprov/runtime/value"
)

// countText counts how often text stands in those strings of v whose secrecy counts accepts.
func countText(v value.Value, text string, counts func(*value.Secrecy) bool) int {
	total := 0
	if counts(value.SecrecyOf(v)) {
		total = strings.Count(v.AsString(), text)
	}
	for item := range v.Items() {
		total += countText(item, text, counts)
	}
	return total
}

// stretchRounds makes each guess at a secret behind a fingerprint cost as much as this many hashes.
const stretchRounds = 30_000

// Vault knows a run's secrets: it masks them, fingerprints them and seals what was made from them.
type Vault struct {
	Masker mask.Masker
	table  *record.Table
	// Undeclared, if not nil, gives a secret variable that state names and the script no longer does.
	Undeclared func(name string) (string, bool)

	mu        sync.Mutex
	variables map[string]value.Value
	Salt      string
	stretched map[value.Digest]func() value.Digest
}

// New returns a vault that knows the secret variables, and keeps its salt in t.
func New(t *record.Table, variables []program.Variable) (*Vault, error) {
	v := &Vault{table: t, variables: map[string]value.Value{}, stretched: map[value.Digest]func() value.Digest{}}
	for _, variable := range variables {
		if variable.Secret && variable.Value.IsKnown() {
			v.variables[variable.Name] = variable.Value.Reveal()
			v.HideRoot(variable.Value)
		}
	}
	salt, err := record.Read[string](t, record.SaltKey)
	if v.Salt = record.RandomID() + record.RandomID(); salt != nil {
		v.Salt = *salt
	}
	return v, err
}

// HideRoot masks a value that was made secret.
func (v *Vault) HideRoot(val value.Value) {
	switch val.Kind() {
	case value.KindString, value.KindPath:
		v.Masker.Add(val.AsString())
	case value.KindInt:
		v.Masker.AddDerived(val.AsInt().String())
	}
	v.Hide(val.Secret())
}

// Hide masks whatever is secret in a value that was computed or read.
func (v *Vault) Hide(val value.Value) {
	if !val.HasSecret() {
		return
	}
	v.Masker.AddDerived(val.AsString())
	for item := range val.Items() {
		v.Hide(item)
	}
}

// Variable returns the value of a secret variable.
func (v *Vault) Variable(name string) (value.Value, error) {
	v.mu.Lock()
	defer v.mu.Unlock()
	if val, ok := v.variables[name]; ok {
		return val, nil
	}
	if v.Undeclared != nil {
		if text, ok := v.Undeclared(name); ok {
			v.Masker.Add(text)
			v.variables[name] = value.String(text)
			return v.variables[name], nil
		}
	}
	return value.Value{}, &diag.Diagnostic{
		Summary: fmt.Sprintf("state refers to the secret variable %q, which has no value", name),
		Hint:    fmt.Sprintf("set STARPROV_VAR_%s, or keep var(%q, secret = True) in the script for this run", name, name),
	}
}

// Derive marks result, which was computed from inputs, as secret as they are.
func (v *Vault) Derive(result value.Value, inputs []value.Value) value.Value {
	marks := value.SecrecyOf(value.Value{}.SecretLike(inputs...))
	if marks != nil && !marks.Transformed && slices.ContainsFunc(marks.Variables, func(name string) bool {
		return !v.passedThrough(name, result, inputs)
	}) {
		marks = &value.Secrecy{Variables: marks.Variables, Transformed: true}
	}
	return value.Marked(result, marks)
}

// passedThrough reports whether a variable's text stands in result exactly as often as it came in,
// so that every occurrence may be stored as the variable's name.
func (v *Vault) passedThrough(name string, result value.Value, inputs []value.Value) bool {
	variable, _ := v.Variable(name)
	text := variable.AsString()
	if text == "" {
		return false
	}
	given := 0
	for _, input := range inputs {
		given += countText(input, text, func(s *value.Secrecy) bool { return s != nil && slices.Contains(s.Variables, name) })
	}
	return given > 0 && given == countText(result, text, func(*value.Secrecy) bool { return true })
}

// Classify marks a string that holds a secret's text without having been computed from it, as a
// command's output can.
func (v *Vault) Classify(val value.Value) value.Value {
	text := val.AsString()
	if v.Masker.Text(text) == text {
		return val
	}
	v.mu.Lock()
	defer v.mu.Unlock()
	for name, variable := range v.variables {
		known := value.SecrecyOf(val) != nil && slices.Contains(value.SecrecyOf(val).Variables, name)
		if !known && mask.Holds(text, variable.AsString()) {
			val = value.Marked(val, &value.Secrecy{Variables: []string{name}, Transformed: true})
		}
	}
	return val.Secret()
}

// ClassifyAll classifies each string in value.
func (v *Vault) ClassifyAll(val value.Value) value.Value {
	if v.Masker.Empty() {
		return val
	} else if val.Kind() == value.KindString {
		return v.Classify(val)
	}
	val, _ = value.MapItems(val, func(item value.Value) (value.Value, error) { return v.ClassifyAll(item), nil })
	return val
}

// VariableFingerprint returns what state keeps of a secret variable's value.
func (v *Vault) VariableFingerprint(val value.Value) string {
	return v.Fingerprint(val.Secret()).Short()
}

// VariablesBehind returns the fingerprints of the secret variables that value was made from.
func (v *Vault) VariablesBehind(val value.Value) map[string]string {
	fingerprints := map[string]string{}
	if marks := value.DeepSecrecyOf(val); marks != nil {
		for _, name := range marks.Variables {
			if variable, err := v.Variable(name); err == nil {
				fingerprints[name] = v.VariableFingerprint(variable)
			}
		}
	}
	return fingerprints
}

// HasVariables reports whether the secret variables have these fingerprints. One that was given as
// text, with no script to say its type, becomes the number or list that the text spells if that fits.
func (v *Vault) HasVariables(fingerprints map[string]string) bool {
	for name, wanted := range fingerprints {
		given, err := v.Variable(name)
		if err != nil {
			return false
		} else if v.VariableFingerprint(given) == wanted {
			continue
		}
		var typed value.Value
		if typed.UnmarshalJSON([]byte(given.AsString())) != nil || v.VariableFingerprint(typed) != wanted {
			return false
		}
		v.mu.Lock()
		v.variables[name] = typed
		v.mu.Unlock()
	}
	return true
}

// Fingerprint returns a digest of value that state may keep: its secrets are salted and stretched.
func (v *Vault) Fingerprint(val value.Value) value.Digest {
	switch {
	case !val.HasSecret():
		return value.DigestOf(val)
	case val.IsSecret():
		return v.stretch(value.DigestOf(val))
	}
	return value.DigestWith(val, v.Fingerprint)
}

func (v *Vault) stretch(sum value.Digest) value.Digest {
	v.mu.Lock()
	compute := v.stretched[sum]
	if salt := v.Salt; compute == nil {
		v.table.Put(record.SaltKey, record.Encode(salt))
		compute = sync.OnceValue(func() value.Digest {
			key, _ := pbkdf2.Key(sha256.New, string(sum[:]), []byte(salt), stretchRounds, sha256.Size) // the sizes are valid
			return value.Digest(key)
		})
		v.stretched[sum] = compute
	}
	v.mu.Unlock()
	return compute()
}

// sealer returns a cipher, and a key for nonces, that only the values of variables give.
func (v *Vault) sealer(variables []string) (cipher.AEAD, []byte, error) {
	values := []value.Value{value.String("seal")}
	for _, name := range variables {
		val, err := v.Variable(name)
		if err != nil {
			return nil, nil, err
		}
		values = append(values, val)
	}
	master := v.stretch(value.DigestOf(value.List(values...)))
	block, err := aes.NewCipher(authenticate(master[:], []byte("cipher")))
	if err != nil {
		return nil, nil, err
	}
	sealer, err := cipher.NewGCM(block)
	return sealer, authenticate(master[:], []byte("nonce")), err
}

func authenticate(key, data []byte) []byte {
	mac := hmac.New(sha256.New, key)
	mac.Write(data)
	return mac.Sum(nil)
}

// Seal encrypts plain. The nonce comes from the text, so that sealing it again changes no record.
func (v *Vault) Seal(variables []string, plain []byte) ([]byte, error) {
	sealer, nonceKey, err := v.sealer(variables)
	if err != nil {
		return nil, err
	}
	nonce := authenticate(nonceKey, plain)[:sealer.NonceSize()]
	return sealer.Seal(slices.Clone(nonce), nonce, plain, nil), nil
}

// Unseal decrypts what Seal returned for the same values of variables.
func (v *Vault) Unseal(variables []string, sealed []byte) ([]byte, error) {
	sealer, _, err := v.sealer(variables)
	if err != nil {
		return nil, err
	}
	size := min(sealer.NonceSize(), len(sealed))
	if size == sealer.NonceSize() {
		if plain, err := sealer.Open(nil, sealed[:size], sealed[size:], nil); err == nil {
			return plain, nil
		}
	}
	return nil, &diag.Diagnostic{
		Summary: "state holds a value that was computed from an earlier value of the secret variable " + strings.Join(variables, ", "),
		Hint:    "give the variable its earlier value for this run",
	}
}

// Shown returns value with every string that holds a secret marked as one.
func (v *Vault) Shown(val value.Value) value.Value {
	if val.IsSecret() || v.Masker.Empty() {
		return val
	}
	if text := val.AsString(); v.Masker.Text(text) != text {
		return val.Secret()
	}
	val, _ = value.MapItems(val, func(item value.Value) (value.Value, error) { return v.Shown(item), nil })
	return val
}

// Digest returns the fingerprint of val as state keeps it, or "" while val is not wholly known.
func (v *Vault) Digest(val value.Value) string {
	if !val.IsKnown() {
		return ""
	}
	return v.Fingerprint(val).Short()
}
