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

// Seal encrypts plain, so that only the same values of variables open it.
func (v *Vault) Seal(variables []string, plain []byte) ([]byte, error) {
	s, err := v.sealerOf(variables)
	if err != nil {
		return nil, err
	}
	return s.seal(plain), nil
}

// Unseal decrypts what Seal returned for the same values of variables.
func (v *Vault) Unseal(variables []string, sealed []byte) ([]byte, error) {
	s, err := v.sealerOf(variables)
	if err != nil {
		return nil, err
	}
	if plain, isOpen := s.open(sealed); isOpen {
		return plain, nil
	}
	return nil, &diag.Diagnostic{
		Summary: "state holds a value that was computed from an earlier value of the secret variable " + strings.Join(variables, ", "),
		Hint:    "give the variable its earlier value for this run",
	}
}

type sealer struct {
	cipher   cipher.AEAD
	nonceKey []byte
}

func (v *Vault) sealerOf(variables []string) (sealer, error) {
	var secrets []value.Value
	for _, name := range variables {
		val, err := v.Variable(name)
		if err != nil {
			return sealer{}, err
		}
		secrets = append(secrets, val)
	}
	return v.sealerFor("seal", secrets)
}

// sealerFor returns a sealer that only all of secrets give, after one stretch.
func (v *Vault) sealerFor(purpose string, secrets []value.Value) (sealer, error) {
	parts := append([]value.Value{value.String(purpose)}, secrets...)
	master := v.stretch(value.DigestOf(value.List(parts...)))
	block, _ := aes.NewCipher(authenticate(master[:], []byte("cipher"))) // the size is valid
	gcm, err := cipher.NewGCM(block)
	return sealer{gcm, authenticate(master[:], []byte("nonce"))}, err
}

// seal takes the nonce from the text, so that sealing it again changes no record.
func (s sealer) seal(plain []byte) []byte {
	nonce := authenticate(s.nonceKey, plain)[:s.cipher.NonceSize()]
	return s.cipher.Seal(slices.Clone(nonce), nonce, plain, nil)
}

func (s sealer) open(sealed []byte) (plain []byte, isOpen bool) {
	size := s.cipher.NonceSize()
	if len(sealed) < size {
		return nil, false
	}
	plain, err := s.cipher.Open(nil, sealed[:size], sealed[size:], nil)
	return plain, err == nil
}

func authenticate(key, data []byte) []byte {
	mac := hmac.New(sha256.New, key)
	mac.Write(data)
	return mac.Sum(nil)
}
