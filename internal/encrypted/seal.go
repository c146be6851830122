package encrypted

import (
	"bytes"
	"cmp"
	"crypto/hkdf"
	"crypto/rand"
	"crypto/sha256"
	"encoding/binary"
	"errors"
	"slices"

	"filippo.io/age"
	"filippo.io/age/armor"
	"golang.org/x/crypto/chacha20poly1305"

	"github.com/starprov/starprov/internal/hint"
)

// Sealer encrypts a file's content.
type Sealer func(plain []byte) ([]byte, error)

// SealerLike returns a Sealer whose files open for all who can open the encrypted file old.
func (k *Keys) SealerLike(old []byte) (Sealer, error) {
	if FormatOf(old) == Vault {
		return k.vaultSealer(old)
	}
	// An age file does not name its recipients, so only its own header can keep them all.
	header, fileKey, err := k.openAgeHeader(old)
	if err != nil {
		return nil, err
	}
	return func(plain []byte) ([]byte, error) {
		sealed, err := appendAgePayload(slices.Clone(header), fileKey, plain)
		if err != nil || !isArmored(old) {
			return sealed, err
		}
		return armored(sealed)
	}, nil
}

// VaultSealer returns a Sealer that writes Ansible Vault files.
func (k *Keys) VaultSealer() (Sealer, error) { return k.vaultSealer(nil) }

// AgeSealer returns a Sealer that writes armored age files for recipients or, if there are none, for k's own keys.
func (k *Keys) AgeSealer(recipients []age.Recipient) (Sealer, error) {
	if len(recipients) == 0 {
		var err error
		recipients, err = k.ownRecipients()
		if err != nil {
			return nil, err
		}
	}
	seal := func(plain []byte) ([]byte, error) {
		var sealed bytes.Buffer
		payload, err := age.Encrypt(&sealed, recipients...)
		if err != nil {
			return nil, err
		}
		_, err = payload.Write(plain)
		if err := cmp.Or(err, payload.Close()); err != nil {
			return nil, err
		}
		return armored(sealed.Bytes())
	}
	_, err := seal(nil) // some kinds of recipient do not go together
	return seal, err
}

func (k *Keys) ownRecipients() ([]age.Recipient, error) {
	identities, err := k.Identities()
	if err != nil {
		return nil, err
	}
	var recipients []age.Recipient
	for _, identity := range identities {
		switch identity := identity.(type) {
		case *age.X25519Identity:
			recipients = append(recipients, identity.Recipient())
		case *age.HybridIdentity:
			recipients = append(recipients, identity.Recipient())
		}
	}
	if len(recipients) == 0 {
		return nil, hint.With(errors.New("there is nobody to encrypt it to"), "give --recipient, or set "+ageKeyVariable+" or "+ageKeyFileVariable)
	}
	return recipients, nil
}

func armored(sealed []byte) ([]byte, error) {
	var out bytes.Buffer
	writer := armor.NewWriter(&out)
	_, err := writer.Write(sealed)
	err = cmp.Or(err, writer.Close())
	return out.Bytes(), err
}

// appendAgePayload encrypts plain as https://age-encryption.org/v1 says, which the library does only under a
// new header. The random nonce gives each payload a key of its own.
func appendAgePayload(out, fileKey, plain []byte) ([]byte, error) {
	const chunkSize = 64 << 10
	nonce := make([]byte, 16)
	rand.Read(nonce)
	key, err := hkdf.Key(sha256.New, fileKey, nonce, "payload", chacha20poly1305.KeySize)
	if err != nil {
		return nil, err
	}
	aead, err := chacha20poly1305.New(key)
	if err != nil {
		return nil, err
	}
	out = append(out, nonce...)
	// A chunk's nonce is its number in 11 bytes, and a byte that marks the last.
	var chunkNonce [chacha20poly1305.NonceSize]byte
	for number := uint64(0); ; number++ {
		binary.BigEndian.PutUint64(chunkNonce[3:11], number)
		if len(plain) <= chunkSize {
			chunkNonce[11] = 1
			return aead.Seal(out, chunkNonce[:], plain, nil), nil
		}
		out = aead.Seal(out, chunkNonce[:], plain[:chunkSize], nil)
		plain = plain[chunkSize:]
	}
}
