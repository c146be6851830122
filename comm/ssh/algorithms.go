package ssh

import (
	"cmp"
	"crypto/rsa"
	"fmt"
	"slices"
	"strings"

	"golang.org/x/crypto/ssh"

	"github.com/starprov/starprov/comm"
	"github.com/starprov/starprov/comm/ssh/internal/pattern"
	"github.com/starprov/starprov/comm/ssh/internal/sshconfig"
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
	// signatureAlgorithms are those of users' and authorities' keys, which may be on a security token.
	signatureAlgorithms = slices.Concat(hostKeyAlgorithms, []string{
		ssh.KeyAlgoSKED25519, ssh.KeyAlgoSKECDSA256, ssh.CertAlgoSKED25519v01, ssh.CertAlgoSKECDSA256v01,
	})
)

// algorithms holds what the SSH configuration allows for one machine, the preferred first.
type algorithms struct {
	transport    ssh.Config
	hostKeys     []string
	caSignatures []string
	// userKeys is nil if every kind of key may be offered.
	userKeys   []string
	minRSABits int
}

func chooseAlgorithms(settings *sshconfig.Settings) (algorithms, error) {
	var firstErr error
	allowed := func(keyword string, usual, old []string) []string {
		setting := settings.Text(strings.ToLower(keyword))
		chosen := choose(setting, usual, old)
		if len(chosen) == 0 { // x/crypto would take an empty list for its defaults
			firstErr = cmp.Or(firstErr, comm.WithHint(
				fmt.Errorf("%s %s leaves no algorithm that starprov has", keyword, setting),
				"allow one of "+strings.Join(usual, ", ")))
		}
		return chosen
	}
	secure := ssh.SupportedAlgorithms()
	old := ssh.InsecureAlgorithms()
	a := algorithms{
		transport: ssh.Config{
			KeyExchanges:   allowed("KexAlgorithms", keyExchanges, old.KeyExchanges),
			Ciphers:        allowed("Ciphers", secure.Ciphers, old.Ciphers),
			MACs:           allowed("MACs", secure.MACs, old.MACs),
			RekeyThreshold: settings.Size("rekeylimit"),
		},
		hostKeys:     allowed("HostKeyAlgorithms", hostKeyAlgorithms, old.HostKeys),
		caSignatures: choose(settings.Text("casignaturealgorithms"), signatureAlgorithms, old.HostKeys),
		minRSABits:   max(settings.Number("requiredrsasize", 0), 1024),
	}
	if setting := settings.Text("pubkeyacceptedalgorithms"); setting != "" {
		a.userKeys = choose(setting, signatureAlgorithms, old.HostKeys)
	}
	return a, firstErr
}

// choose applies a list from the SSH configuration, which replaces the usual algorithms unless it
// starts with + (add), - (remove) or ^ (put first). It never returns nil.
func choose(setting string, usual, old []string) []string {
	if setting == "" {
		return usual
	}
	patterns := strings.Split(strings.ReplaceAll(strings.TrimLeft(setting, "+-^"), "curve25519-sha256@libssh.org", ssh.KeyExchangeCurve25519), ",")
	named := []string{}
	for i := range patterns {
		for _, name := range slices.Concat(usual, old) {
			if pattern.MatchAny(patterns[i:i+1], name) && !slices.Contains(named, name) {
				named = append(named, name)
			}
		}
	}
	switch setting[0] {
	case '+':
		return slices.Concat(usual, without(named, usual))
	case '-':
		return without(usual, named)
	case '^':
		return append(named, without(usual, named)...)
	}
	return named
}

func without(names, unwanted []string) []string {
	return slices.DeleteFunc(slices.Clone(names), func(name string) bool { return slices.Contains(unwanted, name) })
}

// signaturesFor returns the signature algorithms that key can make, of those that allowed names.
// Only an RSA key has more than one. A certificate's are named as those of its key.
func signaturesFor(key ssh.PublicKey, allowed []string) []string {
	signatureOf := map[string]string{key.Type(): plainKey(key).Type()}
	switch key.Type() {
	case ssh.KeyAlgoRSA:
		signatureOf[ssh.KeyAlgoRSASHA256] = ssh.KeyAlgoRSASHA256
		signatureOf[ssh.KeyAlgoRSASHA512] = ssh.KeyAlgoRSASHA512
	case ssh.CertAlgoRSAv01:
		signatureOf[ssh.CertAlgoRSASHA256v01] = ssh.KeyAlgoRSASHA256
		signatureOf[ssh.CertAlgoRSASHA512v01] = ssh.KeyAlgoRSASHA512
	}
	var signatures []string
	for _, name := range allowed {
		if signature, ok := signatureOf[name]; ok {
			signatures = append(signatures, signature)
		}
	}
	return signatures
}

// checkSize refuses an RSA key that is too short.
func (a algorithms) checkSize(key ssh.PublicKey) error {
	parsed, ok := plainKey(key).(ssh.CryptoPublicKey)
	if !ok {
		return nil
	}
	if rsaKey, ok := parsed.CryptoPublicKey().(*rsa.PublicKey); ok && rsaKey.N.BitLen() < a.minRSABits {
		return fmt.Errorf("it has %d bits, and RequiredRSASize is %d", rsaKey.N.BitLen(), a.minRSABits)
	}
	return nil
}

// checkUserKey refuses a key or certificate that may not be offered.
func (a algorithms) checkUserKey(key ssh.PublicKey) error {
	if a.userKeys != nil && len(signaturesFor(key, a.userKeys)) == 0 {
		return fmt.Errorf("PubkeyAcceptedAlgorithms does not allow %s", key.Type())
	}
	return a.checkSize(key)
}
