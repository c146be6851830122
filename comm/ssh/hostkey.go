package ssh

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"path/filepath"
	"slices"
	"strings"

	"golang.org/x/crypto/ssh"

	"github.com/starprov/starprov/comm"
	"github.com/starprov/starprov/comm/ssh/internal/knownhosts"
	"github.com/starprov/starprov/comm/ssh/internal/pattern"
	"github.com/starprov/starprov/comm/ssh/internal/sshconfig"
	"github.com/starprov/starprov/comm/ssh/internal/textfile"
)

// hostKeys is what is known of a machine's keys from one source.
type hostKeys struct {
	entries      []knownhosts.Entry
	fingerprints []string
}

// trust decides whether a machine is the one that was meant.
type trust struct {
	*hop
	hostKeys
	policy string
	// name is the machine's name in known_hosts.
	name string
	// portless says that known_hosts has no key under name. Any keys in entries are then those of the
	// host's port 22, which can vouch for a key, but make no other key a change.
	portless bool
	pins     Pins
}

// parseHostKeys reads Config.HostKey. Lines as ssh-keyscan prints them will do.
func parseHostKeys(text string) (keys hostKeys, err error) {
	for line := range strings.Lines(textfile.Clean([]byte(text))) {
		line, isAuthority := strings.CutPrefix(strings.TrimSpace(line), knownhosts.Authority)
		if line == "" || line[0] == '#' {
			continue
		}
		if strings.HasPrefix(line, "SHA256:") && len(line) == len("SHA256:")+43 {
			keys.fingerprints = append(keys.fingerprints, line)
			continue
		}
		var entry knownhosts.Entry
		if entry.Key, _, _, _, err = ssh.ParseAuthorizedKey([]byte(line)); err != nil {
			break
		}
		if isAuthority {
			entry.Marker = knownhosts.Authority
		}
		keys.entries = append(keys.entries, entry)
	}
	if err != nil || text != "" && len(keys.entries)+len(keys.fingerprints) == 0 {
		return keys, comm.WithHint(errors.New("host_key is neither a public key nor a fingerprint"),
			`give the text of the machine's ssh_host_ed25519_key.pub ("ssh-ed25519 AAAA..."), or "SHA256:..."`)
	}
	return keys, nil
}

func (h *hop) newTrust() (*trust, error) {
	t := &trust{hop: h, policy: h.config.HostKeyPolicy, pins: h.config.Pins}
	if t.pins == nil {
		t.pins = &h.pool.pins
	}
	t.name = strings.ToLower(cmp.Or(h.settings.Text("hostkeyalias"), knownhosts.Name(h.settings.HostName(), h.settings.Port())))
	var err error
	if h.config.HostKey != "" {
		t.hostKeys, err = parseHostKeys(h.config.HostKey)
		return t, err
	}
	if t.policy == "" {
		switch strings.ToLower(h.settings.Text("stricthostkeychecking")) {
		case "yes", "true":
			t.policy = policyStrict
		case "no", "false", "off":
			// A script that names a file means it to be checked.
			if h.config.KnownHosts == "" {
				t.policy = policyOff
			}
		}
	}
	if t.policy != policyOff {
		err = t.readKnownHosts()
	}
	return t, err
}

func (t *trust) readKnownHosts() error {
	paths := []string{t.path(t.config.KnownHosts)}
	if t.config.KnownHosts == "" {
		own, err := t.settings.Paths("userknownhostsfile", "~/.ssh/known_hosts", "~/.ssh/known_hosts2")
		global, globalErr := t.settings.Paths("globalknownhostsfile", filepath.Join(sshconfig.SystemDir(), "ssh_known_hosts"))
		if err := cmp.Or(err, globalErr); err != nil {
			return err
		}
		paths = slices.Concat(own, global)
	}
	var withoutPort []knownhosts.Entry
	for _, path := range paths {
		file, err := t.pool.knownHosts.Load(path, func(path, text string) (*knownhosts.File, error) { return knownhosts.Parse(path, text), nil })
		// A misspelt path must not quietly turn known keys into new ones.
		if errors.Is(err, fs.ErrNotExist) && (t.config.KnownHosts == "" || t.config.HostKeyPolicy == policyAcceptNew) {
			continue
		} else if err != nil {
			return comm.WithHint(fmt.Errorf("known_hosts: %w", err), `if the file may be missing, set host_key_policy = "accept-new"`)
		}
		t.entries = append(t.entries, file.Lookup(t.name)...)
		if strings.HasPrefix(t.name, "[") {
			withoutPort = append(withoutPort, file.Lookup(t.settings.HostName())...)
		}
	}
	if t.portless = len(t.marked("")) == 0; t.portless {
		t.entries = append(t.entries, withoutPort...)
	}
	return nil
}

func (t *trust) marked(marker string) []knownhosts.Entry {
	return slices.DeleteFunc(slices.Clone(t.entries), func(entry knownhosts.Entry) bool { return entry.Marker != marker })
}

func (t *trust) find(marker string, key ssh.PublicKey) *knownhosts.Entry {
	for _, entry := range t.marked(marker) {
		if sameKey(plainKey(entry.Key), key) {
			return &entry
		}
	}
	return nil
}

// knownFirst orders algorithms so that a machine with several keys shows the one that is known.
func (t *trust) knownFirst(algorithms []string) []string {
	pinned, _ := t.pinned() // verify reports it
	isFor := func(algorithm string, key ssh.PublicKey) bool {
		return key != nil && (algorithm == key.Type() ||
			key.Type() == ssh.KeyAlgoRSA && (algorithm == ssh.KeyAlgoRSASHA256 || algorithm == ssh.KeyAlgoRSASHA512))
	}
	known, hasAuthority := t.marked(""), len(t.marked(knownhosts.Authority)) > 0
	rank := func(algorithm string) int {
		switch {
		case hasAuthority && strings.Contains(algorithm, "-cert-"):
			return 0
		case isFor(algorithm, pinned):
			return 1
		case slices.ContainsFunc(known, func(entry knownhosts.Entry) bool { return isFor(algorithm, plainKey(entry.Key)) }):
			return 2
		}
		return 3
	}
	return slices.SortedStableFunc(slices.Values(algorithms), func(a, b string) int { return rank(a) - rank(b) })
}

func (t *trust) verify(ctx context.Context, offered ssh.PublicKey) error {
	if t.policy == policyOff {
		return nil
	}
	key := plainKey(offered)
	certificate, _ := offered.(*ssh.Certificate)
	revoked := t.find(knownhosts.Revoked, key)
	if certificate != nil {
		revoked = cmp.Or(revoked, t.find(knownhosts.Revoked, certificate.SignatureKey))
	}
	if revoked != nil {
		return fmt.Errorf("the host key of %s, %s, is revoked by %s:%d", t.hop, describeKey(key), revoked.Path, revoked.Line)
	}
	listed := t.find("", key) != nil || slices.Contains(t.fingerprints, ssh.FingerprintSHA256(key))
	if certificate != nil && t.find(knownhosts.Authority, certificate.SignatureKey) != nil {
		if err := t.checkCertificate(certificate); err == nil || !listed {
			return err
		}
	}
	if !listed && (t.config.HostKey != "" || !t.portless) {
		return t.notListed(key)
	}
	return t.verifyPin(ctx, key, listed)
}

func (t *trust) checkCertificate(certificate *ssh.Certificate) error {
	name := cmp.Or(t.settings.Text("hostkeyalias"), t.settings.HostName())
	principal := strings.ToLower(name)
	if i := slices.IndexFunc(certificate.ValidPrincipals, func(p string) bool { return pattern.MatchAny([]string{p}, principal) }); i >= 0 {
		principal = certificate.ValidPrincipals[i] // it may hold wildcards
	}
	err := new(ssh.CertChecker).CheckCert(principal, certificate)
	if certificate.CertType != ssh.HostCert {
		err = errors.New("it is a user certificate")
	}
	if err != nil {
		return comm.WithHint(fmt.Errorf("the host certificate of %s is not valid: %s", t.hop, plain(err)),
			fmt.Sprintf("sign its key again, with ssh-keygen -h -n %s", name))
	}
	return nil
}

func (t *trust) notListed(key ssh.PublicKey) error {
	if t.config.HostKey == "" {
		known := t.marked("")
		entry := known[max(0, slices.IndexFunc(known, func(entry knownhosts.Entry) bool { return entry.Key.Type() == key.Type() }))]
		return comm.WithHint(t.changed(key, entry.Key, fmt.Sprintf("%s:%d has", entry.Path, entry.Line)),
			fmt.Sprintf("%s run: ssh-keygen -f '%s' -R '%s'", ifExpected, entry.Path, t.name))
	}
	wanted := slices.Clone(t.fingerprints)
	for _, entry := range t.entries {
		wanted = append(wanted, strings.TrimSpace(entry.Marker+" "+describeKey(entry.Key)))
	}
	return comm.WithHint(
		fmt.Errorf("the host key of %s is %s, but host_key allows only %s", t.hop, describeKey(key), strings.Join(wanted, ", ")),
		fmt.Sprintf("%s set host_key to its %s key", ifExpected, key.Type()))
}

const ifExpected = "someone may be intercepting the connection. If you know why the key is different,"

func (t *trust) changed(now, before ssh.PublicKey, source string) error {
	return fmt.Errorf("the host key of %s has changed: it is now %s, but %s %s", t.hop, describeKey(now), source, describeKey(before))
}
