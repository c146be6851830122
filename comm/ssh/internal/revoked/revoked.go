// Package revoked reads the files that RevokedHostKeys names: public keys one a line, or a key
// revocation list (KRL) as `ssh-keygen -k` writes it.
//
// A file that is not understood in full is an error, since the part left out might revoke a key.
package revoked

import (
	"bytes"
	"crypto/sha1"
	"crypto/sha256"
	"encoding/base64"
	"fmt"
	"strings"

	"golang.org/x/crypto/ssh"

	"github.com/starprov/starprov/comm/ssh/internal/textfile"
)

// List is a set of revoked keys and certificates.
type List struct {
	// keys holds plain keys in their wire format, and their SHA-1 and SHA-256 hashes.
	keys         map[string]bool
	certificates []certificateRule
}

// A certificateRule revokes some of the certificates that an authority has signed.
type certificateRule struct {
	// authority is a key in its wire format. If empty, the rule is for every authority.
	authority []byte
	matches   func(*ssh.Certificate) bool
}

// Parse reads the content of the file at path.
func Parse(path string, data []byte) (*List, error) {
	list := &List{keys: map[string]bool{}}
	if body, isKRL := bytes.CutPrefix(data, []byte(krlMagic)); isKRL {
		if !list.readKRL(body) {
			return nil, fmt.Errorf("%s is a damaged key revocation list, or uses a feature that is not known", path)
		}
		return list, nil
	}
	text, err := textfile.Clean(data)
	if err != nil {
		return nil, fmt.Errorf("cannot read %s: %w", path, err)
	}
	for i, line := range strings.Split(text, "\n") {
		if !list.readLine(line) {
			return nil, fmt.Errorf("%s:%d is not a public key", path, i+1)
		}
	}
	return list, nil
}

func (l *List) readLine(line string) bool {
	fields := strings.Fields(line)
	if len(fields) == 0 || strings.HasPrefix(fields[0], "#") {
		return true
	}
	if len(fields) < 2 {
		return false
	}
	blob, err := base64.StdEncoding.DecodeString(fields[1])
	if err != nil {
		return false
	}
	key, err := ssh.ParsePublicKey(blob)
	if err != nil {
		// A kind of key that cannot be read here cannot be a host's key here either.
		return strings.Contains(err.Error(), "unknown key algorithm") && bytes.Contains(blob, []byte(fields[0]))
	}
	if certificate, ok := key.(*ssh.Certificate); ok {
		key = certificate.Key
	}
	l.keys[string(key.Marshal())] = true
	return true
}

// Has reports whether key is revoked. A certificate is revoked with its key, or its authority's.
func (l *List) Has(key ssh.PublicKey) bool {
	certificate, ok := key.(*ssh.Certificate)
	if !ok {
		blob := key.Marshal()
		oldHash := sha1.Sum(blob)
		hash := sha256.Sum256(blob)
		return l.keys[string(blob)] || l.keys[string(oldHash[:])] || l.keys[string(hash[:])]
	}
	authority := certificate.SignatureKey.Marshal()
	for _, rule := range l.certificates {
		if (len(rule.authority) == 0 || bytes.Equal(rule.authority, authority)) && rule.matches(certificate) {
			return true
		}
	}
	return l.Has(certificate.Key) || l.Has(certificate.SignatureKey)
}
