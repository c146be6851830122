package ssh

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/netip"
	"slices"
	"strings"

	"golang.org/x/crypto/ssh"

	"github.com/starprov/starprov/comm"
	"github.com/starprov/starprov/comm/ssh/internal/knownhosts"
	"github.com/starprov/starprov/comm/ssh/internal/pattern"
	"github.com/starprov/starprov/comm/ssh/internal/revoked"
)

// policyLax is `StrictHostKeyChecking no`. Like "off" it accepts any key, but a machine that
// contradicts known_hosts is given no password and no agent.
const policyLax = "lax"

// verifier decides whether a machine is the one that was meant.
type verifier struct {
	hop    *hop
	policy string
	// name is the machine's name in known_hosts.
	name    string
	files   []*knownhosts.File
	revoked map[string]*revoked.List
	pins    Pins

	known hostKeys
	// portless says that known_hosts has no key under name. Any known keys are then those of the
	// host's port 22, which can vouch for a key, but make no other key a change.
	portless bool
	// address is the one that the machine was reached at, if the connection is direct.
	address netip.Addr
	// doubt is what is wrong with a key that only policyLax let through.
	doubt error
}

func (h *hop) newVerifier(ctx context.Context) (*verifier, error) {
	v := &verifier{hop: h, policy: h.hostKeyPolicy(), pins: h.config.Pins}
	if v.pins == nil {
		v.pins = &h.pool.pins
	}
	v.name = strings.ToLower(cmp.Or(h.settings.Text("hostkeyalias"), knownhosts.Name(h.settings.HostName(), h.settings.Port())))
	var err error
	v.revoked, err = h.revocationLists()
	if err != nil {
		return nil, err
	}
	if h.config.HostKey != "" {
		v.known, err = parseHostKeys(h.config.HostKey)
		return v, err
	}
	if v.policy == policyOff {
		return v, nil
	}
	v.files, err = h.knownHostsFiles()
	if err != nil && v.policy != policyLax {
		return nil, err
	}
	return v, v.loadKnown(ctx, lookupForOrder, nil)
}

func (h *hop) hostKeyPolicy() string {
	if h.config.HostKeyPolicy != "" || h.config.HostKey != "" {
		return h.config.HostKeyPolicy
	}
	switch strings.ToLower(h.settings.Text("stricthostkeychecking")) {
	case "yes", "true":
		return policyStrict
	case "no", "false", "off":
		// A script that names a file means it to be checked.
		if h.config.KnownHosts == "" {
			return policyLax
		}
	}
	return policyAcceptNew
}

// lookup returns what the files and KnownHostsCommand have under a name.
func (v *verifier) lookup(ctx context.Context, reason, name string, offered ssh.PublicKey) (hostKeys, error) {
	var entries []knownhosts.Entry
	for _, file := range v.files {
		entries = append(entries, file.Lookup(name)...)
	}
	printed, err := v.hop.askKnownHostsCommand(ctx, reason, name, offered)
	return hostKeys{entries: append(entries, printed...)}, err
}

// loadKnown sets known and portless.
func (v *verifier) loadKnown(ctx context.Context, reason string, offered ssh.PublicKey) (err error) {
	v.known, err = v.lookup(ctx, reason, v.name, offered)
	v.portless = len(v.known.marked("")) == 0
	if v.portless && strings.HasPrefix(v.name, "[") {
		for _, file := range v.files {
			v.known.entries = append(v.known.entries, file.Lookup(v.hop.settings.HostName())...)
		}
	}
	return err
}

// knownFirst orders algorithms so that a machine with several keys shows the one that is known.
func (v *verifier) knownFirst(algorithms []string) []string {
	pinned, _ := v.pinned() // verify reports it
	if earlier := v.earlier(); pinned == nil && len(earlier) > 0 {
		pinned = earlier[0]
	}
	isFor := func(algorithm string, key ssh.PublicKey) bool {
		return key != nil && len(signaturesFor(key, []string{algorithm})) > 0
	}
	known, hasAuthority := v.known.marked(""), len(v.known.marked(knownhosts.Authority)) > 0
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
	if err := v.checkAllowed(offered); err != nil {
		return err
	}
	if v.policy == policyOff {
		return nil
	}
	if v.hop.config.HostKey == "" && v.hop.settings.Text("knownhostscommand") != "" {
		if err := v.loadKnown(ctx, lookupByName, offered); err != nil {
			return err
		}
	}
	if v.policy == policyLax {
		_, v.doubt = v.checkKnown(offered)
		return nil
	}
	status, err := v.checkKnown(offered)
	if err != nil || status == keyCertified {
		return err
	}
	key := plainKey(offered)
	if len(signaturesFor(key, v.hop.algorithms.hostKeys)) == 0 {
		return fmt.Errorf("no known authority has signed the host certificate of %s, and HostKeyAlgorithms does not allow a plain %s key", v.hop, key.Type())
	}
	if err := v.checkAddress(ctx, key); err != nil {
		return err
	}
	return v.verifyPin(ctx, key, status == keyListed)
}

// checkAllowed applies the rules of the SSH configuration that hold under every policy.
func (v *verifier) checkAllowed(offered ssh.PublicKey) error {
	for path, list := range v.revoked {
		if list.Has(offered) {
			return fmt.Errorf("the host key of %s, %s, is revoked by %s (RevokedHostKeys)", v.hop, describeKey(offered), path)
		}
	}
	if err := v.hop.algorithms.checkSize(offered); err != nil {
		return fmt.Errorf("the host key of %s is too short: %w", v.hop, err)
	}
	return nil
}

// keyStatus is what the known keys say of one that they do not contradict.
type keyStatus int

const (
	keyNew keyStatus = iota
	keyListed
	keyCertified
)

func (v *verifier) checkKnown(offered ssh.PublicKey) (keyStatus, error) {
	key := plainKey(offered)
	certificate, _ := offered.(*ssh.Certificate)
	revocation := v.known.find(knownhosts.Revoked, key)
	if certificate != nil {
		revocation = cmp.Or(revocation, v.known.find(knownhosts.Revoked, certificate.SignatureKey))
	}
	if revocation != nil {
		return keyNew, fmt.Errorf("the host key of %s, %s, is revoked by %s:%d", v.hop, describeKey(key), revocation.Path, revocation.Line)
	}
	listed := v.known.find("", key) != nil || slices.Contains(v.known.fingerprints, ssh.FingerprintSHA256(key))
	if certificate != nil && v.known.find(knownhosts.Authority, certificate.SignatureKey) != nil {
		if err := v.checkCertificate(certificate); err == nil || !listed {
			return keyCertified, err
		}
	}
	switch {
	case listed:
		return keyListed, nil
	case v.hop.config.HostKey != "" || !v.portless:
		return keyNew, v.notListed(key)
	}
	return keyNew, nil
}

// checkAddress applies CheckHostIP: known_hosts must have no other key for the machine's address.
func (v *verifier) checkAddress(ctx context.Context, key ssh.PublicKey) error {
	if !v.hop.settings.Flag("checkhostip") || !v.address.IsValid() || v.address.IsLoopback() || v.hop.config.HostKey != "" {
		return nil
	}
	name := knownhosts.Name(v.address.String(), v.hop.settings.Port())
	known, err := v.lookup(ctx, lookupByAddress, name, key)
	others := known.marked("")
	if err != nil || len(others) == 0 || known.find("", key) != nil {
		return err
	}
	return fmt.Errorf("the host key of %s is %s, but %s:%d has another for its address %s (CheckHostIP)",
		v.hop, describeKey(key), others[0].Path, others[0].Line, v.address)
}

func (v *verifier) checkCertificate(certificate *ssh.Certificate) error {
	name := cmp.Or(v.hop.settings.Text("hostkeyalias"), v.hop.settings.HostName())
	principal := strings.ToLower(name)
	if i := slices.IndexFunc(certificate.ValidPrincipals, func(p string) bool { return pattern.MatchAny([]string{p}, principal) }); i >= 0 {
		principal = certificate.ValidPrincipals[i] // it may hold wildcards
	}
	if format := certificate.Signature.Format; !slices.Contains(v.hop.algorithms.caSignatures, format) {
		return comm.WithHint(fmt.Errorf("the host certificate of %s is signed with %s, which CASignatureAlgorithms does not allow", v.hop, printable(format)),
			"sign its key again, or allow that algorithm in the SSH configuration")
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
		known := v.known.marked("")
		entry := known[max(0, slices.IndexFunc(known, func(entry knownhosts.Entry) bool { return entry.Key.Type() == key.Type() }))]
		return v.keyChanged(v.changed(key, entry.Key, fmt.Sprintf("%s:%d has", entry.Path, entry.Line)),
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
