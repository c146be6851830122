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

// verifier decides whether a machine is the one that was meant.
type verifier struct {
	hop    *hop
	known  hostKeys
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
	clean, err := textfile.Clean([]byte(text))
	if err != nil {
		return keys, fmt.Errorf("host_key: %w", err)
	}
	for line := range strings.Lines(clean) {
		line, isAuthority := strings.CutPrefix(strings.TrimSpace(line), knownhosts.Authority)
		if line == "" || line[0] == '#' {
			continue
		}
		if strings.HasPrefix(line, "SHA256:") && len(line) == len("SHA256:")+43 {
			keys.fingerprints = append(keys.fingerprints, line)
			continue
		}
		var entry knownhosts.Entry
		entry.Key, _, _, _, err = ssh.ParseAuthorizedKey([]byte(line))
		if err != nil {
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

func (h *hop) newVerifier() (*verifier, error) {
	v := &verifier{hop: h, policy: h.config.HostKeyPolicy, pins: h.config.Pins}
	if v.pins == nil {
		v.pins = &h.pool.pins
	}
	v.name = strings.ToLower(cmp.Or(h.settings.Text("hostkeyalias"), knownhosts.Name(h.settings.HostName(), h.settings.Port())))
	var err error
	if h.config.HostKey != "" {
		v.known, err = parseHostKeys(h.config.HostKey)
		return v, err
	}
	if v.policy == "" {
		switch strings.ToLower(h.settings.Text("stricthostkeychecking")) {
		case "yes", "true":
			v.policy = policyStrict
		case "no", "false", "off":
			// A script that names a file means it to be checked.
			if h.config.KnownHosts == "" {
				v.policy = policyOff
			}
		}
	}
	if v.policy != policyOff {
		err = v.readKnownHosts()
	}
	return v, err
}

func (v *verifier) readKnownHosts() error {
	paths := []string{v.hop.path(v.hop.config.KnownHosts)}
	if v.hop.config.KnownHosts == "" {
		own, err := v.hop.settings.Paths("userknownhostsfile", "~/.ssh/known_hosts", "~/.ssh/known_hosts2")
		global, globalErr := v.hop.settings.Paths("globalknownhostsfile", filepath.Join(sshconfig.SystemDir(), "ssh_known_hosts"))
		if err := cmp.Or(err, globalErr); err != nil {
			return err
		}
		paths = slices.Concat(own, global)
	}
	var withoutPort []knownhosts.Entry
	for _, path := range paths {
		file, err := v.hop.pool.knownHosts.Load(path, func(path, text string) (*knownhosts.File, error) { return knownhosts.Parse(path, text), nil })
		// A misspelt path must not quietly turn known keys into new ones.
		if errors.Is(err, fs.ErrNotExist) && (v.hop.config.KnownHosts == "" || v.hop.config.HostKeyPolicy == policyAcceptNew) {
			continue
		} else if err != nil {
			return comm.WithHint(fmt.Errorf("known_hosts: %w", err), `if the file may be missing, set host_key_policy = "accept-new"`)
		}
		v.known.entries = append(v.known.entries, file.Lookup(v.name)...)
		if strings.HasPrefix(v.name, "[") {
			withoutPort = append(withoutPort, file.Lookup(v.hop.settings.HostName())...)
		}
	}
	v.portless = len(v.marked("")) == 0
	if v.portless {
		v.known.entries = append(v.known.entries, withoutPort...)
	}
	return nil
}

func (v *verifier) marked(marker string) []knownhosts.Entry {
	return slices.DeleteFunc(slices.Clone(v.known.entries), func(entry knownhosts.Entry) bool { return entry.Marker != marker })
}

func (v *verifier) find(marker string, key ssh.PublicKey) *knownhosts.Entry {
	for _, entry := range v.marked(marker) {
		if sameKey(plainKey(entry.Key), key) {
			return &entry
		}
	}
	return nil
}

// knownFirst orders algorithms so that a machine with several keys shows the one that is known.
func (v *verifier) knownFirst(algorithms []string) []string {
	pinned, _ := v.pinned() // verify reports it
	isFor := func(algorithm string, key ssh.PublicKey) bool {
		return key != nil && (algorithm == key.Type() ||
			key.Type() == ssh.KeyAlgoRSA && (algorithm == ssh.KeyAlgoRSASHA256 || algorithm == ssh.KeyAlgoRSASHA512))
	}
	known, hasAuthority := v.marked(""), len(v.marked(knownhosts.Authority)) > 0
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

func (v *verifier) verify(ctx context.Context, offered ssh.PublicKey) error {
	if v.policy == policyOff {
		return nil
	}
	key := plainKey(offered)
	certificate, _ := offered.(*ssh.Certificate)
	revoked := v.find(knownhosts.Revoked, key)
	if certificate != nil {
		revoked = cmp.Or(revoked, v.find(knownhosts.Revoked, certificate.SignatureKey))
	}
	if revoked != nil {
		return fmt.Errorf("the host key of %s, %s, is revoked by %s:%d", v.hop, describeKey(key), revoked.Path, revoked.Line)
	}
	listed := v.find("", key) != nil || slices.Contains(v.known.fingerprints, ssh.FingerprintSHA256(key))
	if certificate != nil && v.find(knownhosts.Authority, certificate.SignatureKey) != nil {
		if err := v.checkCertificate(certificate); err == nil || !listed {
			return err
		}
	}
	if !listed && (v.hop.config.HostKey != "" || !v.portless) {
		return v.notListed(key)
	}
	return v.verifyPin(ctx, key, listed)
}

func (v *verifier) checkCertificate(certificate *ssh.Certificate) error {
	name := cmp.Or(v.hop.settings.Text("hostkeyalias"), v.hop.settings.HostName())
	principal := strings.ToLower(name)
	if i := slices.IndexFunc(certificate.ValidPrincipals, func(p string) bool { return pattern.MatchAny([]string{p}, principal) }); i >= 0 {
		principal = certificate.ValidPrincipals[i] // it may hold wildcards
	}
	err := new(ssh.CertChecker).CheckCert(principal, certificate)
	if certificate.CertType != ssh.HostCert {
		err = errors.New("it is a user certificate")
	}
	if err != nil {
		return comm.WithHint(fmt.Errorf("the host certificate of %s is not valid: %s", v.hop, errorText(err)),
			fmt.Sprintf("sign its key again, with ssh-keygen -h -n %s", name))
	}
	return nil
}

func (v *verifier) notListed(key ssh.PublicKey) error {
	if v.hop.config.HostKey == "" {
		known := v.marked("")
		entry := known[max(0, slices.IndexFunc(known, func(entry knownhosts.Entry) bool { return entry.Key.Type() == key.Type() }))]
		return comm.WithHint(v.changed(key, entry.Key, fmt.Sprintf("%s:%d has", entry.Path, entry.Line)),
			fmt.Sprintf("%s run: ssh-keygen -f '%s' -R '%s'", ifExpected, entry.Path, v.name))
	}
	wanted := slices.Clone(v.known.fingerprints)
	for _, entry := range v.known.entries {
		wanted = append(wanted, strings.TrimSpace(entry.Marker+" "+describeKey(entry.Key)))
	}
	return comm.WithHint(
		fmt.Errorf("the host key of %s is %s, but host_key allows only %s", v.hop, describeKey(key), strings.Join(wanted, ", ")),
		fmt.Sprintf("%s set host_key to its %s key", ifExpected, key.Type()))
}

const ifExpected = "someone may be intercepting the connection. If you know why the key is different,"

func (v *verifier) changed(now, before ssh.PublicKey, source string) error {
	return fmt.Errorf("the host key of %s has changed: it is now %s, but %s %s", v.hop, describeKey(now), source, describeKey(before))
}
