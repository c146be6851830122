package state

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"
	"sync"

	"filippo.io/age"
	"filippo.io/age/armor"

	"github.com/starprov/starprov/internal/encrypted"
	"github.com/starprov/starprov/internal/hint"
	"github.com/starprov/starprov/internal/text"
)

// scryptWorkFactor makes one guess at a passphrase cost 128 MiB. Tests lower it.
var scryptWorkFactor = 17

// Keys says whom to encrypt to, and holds what decrypts. A nil *Keys does neither.
type Keys struct {
	names      []string // of the recipients, sorted
	recipients []age.Recipient
	identities []age.Identity
	passphrase string

	// dataKeys remembers what was unwrapped, since a passphrase is slow on purpose.
	dataKeys sync.Map
}

// NewKeys returns keys that encrypt to the age recipients or, if there are none, to passphrase.
// They decrypt with passphrase, and with what AddIdentities adds. Both may be empty.
func NewKeys(recipients []string, passphrase string) (*Keys, error) {
	keys := &Keys{passphrase: passphrase}
	for i, name := range recipients {
		name = strings.TrimSpace(name)
		parsed, err := age.ParseRecipients(strings.NewReader(name))
		if err != nil || len(parsed) != 1 {
			// The text is not shown: it may be a secret key in the wrong place.
			return nil, hint.With(fmt.Errorf("recipient %d of the state is not an age public key", i+1),
				"a recipient starts with age1; `age-keygen -y KEY_FILE` prints it")
		}
		if !slices.Contains(keys.names, name) {
			keys.names = append(keys.names, name)
			keys.recipients = append(keys.recipients, parsed[0])
		}
	}
	slices.Sort(keys.names)
	return keys, nil
}

// AddIdentities adds the secret keys in data, as age-keygen writes it, before k is first used.
// Errors speak of source, such as a file's name.
func (k *Keys) AddIdentities(data []byte, source string) error {
	identities, err := encrypted.ParseIdentities(data, source)
	k.identities = append(k.identities, identities...)
	return err
}

// Encrypts reports whether k has recipients or a passphrase.
func (k *Keys) Encrypts() bool { return k != nil && (len(k.recipients) > 0 || k.passphrase != "") }

// String says what k does to a state, such as "encrypted to 2 recipients". It shows no secret.
func (k *Keys) String() string {
	switch {
	case !k.Encrypts():
		return "unencrypted"
	case len(k.names) == 0:
		return "encrypted with a passphrase"
	case len(k.names) == 1:
		return "encrypted to 1 recipient"
	}
	return fmt.Sprintf("encrypted to %d recipients", len(k.names))
}

func (k *Keys) recipientNames() []string {
	if k == nil {
		return nil
	}
	return k.names
}

// Seal returns data as an armored age file, or as it is if k does not encrypt.
func (k *Keys) Seal(data []byte) ([]byte, error) {
	if !k.Encrypts() {
		return data, nil
	}
	var sealed bytes.Buffer
	armored := armor.NewWriter(&sealed)
	if err := k.encrypt(armored, data); err != nil {
		return nil, err
	}
	err := armored.Close()
	return sealed.Bytes(), err
}

// IsSealed reports whether data is an age file, which [Keys.Open] needs a key for.
func IsSealed(data []byte) bool {
	data, err := text.Decode(data)
	return err == nil && (isArmored(data) || isBinaryAge(data))
}

func isArmored(data []byte) bool   { return bytes.HasPrefix(bytes.TrimSpace(data), []byte(armor.Header)) }
func isBinaryAge(data []byte) bool { return bytes.HasPrefix(data, []byte("age-encryption.org/")) }

// Open undoes Seal; what is not an age file comes back as it is, but in UTF-8 if a shell saved it
// as UTF-16. Errors speak of subject, such as "plan prod.plan".
func (k *Keys) Open(data []byte, subject string) ([]byte, error) {
	data, err := text.Decode(data)
	if err != nil {
		return nil, fmt.Errorf("cannot read %s: %w", subject, err)
	}
	switch {
	case isArmored(data):
		binary, err := io.ReadAll(armor.NewReader(bytes.NewReader(data)))
		if err != nil {
			return nil, fmt.Errorf("%s is %w: %w", subject, ErrDamaged, err)
		}
		return k.decrypt(binary, subject)
	case isBinaryAge(data):
		return k.decrypt(data, subject)
	}
	return data, nil
}

func (k *Keys) wrap(dataKey []byte) ([]byte, error) {
	var wrapped bytes.Buffer
	if err := k.encrypt(&wrapped, dataKey); err != nil {
		return nil, err
	}
	if len(k.recipients) == 0 {
		k.dataKeys.Store(wrapped.String(), dataKey)
	}
	return wrapped.Bytes(), nil
}

func (k *Keys) unwrap(wrapped []byte, subject string) ([]byte, error) {
	if k == nil {
		k = &Keys{}
	}
	if known, ok := k.dataKeys.Load(string(wrapped)); ok {
		return known.([]byte), nil
	}
	dataKey, err := k.decrypt(wrapped, subject)
	if err == nil {
		k.dataKeys.Store(string(wrapped), dataKey)
	}
	return dataKey, err
}

func (k *Keys) encrypt(to io.Writer, data []byte) error {
	recipients := k.recipients
	if len(recipients) == 0 {
		recipient, err := age.NewScryptRecipient(k.passphrase)
		if err != nil {
			return err
		}
		recipient.SetWorkFactor(scryptWorkFactor)
		recipients = []age.Recipient{recipient}
	}
	writer, err := age.Encrypt(to, recipients...)
	if err != nil {
		return fmt.Errorf("cannot encrypt to the state's recipients: %w", err)
	}
	if _, err := writer.Write(data); err != nil {
		return err
	}
	return writer.Close()
}

func (k *Keys) decrypt(sealed []byte, subject string) ([]byte, error) {
	if k == nil {
		k = &Keys{}
	}
	identities, means, advice := k.identities, "age key", "set STARPROV_AGE_KEY or STARPROV_AGE_KEY_FILE to the key of one of its recipients"
	if _, stanzas, _ := bytes.Cut(sealed, []byte{'\n'}); bytes.HasPrefix(stanzas, []byte("-> scrypt ")) {
		identities = nil
		means = "passphrase"
		advice = "set STARPROV_PASSPHRASE to its passphrase"
		if identity, err := age.NewScryptIdentity(k.passphrase); err == nil {
			identity.SetMaxWorkFactor(20)
			identities = []age.Identity{identity}
		}
	}
	if len(identities) == 0 {
		return nil, hint.With(fmt.Errorf("%s is %w, and no %s was given", subject, ErrNoKey, means), advice)
	}
	reader, err := age.Decrypt(bytes.NewReader(sealed), identities...)
	if _, wrong := errors.AsType[*age.NoIdentityMatchError](err); wrong {
		return nil, hint.With(fmt.Errorf("%s is %w, and the %s given is the wrong one", subject, ErrNoKey, means), advice)
	}
	var data []byte
	if err == nil {
		data, err = io.ReadAll(reader)
	}
	if err != nil {
		return nil, fmt.Errorf("%s is %w: %w", subject, ErrDamaged, err)
	}
	return data, nil
}
