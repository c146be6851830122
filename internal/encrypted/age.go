package encrypted

import (
	"bytes"
	"errors"
	"io"
	"regexp"

	"filippo.io/age"
	"filippo.io/age/armor"

	"github.com/starprov/starprov/internal/hint"
)

const (
	ageIntro   = "age-encryption.org/"
	ageKeyHint = "set " + ageKeyVariable + " or " + ageKeyFileVariable + " to the key of one of its recipients"
)

// The library's reasons are left out, since they quote the file, which may have plain text pasted into it.
var errDamagedAge = hint.With(errors.New("it is damaged or cut short"),
	"restore it from git, which must not change its line ends: put `*.age binary` in .gitattributes")

var lineEnd = regexp.MustCompile(`[ \t]*[\r\n]\s*`)

func isArmored(data []byte) bool { return bytes.HasPrefix(trimmedText(data), []byte(armor.Header)) }

// unarmored reads an age file in its binary form.
func unarmored(data []byte) io.Reader {
	if isArmored(data) {
		return armor.NewReader(bytes.NewReader(lineEnd.ReplaceAll(trimmedText(data), []byte("\n"))))
	}
	return bytes.NewReader(data)
}

func (k *Keys) openAge(data []byte) ([]byte, error) {
	_, fileKey, err := k.openAgeHeader(data)
	if err != nil {
		return nil, err
	}
	payload, err := age.Decrypt(unarmored(data), age.NewInjectedFileKeyIdentity(fileKey))
	if err != nil {
		return nil, errDamagedAge
	}
	plain, err := io.ReadAll(payload)
	if err != nil {
		return nil, errDamagedAge
	}
	return plain, nil
}

// openAgeHeader returns the part of a file that holds its key once for each recipient, and that key.
func (k *Keys) openAgeHeader(data []byte) (header, fileKey []byte, err error) {
	header, err = age.ExtractHeader(unarmored(data))
	if err != nil {
		return nil, nil, errDamagedAge
	}
	if bytes.Contains(header, []byte("\n-> scrypt ")) {
		return nil, nil, hint.With(errors.New("it is encrypted with a passphrase, and starprov opens age files only with keys"), "encrypt it with `age -r RECIPIENT`")
	}
	identities, err := k.Identities()
	if err != nil {
		return nil, nil, err
	}
	if len(identities) == 0 {
		return nil, nil, hint.With(noKeyError("it needs an age key"), ageKeyHint)
	}
	fileKey, err = age.DecryptHeader(header, identities...)
	if _, forOthers := errors.AsType[*age.NoIdentityMatchError](err); forOthers {
		// The key that was given may be meant for state, or for another file.
		return nil, nil, hint.With(noKeyError("it is not encrypted to the age key that was given"), ageKeyHint)
	}
	if err != nil {
		return nil, nil, errDamagedAge
	}
	return header, fileKey, nil
}
