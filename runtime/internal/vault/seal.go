package vault

import (
	"crypto/aes"
	"crypto/cipher"
	"crypto/hmac"
	"crypto/sha256"
	"slices"
	"strings"

	"github.com/starprov/starprov/runtime/diag"
	"github.com/starprov/starprov/runtime/value"
)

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
	if size := sealer.NonceSize(); len(sealed) >= size {
		if plain, err := sealer.Open(nil, sealed[:size], sealed[size:], nil); err == nil {
			return plain, nil
		}
	}
	return nil, &diag.Diagnostic{
		Summary: "state holds a value that was computed from an earlier value of the secret variable " + strings.Join(variables, ", "),
		Hint:    "give the variable its earlier value for this run",
	}
}

// sealer returns a cipher, and a key for nonces, that only the values of variables give.
func (v *Vault) sealer(variables []string) (cipher.AEAD, []byte, error) {
	parts := []value.Value{value.String("seal")}
	for _, name := range variables {
		val, err := v.Variable(name)
		if err != nil {
			return nil, nil, err
		}
		parts = append(parts, val)
	}
	master := v.stretch(value.DigestOf(value.List(parts...)))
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
