package runtime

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

	"github.com/starprov/starprov/runtime/internal/mask"
)

// stretchRounds makes each guess at a secret behind a fingerprint cost as much as this many hashes.
const stretchRounds = 30_000

// vault knows a run's secrets: it masks them, fingerprints them and seals what was made from them.
type vault struct {
	masker mask.Masker
	table  *table
	// undeclared, if not nil, gives a secret variable that state names and the script no longer does.
	undeclared func(name string) (string, bool)

	mu        sync.Mutex
	variables map[string]Value
	salt      string
	stretched map[digest]func() digest
}

func newVault(t *table, variables []Variable) (*vault, error) {
	v := &vault{table: t, variables: map[string]Value{}, stretched: map[digest]func() digest{}}
	for _, variable := range variables {
		if variable.Secret && variable.Value.IsKnown() {
			v.variables[variable.Name] = variable.Value.Reveal()
			v.hideRoot(variable.Value)
		}
	}
	salt, err := readRecord[string](t, saltKey)
	if v.salt = randomID() + randomID(); salt != nil {
		v.salt = *salt
	}
	return v, err
}

// hideRoot masks a value that was made secret.
func (v *vault) hideRoot(value Value) {
	switch value.Kind() {
	case KindString, KindPath:
		v.masker.Add(value.AsString())
	case KindInt:
		v.masker.AddDerived(value.AsInt().String())
	}
	v.hide(value.Secret())
}

// hide masks whatever is secret in a value that was computed or read.
func (v *vault) hide(value Value) {
	if !value.HasSecret() {
		return
	}
	v.masker.AddDerived(value.AsString())
	for item := range value.Items() {
		v.hide(item)
	}
}

func (v *vault) variable(name string) (Value, error) {
	v.mu.Lock()
	defer v.mu.Unlock()
	if value, ok := v.variables[name]; ok {
		return value, nil
	}
	if v.undeclared != nil {
		if text, ok := v.undeclared(name); ok {
			v.masker.Add(text)
			v.variables[name] = String(text)
			return v.variables[name], nil
		}
	}
	return Value{}, &Diagnostic{
		Summary: fmt.Sprintf("state refers to the secret variable %q, which has no value", name),
		Hint:    fmt.Sprintf("set STARPROV_VAR_%s, or keep var(%q, secret = True) in the script for this run", name, name),
	}
}

// derive marks result, which was computed from inputs, as secret as they are.
func (v *vault) derive(result Value, inputs []Value) Value {
	var marks *secrecy
	for _, input := range inputs {
		marks = marks.union(input.deepSecrecy())
	}
	if marks != nil && !marks.transformed && slices.ContainsFunc(marks.variables, func(name string) bool {
		return !v.passedThrough(name, result, inputs)
	}) {
		marks = &secrecy{marks.variables, true}
	}
	return result.marked(marks)
}

// passedThrough reports whether a variable's text stands in result exactly as often as it came in,
// so that every occurrence may be stored as the variable's name.
func (v *vault) passedThrough(name string, result Value, inputs []Value) bool {
	variable, _ := v.variable(name)
	text := variable.AsString()
	if text == "" {
		return false
	}
	given := 0
	for _, input := range inputs {
		given += input.countText(text, func(s *secrecy) bool { return s != nil && slices.Contains(s.variables, name) })
	}
	return given > 0 && given == result.countText(text, func(*secrecy) bool { return true })
}

// classify marks a string that holds a secret's text without having been computed from it, as a
// command's output can.
func (v *vault) classify(value Value) Value {
	text := value.AsString()
	if v.masker.Text(text) == text {
		return value
	}
	v.mu.Lock()
	defer v.mu.Unlock()
	for name, variable := range v.variables {
		known := value.secrecy != nil && slices.Contains(value.secrecy.variables, name)
		if !known && mask.Holds(text, variable.AsString()) {
			value = value.marked(&secrecy{[]string{name}, true})
		}
	}
	return value.Secret()
}

// classifyAll classifies each string in value.
func (v *vault) classifyAll(value Value) Value {
	if v.masker.Empty() {
		return value
	} else if value.Kind() == KindString {
		return v.classify(value)
	}
	value, _ = value.mapItems(func(item Value) (Value, error) { return v.classifyAll(item), nil })
	return value
}

func (v *vault) variableFingerprint(value Value) string { return v.fingerprint(value.Secret()).short() }

// variablesBehind returns the fingerprints of the secret variables that value was made from.
func (v *vault) variablesBehind(value Value) map[string]string {
	fingerprints := map[string]string{}
	if marks := value.deepSecrecy(); marks != nil {
		for _, name := range marks.variables {
			if variable, err := v.variable(name); err == nil {
				fingerprints[name] = v.variableFingerprint(variable)
			}
		}
	}
	return fingerprints
}

// hasVariables reports whether the secret variables have these fingerprints. One that was given as
// text, with no script to say its type, becomes the number or list that the text spells if that fits.
func (v *vault) hasVariables(fingerprints map[string]string) bool {
	for name, wanted := range fingerprints {
		given, err := v.variable(name)
		if err != nil {
			return false
		} else if v.variableFingerprint(given) == wanted {
			continue
		}
		var typed Value
		if typed.UnmarshalJSON([]byte(given.AsString())) != nil || v.variableFingerprint(typed) != wanted {
			return false
		}
		v.mu.Lock()
		v.variables[name] = typed
		v.mu.Unlock()
	}
	return true
}

// fingerprint returns a digest of value that state may keep: its secrets are salted and stretched.
func (v *vault) fingerprint(value Value) digest {
	switch {
	case !value.HasSecret():
		return value.digest()
	case value.IsSecret():
		return v.stretch(value.digest())
	}
	return value.digestWith(v.fingerprint)
}

func (v *vault) stretch(sum digest) digest {
	v.mu.Lock()
	compute := v.stretched[sum]
	if salt := v.salt; compute == nil {
		v.table.put(saltKey, encodeRecord(salt))
		compute = sync.OnceValue(func() digest {
			key, _ := pbkdf2.Key(sha256.New, string(sum[:]), []byte(salt), stretchRounds, sha256.Size) // the sizes are valid
			return digest(key)
		})
		v.stretched[sum] = compute
	}
	v.mu.Unlock()
	return compute()
}

// sealer returns a cipher, and a key for nonces, that only the values of variables give.
func (v *vault) sealer(variables []string) (cipher.AEAD, []byte, error) {
	values := []Value{String("seal")}
	for _, name := range variables {
		value, err := v.variable(name)
		if err != nil {
			return nil, nil, err
		}
		values = append(values, value)
	}
	master := v.stretch(List(values...).digest())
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

// seal encrypts plain. The nonce comes from the text, so that sealing it again changes no record.
func (v *vault) seal(variables []string, plain []byte) ([]byte, error) {
	sealer, nonceKey, err := v.sealer(variables)
	if err != nil {
		return nil, err
	}
	nonce := authenticate(nonceKey, plain)[:sealer.NonceSize()]
	return sealer.Seal(slices.Clone(nonce), nonce, plain, nil), nil
}

func (v *vault) unseal(variables []string, sealed []byte) ([]byte, error) {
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
	return nil, &Diagnostic{
		Summary: "state holds a value that was computed from an earlier value of the secret variable " + strings.Join(variables, ", "),
		Hint:    "give the variable its earlier value for this run",
	}
}
