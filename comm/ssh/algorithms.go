package ssh

import (
	"slices"
	"strings"

	"golang.org/x/crypto/ssh"

	"github.com/starprov/starprov/comm/ssh/internal/pattern"
)

// The cheapest come first, for both ends: x/crypto's own order picks P-384 on most servers.
var (
	keyExchanges = []string{
		ssh.KeyExchangeMLKEM768X25519, ssh.KeyExchangeCurve25519, ssh.KeyExchangeECDHP256, ssh.KeyExchangeECDHP384,
		ssh.KeyExchangeECDHP521, ssh.KeyExchangeDH14SHA256, ssh.KeyExchangeDH16SHA512, ssh.KeyExchangeDHGEXSHA256,
	}
	hostKeyAlgorithms = []string{
		ssh.KeyAlgoED25519, ssh.KeyAlgoECDSA256, ssh.KeyAlgoECDSA384, ssh.KeyAlgoECDSA521, ssh.KeyAlgoRSASHA512, ssh.KeyAlgoRSASHA256,
		ssh.CertAlgoED25519v01, ssh.CertAlgoECDSA256v01, ssh.CertAlgoECDSA384v01, ssh.CertAlgoECDSA521v01,
		ssh.CertAlgoRSASHA512v01, ssh.CertAlgoRSASHA256v01,
	}
)

func (h *hop) clientConfig(verifier *verifier) *ssh.ClientConfig {
	secure, old := ssh.SupportedAlgorithms(), ssh.InsecureAlgorithms()
	return &ssh.ClientConfig{
		User: h.settings.User(),
		Config: ssh.Config{
			KeyExchanges: choose(h.settings.Text("kexalgorithms"), keyExchanges, old.KeyExchanges),
			Ciphers:      choose(h.settings.Text("ciphers"), secure.Ciphers, old.Ciphers),
			MACs:         choose(h.settings.Text("macs"), secure.MACs, old.MACs),
		},
		HostKeyAlgorithms: verifier.knownFirst(choose(h.settings.Text("hostkeyalgorithms"), hostKeyAlgorithms, old.HostKeys)),
	}
}

// choose applies a list from the SSH configuration, which replaces the usual algorithms unless it
// starts with + (add), - (remove) or ^ (put first).
func choose(setting string, usual, old []string) []string {
	if setting == "" {
		return usual
	}
	patterns := strings.Split(strings.ReplaceAll(strings.TrimLeft(setting, "+-^"), "curve25519-sha256@libssh.org", ssh.KeyExchangeCurve25519), ",")
	named := []string{} // to x/crypto, nil would mean its defaults
	for i := range patterns {
		for _, name := range slices.Concat(usual, old) {
			if pattern.MatchAny(patterns[i:i+1], name) && !slices.Contains(named, name) {
				named = append(named, name)
			}
		}
	}
	others := slices.DeleteFunc(slices.Clone(usual), func(name string) bool { return slices.Contains(named, name) })
	switch setting[0] {
	case '+':
		return append(slices.Clone(usual), slices.DeleteFunc(named, func(name string) bool { return slices.Contains(usual, name) })...)
	case '-':
		return others
	case '^':
		return append(named, others...)
	}
	return named
}
