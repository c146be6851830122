package ssh

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"slices"
	"strings"
	"sync"

	"golang.org/x/crypto/ssh"

	"github.com/starprov/starprov/comm/ssh/internal/textfile"
)

var defaultKeyFiles = []string{"~/.ssh/id_ed25519", "~/.ssh/id_ecdsa", "~/.ssh/id_rsa", "~/.ssh/id_ed25519_sk", "~/.ssh/id_ecdsa_sk"}

// A keyring gathers the keys to offer one machine.
type keyring struct {
	hop          *hop
	agentKeys    func() ([]identity, error)
	keys         []identity
	certificates []*ssh.Certificate
	// unusable says why keys were left out, for when the login fails.
	unusable []string
}

// newKeyring fails if a key that the Config names cannot be used. Any other such key is left out.
func (h *hop) newKeyring(ctx context.Context) (*keyring, error) {
	k := &keyring{hop: h}
	k.agentKeys = sync.OnceValues(func() ([]identity, error) { return h.listAgent(ctx) })
	wantsAgent := h.config.Agent != nil && *h.config.Agent
	var err error
	switch {
	case h.config.PrivateKey != "":
		err = k.addKey("private_key", h.config.PrivateKey)
	case h.config.PrivateKeyFile != "":
		err = k.addFile(h.path(h.config.PrivateKeyFile))
	default:
		err = k.addUsual()
	}
	if err == nil && wantsAgent {
		err = k.addAgent()
	}
	if err == nil {
		err = k.certify()
	}
	return k, err
}

func (h *hop) listAgent(ctx context.Context) ([]identity, error) {
	if h.config.Agent != nil && !*h.config.Agent {
		return nil, nil
	}
	agent, err := h.agentAt("identityagent")
	if agent != nil {
		return agent.identities(ctx)
	}
	if err == nil && h.config.Agent != nil {
		err = fmt.Errorf("agent is set, but %w", errNoAgent)
	}
	return nil, err
}

// addUsual adds the keys that ssh would try: those configured, the agent's, and else the default ones.
func (k *keyring) addUsual() error {
	paths, err := k.hop.settings.Paths("identityfile", defaultKeyFiles...)
	if err != nil {
		return err
	}
	configured := k.hop.settings.Text("identityfile") != ""
	note := func(err error) {
		if err != nil && (configured || !errors.Is(err, fs.ErrNotExist)) {
			k.unusable = append(k.unusable, err.Error())
		}
	}
	addFiles := func() {
		for _, path := range paths {
			note(k.addFile(path))
		}
	}
	if configured {
		addFiles()
	}
	if !k.hop.settings.Flag("identitiesonly") {
		if err := k.addAgent(); err != nil {
			k.unusable = append(k.unusable, err.Error())
		}
	}
	if !configured {
		addFiles()
	}
	return nil
}

func (k *keyring) addAgent() error {
	keys, err := k.agentKeys()
	for _, key := range keys {
		k.add(key)
	}
	return err
}

func (k *keyring) add(key identity) {
	if !slices.ContainsFunc(k.keys, func(other identity) bool { return sameKey(key.public, other.public) }) {
		k.keys = append(k.keys, key)
	}
}

func (k *keyring) addFile(path string) error {
	text, err := k.hop.pool.readKeyFile(path)
	if err == nil {
		err = k.addKey(path, text)
	}
	if err != nil && !k.addFromAgent(path, k.hop.pool.publicKeyAt(path+".pub")) {
		return err
	}
	k.addCertificateAt(strings.TrimSuffix(path, ".pub") + "-cert.pub")
	return nil
}

func (k *keyring) addKey(name, text string) error {
	key, err := k.hop.pool.parseKey(text, k.hop.config.Passphrase)
	if err == nil {
		key.name = name
		k.add(key)
	} else if !k.addFromAgent(name, key.public) {
		return fmt.Errorf("cannot use %s: %w", name, err)
	}
	return nil
}

// addFromAgent adds the agent's copies of a key that cannot be read here, and reports whether it has any.
func (k *keyring) addFromAgent(name string, public ssh.PublicKey) (found bool) {
	if public == nil {
		return false
	}
	keys, _ := k.agentKeys() // the key's own fault is the one to report
	for _, key := range keys {
		if sameKey(plainKey(key.public), plainKey(public)) {
			key.name = name + " through the agent"
			found = true
			k.add(key)
		}
	}
	return found
}

func (k *keyring) addCertificateAt(path string) {
	if certificate, ok := k.hop.pool.publicKeyAt(path).(*ssh.Certificate); ok {
		k.certificates = append(k.certificates, certificate)
	}
}

// certify puts each certificate before its key.
func (k *keyring) certify() error {
	paths, err := k.hop.settings.Paths("certificatefile")
	if err != nil {
		return err
	}
	for _, path := range paths {
		k.addCertificateAt(path)
	}
	if k.hop.config.Certificate != "" {
		given, err := k.givenCertificate()
		if err != nil {
			return err
		}
		k.certificates = []*ssh.Certificate{given}
	}
	var keys []identity
	for _, key := range k.keys {
		for _, certificate := range k.certificates {
			if sameKey(certificate.Key, key.public) {
				certified := key
				certified.certificate = certificate
				keys = append(keys, certified)
			}
		}
		keys = append(keys, key)
	}
	k.keys = keys
	return nil
}

func (k *keyring) givenCertificate() (*ssh.Certificate, error) {
	text, err := textfile.Clean([]byte(k.hop.config.Certificate))
	if err != nil {
		return nil, fmt.Errorf("certificate: %w", err)
	}
	if !strings.Contains(text, " AAAA") && !strings.Contains(text, "-----") {
		var err error
		text, err = k.hop.pool.readKeyFile(k.hop.path(text))
		if err != nil {
			return nil, fmt.Errorf("certificate: %w", err)
		}
	}
	key, _, _, _, _ := ssh.ParseAuthorizedKey([]byte(text))
	certificate, ok := key.(*ssh.Certificate)
	if !ok || certificate.CertType != ssh.UserCert {
		return nil, errors.New("certificate is not an SSH user certificate, such as ssh-keygen -s writes to KEY-cert.pub")
	}
	if !slices.ContainsFunc(k.keys, func(key identity) bool { return sameKey(key.public, certificate.Key) }) {
		return nil, fmt.Errorf("certificate is for the key %s, which is not among those to log in with", describeKey(certificate.Key))
	}
	return certificate, nil
}
