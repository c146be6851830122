package encrypted

import (
	"bytes"
	"cmp"
	"crypto/aes"
	"crypto/cipher"
	"crypto/hmac"
	"crypto/pbkdf2"
	"crypto/rand"
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"slices"
	"strings"

	"github.com/starprov/starprov/internal/hint"
)

// A vault is a header line and then, in hex, three lines of hex: a salt, an HMAC and the ciphertext.

const (
	vaultIntro      = "$ANSIBLE_VAULT"
	newVaultHeader  = vaultIntro + ";1.1;AES256"
	vaultIterations = 10_000
	vaultLineLength = 80
	vaultKeySize    = 32
)

// ErrWrongPassword is wrapped by the error for a vault that the password does not open.
var ErrWrongPassword = errors.New("the Ansible Vault password is wrong, or the ciphertext was changed")

var errDamagedVault = hint.With(errors.New("its ciphertext is damaged or cut short"), "restore it from git; a merge cannot join two changes to it")

type vault struct {
	header                string
	salt, mac, ciphertext []byte
}

func parseVault(data []byte) (*vault, error) {
	words := strings.Fields(string(trimmedText(data)))
	header, body := words[0], words[1:]
	// A label may hold spaces, and YAML may have folded the lines into one.
	for strings.Count(header, ";") > 2 && len(body) > 0 && len(body[0]) < vaultLineLength {
		header += " " + body[0]
		body = body[1:]
	}
	fields := strings.Split(header, ";")
	if len(fields) < 3 || fields[1] != "1.1" && fields[1] != "1.2" || fields[2] != "AES256" {
		return nil, hint.With(errors.New("it is not in Ansible Vault's format 1.1 or 1.2, with AES256"), "encrypt it again with a current `ansible-vault`")
	}
	inner, err := hex.DecodeString(strings.Join(body, ""))
	parts := bytes.Split(inner, []byte("\n"))
	if err != nil || len(parts) != 3 {
		return nil, errDamagedVault
	}
	for i, part := range parts {
		parts[i], err = hex.AppendDecode(nil, part)
		if err != nil || len(part) == 0 {
			return nil, errDamagedVault
		}
	}
	v := &vault{header: header, salt: parts[0], mac: parts[1], ciphertext: parts[2]}
	if len(v.mac) != sha256.Size || len(v.ciphertext)%aes.BlockSize != 0 {
		return nil, errDamagedVault
	}
	return v, nil
}

// VaultID returns the label that `ansible-vault --vault-id` has given a vault, or else "default".
func VaultID(scalar string) string {
	if FormatOf([]byte(scalar)) == Vault {
		if v, err := parseVault([]byte(scalar)); err == nil && strings.Count(v.header, ";") > 2 {
			return strings.SplitN(v.header, ";", 4)[3]
		}
	}
	return "default"
}

// OtherVault returns the error for a vault whose id is not that of the password, which wraps [ErrNoKey].
func OtherVault(id string) error {
	return hint.With(noKeyError("it needs the Ansible Vault password of the id "+id), "name that one in "+passwordVariable+", or leave out the hosts that need it with --limit")
}

func (v *vault) encode() []byte {
	inner := strings.Join([]string{hex.EncodeToString(v.salt), hex.EncodeToString(v.mac), hex.EncodeToString(v.ciphertext)}, "\n")
	out := []byte(v.header + "\n")
	for line := range slices.Chunk(hex.AppendEncode(nil, []byte(inner)), vaultLineLength) {
		out = append(append(out, line...), '\n')
	}
	return out
}

// vaultKeys is what a password and a salt give. Its stream serves once.
type vaultKeys struct {
	stream cipher.Stream
	macKey []byte
}

func deriveVaultKeys(password, salt []byte) (*vaultKeys, error) {
	derived, err := pbkdf2.Key(sha256.New, string(password), salt, vaultIterations, 2*vaultKeySize+aes.BlockSize)
	if err != nil {
		return nil, err
	}
	block, err := aes.NewCipher(derived[:vaultKeySize])
	if err != nil {
		return nil, err
	}
	return &vaultKeys{stream: cipher.NewCTR(block, derived[2*vaultKeySize:]), macKey: derived[vaultKeySize : 2*vaultKeySize]}, nil
}

func (k *vaultKeys) sign(ciphertext []byte) []byte {
	mac := hmac.New(sha256.New, k.macKey)
	mac.Write(ciphertext)
	return mac.Sum(nil)
}

func (k *Keys) openVault(data []byte) ([]byte, error) {
	if plain, found := k.opened.Load(string(data)); found {
		return []byte(plain.(string)), nil
	}
	v, err := parseVault(data)
	if err != nil {
		return nil, err
	}
	_, keys, err := k.passwordOf(v)
	if err != nil {
		return nil, err
	}
	padded := make([]byte, len(v.ciphertext))
	keys.stream.XORKeyStream(padded, v.ciphertext)
	padding := int(padded[len(padded)-1])
	if padding == 0 || padding > aes.BlockSize {
		return nil, errDamagedVault
	}
	plain := padded[:len(padded)-padding]
	k.opened.Store(string(data), string(plain))
	return plain, nil
}

// passwordOf returns the password that v was made with, and its keys.
func (k *Keys) passwordOf(v *vault) ([]byte, *vaultKeys, error) {
	passwords, err := k.passwords()
	if err != nil {
		return nil, nil, err
	}
	for _, password := range passwords {
		keys, err := deriveVaultKeys(password, v.salt)
		if err != nil {
			return nil, nil, err
		}
		if hmac.Equal(keys.sign(v.ciphertext), v.mac) {
			return password, keys, nil
		}
	}
	return nil, nil, hint.With(ErrWrongPassword, "check the file that "+passwordVariable+" names")
}

// vaultSealer encrypts with the header and password of the vault old, or as a new vault if that is nil.
func (k *Keys) vaultSealer(old []byte) (Sealer, error) {
	passwords, err := k.passwords()
	if err != nil {
		return nil, err
	}
	password, previous := passwords[0], &vault{}
	if old != nil {
		previous, err = parseVault(old)
		if err != nil {
			return nil, err
		}
		password, _, err = k.passwordOf(previous)
		if err != nil {
			return nil, err
		}
	}
	return func(plain []byte) ([]byte, error) {
		v := &vault{header: cmp.Or(previous.header, newVaultHeader), salt: make([]byte, vaultKeySize)}
		rand.Read(v.salt)
		keys, err := deriveVaultKeys(password, v.salt)
		if err != nil {
			return nil, err
		}
		padding := aes.BlockSize - len(plain)%aes.BlockSize
		v.ciphertext = slices.Concat(plain, bytes.Repeat([]byte{byte(padding)}, padding))
		keys.stream.XORKeyStream(v.ciphertext, v.ciphertext)
		v.mac = keys.sign(v.ciphertext)
		return v.encode(), nil
	}, nil
}
