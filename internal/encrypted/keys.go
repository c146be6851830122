package encrypted

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"strings"
	"sync"

	"filippo.io/age"

	"github.com/starprov/starprov/internal/fsutil"
	"github.com/starprov/starprov/internal/hint"
	"github.com/starprov/starprov/internal/text"
)

const (
	ageKeyVariable     = "STARPROV_AGE_KEY"
	ageKeyFileVariable = "STARPROV_AGE_KEY_FILE"
	passwordVariable   = "ANSIBLE_VAULT_PASSWORD_FILE"

	maxKeyFile = 1 << 20
)

// Sources says where keys are. Any field may be empty.
type Sources struct {
	AgeKey            string
	AgeKeyFile        string
	VaultPasswordFile string
}

// Keys opens what is encrypted. It reads each key when it first needs it, and is safe for concurrent use.
type Keys struct {
	// Identities returns the age keys.
	Identities func() ([]age.Identity, error)

	passwords func() ([][]byte, error)
	// opened holds the plain text of each vault, since a password is slow on purpose.
	opened sync.Map
}

// NewKeys returns the keys in sources.
func NewKeys(sources Sources) *Keys {
	return &Keys{Identities: sync.OnceValues(sources.readIdentities), passwords: sync.OnceValues(sources.readPasswords)}
}

var keysBySources sync.Map

// FromEnvironment returns the keys that the environment names. A process reads each file once, since it may be a pipe.
func FromEnvironment() *Keys {
	sources := Sources{os.Getenv(ageKeyVariable), os.Getenv(ageKeyFileVariable), os.Getenv(passwordVariable)}
	keys, _ := keysBySources.LoadOrStore(sources, NewKeys(sources))
	return keys.(*Keys)
}

func (s Sources) readIdentities() ([]age.Identity, error) {
	identities, err := ParseIdentities([]byte(s.AgeKey), ageKeyVariable)
	if err != nil || s.AgeKeyFile == "" {
		return identities, err
	}
	data, err := ReadAgeKeyFile(s.AgeKeyFile)
	if err != nil {
		return nil, err
	}
	more, err := ParseIdentities(data, s.AgeKeyFile)
	return append(identities, more...), err
}

// ParseIdentities returns the secret keys in data, as age-keygen writes it. Errors speak of source, such as a file's name.
func ParseIdentities(data []byte, source string) ([]age.Identity, error) {
	data, err := text.Decode(data)
	if err != nil {
		return nil, fmt.Errorf("cannot read %s: %w", source, err)
	}
	var identities []age.Identity
	for i, line := range strings.Split(string(data), "\n") {
		line, _, _ = strings.Cut(line, "#")
		for word := range strings.FieldsSeq(line) {
			parsed, err := age.ParseIdentities(strings.NewReader(word))
			if err != nil {
				return nil, hint.With(fmt.Errorf("%s:%d: this is not an age secret key", source, i+1),
					"a key starts with AGE-SECRET-KEY-; `age-keygen` makes one")
			}
			identities = append(identities, parsed...)
		}
	}
	return identities, nil
}

var ageKeyFiles sync.Map // a path to a function that reads it once

// ReadAgeKeyFile returns the content of the file that STARPROV_AGE_KEY_FILE names. State and variables
// may both need it, so a pipe is read only once.
func ReadAgeKeyFile(path string) ([]byte, error) {
	if strings.Contains(path, "AGE-SECRET-KEY-") {
		return nil, hint.With(errors.New(ageKeyFileVariable+" holds a key, not a file's path"), "put the key in "+ageKeyVariable)
	}
	read := func() ([]byte, error) { return readKeyFile(path) }
	if info, err := os.Stat(path); err == nil && !info.Mode().IsRegular() {
		once, _ := ageKeyFiles.LoadOrStore(path, sync.OnceValues(read))
		read = once.(func() ([]byte, error))
	}
	data, err := read()
	if err != nil {
		return nil, fmt.Errorf("cannot read %s, which %s names: %w", path, ageKeyFileVariable, err)
	}
	return data, nil
}

// readKeyFile's error does not hold path.
func readKeyFile(path string) (data []byte, err error) {
	file, err := os.Open(path)
	if err == nil {
		defer file.Close()
		data, err = io.ReadAll(io.LimitReader(file, maxKeyFile))
	}
	if failure, ok := errors.AsType[*fs.PathError](err); ok {
		return nil, failure.Err
	}
	return data, err
}

// readPasswords returns the Vault password as Ansible reads it, and then as it was before an editor
// added a byte order mark, if that differs.
func (s Sources) readPasswords() ([][]byte, error) {
	const asciiSpace = " \t\n\r\v\f"
	if s.VaultPasswordFile == "" {
		return nil, hint.With(noKeyError("it needs the Ansible Vault password"), "set "+passwordVariable+" to a file that holds it")
	}
	path, _ := fsutil.ExpandHome(s.VaultPasswordFile)
	data, err := readKeyFile(path)
	if err != nil {
		// The path is not shown: it may be the password itself.
		return nil, hint.With(fmt.Errorf("cannot read the file that %s names: %w", passwordVariable, err), "set it to the path of a file that holds the password")
	}
	if isProgram(path, data) {
		return nil, hint.With(errors.New(passwordVariable+" names a program, and starprov runs none to read a secret"),
			"give what it prints: "+passwordVariable+"=<("+s.VaultPasswordFile+") starprov ...")
	}
	passwords := [][]byte{bytes.Trim(data, asciiSpace)}
	if len(passwords[0]) == 0 {
		return nil, errors.New("the file that " + passwordVariable + " names is empty")
	}
	if decoded, err := text.Decode(data); err == nil && !bytes.Equal(decoded, data) {
		passwords = append(passwords, bytes.Trim(decoded, asciiSpace))
	}
	return passwords, nil
}

// isProgram does not go by the mode alone, since on some file systems every file is executable.
func isProgram(path string, content []byte) bool {
	info, err := os.Stat(path)
	return err == nil && info.Mode()&0o111 != 0 && (bytes.HasPrefix(content, []byte("#!")) || bytes.HasPrefix(content, []byte("\x7fELF")))
}
