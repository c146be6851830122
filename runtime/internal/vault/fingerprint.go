package vault

import (
	"crypto/pbkdf2"
	"crypto/sha256"
	"sync"

	"github.com/starprov/starprov/runtime/internal/record"
	"github.com/starprov/starprov/runtime/value"
)

// stretchRounds makes each guess at a secret behind a fingerprint cost as much as this many hashes.
const stretchRounds = 30_000

// Digest returns the fingerprint of val as state keeps it, or "" while val is not wholly known.
// After [Vault.UseDrafts] it may return a draft.
func (v *Vault) Digest(val value.Value) string {
	if !val.IsKnown() {
		return ""
	}
	if v.drafts != nil && val.HasSecret() {
		return v.drafts.digest(val)
	}
	return v.Fingerprint(val).Short()
}

// Fingerprint returns a digest of val that state may keep: its secrets are salted and stretched.
func (v *Vault) Fingerprint(val value.Value) value.Digest { return digestWith(val, v.stretchCached) }

// digestWith returns a digest of val, in which the digest of each secret has gone through protect.
func digestWith(val value.Value, protect func(value.Digest) value.Digest) value.Digest {
	switch {
	case !val.HasSecret():
		return value.DigestOf(val)
	case val.IsSecret():
		return protect(value.DigestOf(val))
	}
	return value.DigestWith(val, func(item value.Value) value.Digest { return digestWith(item, protect) })
}

// stretch salts a digest and makes it slow to guess. It does that work only once for each.
func (v *Vault) stretch(sum value.Digest) value.Digest {
	v.mu.Lock()
	compute := v.stretched[sum]
	if compute == nil {
		salt := v.Salt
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

// VariableFingerprint returns what state keeps of a secret variable's value.
func (v *Vault) VariableFingerprint(val value.Value) string {
	// A saved plan binds every variable. If the cache took them all, a token that is new in each run would shut it.
	return digestWith(val.Secret(), v.stretchUnlessStored).Short()
}

// VariablesBehind returns the fingerprints of the secret variables that val was made from.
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
		}
		if v.VariableFingerprint(given) == wanted {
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
