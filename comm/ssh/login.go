package ssh

import (
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"io"
	"regexp"
	"slices"
	"strings"
	"time"

	"golang.org/x/crypto/ssh"

	"github.com/starprov/starprov/comm"
)

var (
	errNothingLeft = errors.New("nothing is left to try")
	// errMoreKeys asks for a new connection: the server hung up (MaxAuthTries) before all keys were offered.
	errMoreKeys = errors.New("keys are left to try")
)

// maxLoginConnections bounds the connections that one login spreads its keys over.
const maxLoginConnections = 4

// A login offers a machine one credential after another, and remembers them for its error.
type login struct {
	hop     *hop
	keyring *keyring
	// choice is equal for logins with the same user and the same keys to choose from.
	choice      string
	credentials credentials
	// methods are those that may be used and still have something to offer, in order.
	methods     []string
	tried       []string
	connections int
	// restricted says that the SSH configuration has forbidden a method or a key.
	restricted bool

	// These are about the present connection.
	begun            bool
	allowed, partial []string
	banner           string
	accepted         ssh.PublicKey
	// offered says that a credential has been sent.
	offered bool
	// penalty is what its failure costs at the server.
	penalty time.Duration
}

func (h *hop) newLogin(ctx context.Context) (*login, error) {
	keyring, err := h.newKeyring(ctx)
	if err != nil {
		return nil, err
	}
	l := &login{hop: h, keyring: keyring, choice: h.settings.User()}
	keyring.keys = slices.DeleteFunc(keyring.keys, func(key identity) bool {
		err := h.algorithms.checkUserKey(key.offered())
		if err != nil {
			l.restrict(fmt.Sprintf("%s is not offered: %v", key.name, err))
		}
		return err != nil
	})
	for _, method := range loginMethods(h.config, h.settings) {
		if keyword := forbiddenBy(h.settings, method); keyword != "" {
			l.restrict(keyword + " forbids " + method)
		} else if method != methodKey || len(keyring.keys) > 0 {
			l.methods = append(l.methods, method)
		}
	}
	parts := append([]string{h.String(), h.settings.User(), h.config.Password}, l.methods...)
	for _, key := range keyring.keys {
		l.choice += "\n" + key.name
		parts = append(parts, string(key.offered().Marshal()))
	}
	l.credentials = sha256.Sum256(fmt.Appendf(nil, "%q", parts))
	return l, nil
}

func (l *login) restrict(reason string) {
	l.restricted = true
	l.keyring.unusable = append(l.keyring.unusable, reason)
}

// withholdPassword keeps the password from a machine whose key is in doubt, if it is.
func (l *login) withholdPassword(doubt error) {
	if doubt != nil && l.hop.config.Password != "" {
		l.methods = without(l.methods, []string{methodPassword, methodPrompt})
		l.restrict("the password is not sent, as " + doubt.Error())
	}
}

// preferLastKey moves to the front the key that was last accepted from the same choice.
func (l *login) preferLastKey() {
	last, ok := l.hop.pool.lastKey.Load(l.choice)
	if !ok {
		return
	}
	keys := l.keyring.keys
	if i := slices.IndexFunc(keys, func(key identity) bool { return sameKey(key.offered(), last.(ssh.PublicKey)) }); i > 0 {
		l.keyring.keys = slices.Concat(keys[i:i+1], keys[:i], keys[i+1:])
	}
}

// prepare makes config log in on a new connection.
func (l *login) prepare(ctx context.Context, config *ssh.ClientConfig, conn *watchedConn) {
	l.preferLastKey()
	l.connections++
	l.offered = false
	l.begun = false
	l.banner = ""
	config.BannerCallback = func(message string) error {
		l.banner = message
		return nil
	}
	config.AuthCallback = func(state *ssh.ClientAuthContext) (ssh.AuthMethod, error) {
		l.begun = true
		l.allowed = state.AllowedMethods
		l.partial = state.PartialSuccessMethods
		if conn.failed.Load() { // x/crypto reports that as one more credential that failed
			return nil, io.EOF
		}
		return l.next(ctx)
	}
}

// next returns the first method that the server takes.
func (l *login) next(ctx context.Context) (ssh.AuthMethod, error) {
	i := slices.IndexFunc(l.methods, func(method string) bool { return slices.Contains(l.allowed, method) })
	if i < 0 {
		return nil, errNothingLeft
	}
	method := l.methods[i]
	if method != methodKey || len(l.keyring.keys) == 1 {
		l.methods = slices.Delete(l.methods, i, i+1)
	}
	l.offered = true
	l.accepted = nil
	switch method {
	case methodKey:
		return l.nextKey(ctx)
	case methodPassword:
		l.tried = append(l.tried, "the password")
		return ssh.Password(l.hop.config.Password), nil
	}
	l.tried = append(l.tried, "the password at a prompt")
	return ssh.KeyboardInteractive(l.answerer()), nil
}

func (l *login) nextKey(ctx context.Context) (ssh.AuthMethod, error) {
	key := l.keyring.keys[0]
	l.keyring.keys = l.keyring.keys[1:]
	l.accepted = key.offered()
	l.tried = append(l.tried, key.String())
	signer := key.signer
	if key.agent != nil {
		signer = agentSigner{ctx, key.agent, key.public, func(error) {
			l.keyring.unusable = append(l.keyring.unusable, "the agent would not sign with "+key.name)
		}}
	}
	var err error
	if flexible, ok := signer.(ssh.AlgorithmSigner); ok && l.hop.algorithms.userKeys != nil {
		signer, err = ssh.NewSignerWithAlgorithms(flexible, signaturesFor(key.offered(), l.hop.algorithms.userKeys))
		if err != nil {
			return nil, err
		}
	}
	if key.certificate != nil {
		signer, err = ssh.NewCertSigner(key.certificate, signer)
		if err != nil {
			return nil, err
		}
	}
	return ssh.PublicKeys(signer), nil
}

var asksForOtherSecret = regexp.MustCompile(`(?i)\b(code|token|otp|one-time|passcode|new)\b`)

// answerer gives the password once, to a hidden prompt. Nobody is there to answer anything else.
func (l *login) answerer() ssh.KeyboardInteractiveChallenge {
	given := false
	return func(_, instruction string, questions []string, echoes []bool) ([]string, error) {
		l.banner += " " + instruction
		answers := make([]string, len(questions))
		for i, question := range questions {
			if given || echoes[i] || asksForOtherSecret.MatchString(question) {
				l.keyring.unusable = append(l.keyring.unusable, fmt.Sprintf("the prompt %.100q needs a person", strings.TrimSpace(question)))
				return nil, errNothingLeft
			}
			answers[i] = l.hop.config.Password
			given = true
		}
		return answers, nil
	}
}

func (l *login) succeeded() {
	if l.accepted != nil {
		l.hop.pool.lastKey.Store(l.choice, l.accepted)
	}
}

// failed notes what the present connection costs at the server that sent greeting.
func (l *login) failed(greeting string) { l.penalty = penaltyFor(greeting, l.offered) }

// takePenalty returns what failed has noted since the last call.
func (l *login) takePenalty() time.Duration {
	penalty := l.penalty
	l.penalty = 0
	return penalty
}

// explain says why a login that had begun failed.
func (l *login) explain(err error) error {
	tooMany := strings.Contains(strings.ToLower(err.Error()), "too many authentication")
	refused := tooMany || errors.Is(err, errNothingLeft)
	// Dropbear hangs up after ten failures without saying why.
	if tooMany || isHangUp(err) && len(l.tried) >= 9*l.connections {
		if len(l.methods) > 0 && l.connections < maxLoginConnections {
			return errMoreKeys
		}
		refused = true
	}
	prefix := fmt.Sprintf("cannot log in to %s as %s", l.hop, l.hop.settings.User())
	switch {
	case strings.Contains(l.banner, "is booting up"): // systemd, through pam_nologin
		return transientf("%s: it is still booting", prefix)
	case !refused && isHangUp(err):
		// Once it has seen a credential, the server also does this to an account that is locked or has expired.
		return &transientError{error: fmt.Errorf("%s: the connection was closed during the login%s", prefix, itSaid(l.banner)), rejected: len(l.tried) > 0}
	case len(l.allowed) == 0 && errors.Is(err, errNothingLeft):
		return transientf("%s: the server named no way to log in", prefix)
	case !refused:
		return &transientError{error: fmt.Errorf("%s: %s", prefix, errorText(err)), rejected: true}
	}
	err = comm.WithHint(fmt.Errorf("%s: %s", prefix, l.summary()), l.hint())
	if len(l.tried) == 0 {
		return err
	}
	return &transientError{error: err, rejected: true}
}

func (l *login) summary() string {
	text := "there is no key or password to offer"
	switch {
	case len(l.partial) > 0:
		text = fmt.Sprintf("%s was accepted but is not enough; tried %s", strings.Join(l.partial, " and "), strings.Join(l.tried, ", "))
	case len(l.tried) > 0:
		text = "it rejected " + strings.Join(l.tried, ", ")
	}
	text += "; the server takes " + printable(strings.Join(l.allowed, ", "))
	for _, reason := range l.keyring.unusable {
		text += "; " + reason
	}
	return text + itSaid(l.banner)
}

func (l *login) hint() string {
	switch {
	case len(l.tried) == 0 && l.restricted:
		return "the SSH configuration forbids it: change that, or choose another with ssh_config"
	case len(l.tried) == 0 || len(l.partial) > 0:
		return "give private_key_file or password, as the server asks, or load a key into the agent with ssh-add"
	case l.hop.config.User == "" && l.hop.settings.Text("user") == "":
		return `no user was given, so your own name was used: set user = "..."`
	}
	return "check the user's name, and that the machine has this key or password for that user"
}
