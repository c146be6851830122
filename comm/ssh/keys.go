package ssh

import (
	"bytes"
	"crypto/x509"
	"errors"
	"fmt"
	"regexp"
	"strings"
	"sync"
	"time"

	"golang.org/x/crypto/ssh"

	"github.com/starprov/starprov/comm"
	"github.com/starprov/starprov/comm/ssh/internal/textfile"
)

// An identity is a key to log in with. It can sign if it has a signer or an agent.
type identity struct {
	name   string
	public ssh.PublicKey
	signer ssh.Signer
	agent  *keyAgent
	// certificate, if not nil, is offered instead of public.
	certificate *ssh.Certificate
}

func (id identity) offered() ssh.PublicKey {
	if id.certificate != nil {
		return id.certificate
	}
	return id.public
}

func (id identity) String() string {
	text := fmt.Sprintf("%s (%s)", id.name, describeKey(id.public))
	certificate, ok := id.offered().(*ssh.Certificate)
	if !ok {
		return text
	}
	text += fmt.Sprintf(" with a certificate for %q", certificate.ValidPrincipals)
	if end := certificate.ValidBefore; end <= uint64(time.Now().Unix()) {
		text += " that expired at " + time.Unix(int64(end), 0).UTC().Format(time.RFC3339)
	}
	return text
}

func describeKey(key ssh.PublicKey) string {
	key = plainKey(key)
	return key.Type() + " " + ssh.FingerprintSHA256(key)
}

// plainKey returns the key that a certificate is for, or key itself.
func plainKey(key ssh.PublicKey) ssh.PublicKey {
	if certificate, ok := key.(*ssh.Certificate); ok {
		return certificate.Key
	}
	return key
}

func sameKey(a, b ssh.PublicKey) bool {
	return a != nil && b != nil && bytes.Equal(a.Marshal(), b.Marshal())
}

type keyText struct{ text, passphrase string }

// parseKey parses each key once, since decrypting one is slow by design. Beside an error it returns
// the public key if that can be read: an agent may hold the other half.
func (p *Pool) parseKey(text, passphrase string) (identity, error) {
	key := keyText{text, passphrase}
	return p.keys.get(key, func() func() (identity, error) { return sync.OnceValues(key.parse) })()
}

// indentation is what a key picks up in a script or a YAML file.
var indentation = regexp.MustCompile(`(?m)^[ \t]+|[ \t]+$`)

func (k keyText) parse() (identity, error) {
	text, err := textfile.Clean([]byte(k.text))
	if err != nil {
		return identity{}, err
	}
	text = indentation.ReplaceAllString(text, "")
	text = strings.ReplaceAll(text, `\n`, "\n") // as a key is often kept in an environment variable
	signer, err := ssh.ParsePrivateKey([]byte(text))
	var id identity
	if encrypted, ok := errors.AsType[*ssh.PassphraseMissingError](err); ok {
		id.public = encrypted.PublicKey
		if k.passphrase == "" {
			return id, comm.WithHint(errors.New("it is encrypted"), "give its passphrase, or load it into the agent with ssh-add")
		}
		signer, err = ssh.ParsePrivateKeyWithPassphrase([]byte(text), []byte(k.passphrase))
	}
	if err == nil {
		return identity{public: signer.PublicKey(), signer: signer}, nil
	}
	if public, _, _, _, publicErr := ssh.ParseAuthorizedKey([]byte(text)); publicErr == nil {
		return identity{public: public}, comm.WithHint(errors.New("it is a public key"), "give the private key, or load that into the agent with ssh-add")
	}
	switch {
	case errors.Is(err, x509.IncorrectPasswordError):
		return id, errors.New("the passphrase is wrong")
	case strings.HasPrefix(text, "PuTTY-User-Key-File"):
		return id, comm.WithHint(errors.New("it is in PuTTY's format"), "convert it: puttygen KEY.ppk -O private-openssh -o KEY")
	case strings.Contains(text, "BEGIN ENCRYPTED PRIVATE KEY"):
		return id, comm.WithHint(errors.New("it is encrypted as PKCS #8"), "load it into the agent with ssh-add, or convert it with ssh-keygen -p -f KEY")
	case !strings.Contains(text, "PRIVATE KEY-----"):
		return id, comm.WithHint(errors.New("it is not a private key"), "private_key takes a key's text, and private_key_file its path")
	}
	return id, comm.WithHint(fmt.Errorf("it is damaged or of a kind that cannot be read (%s)", errorText(err)),
		"check that it is whole, with its line breaks; a key on a security token works through the agent")
}

func (p *Pool) readKeyFile(path string) (string, error) {
	return p.keyFiles.Load(path, func(_, text string) (string, error) { return text, nil })
}

// publicKeyAt returns the public key or certificate in a file, or nil.
func (p *Pool) publicKeyAt(path string) ssh.PublicKey {
	text, err := p.readKeyFile(path)
	if err != nil {
		return nil
	}
	key, _, _, _, _ := ssh.ParseAuthorizedKey([]byte(text))
	return key
}
