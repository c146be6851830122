package ssh

import (
	"cmp"
	"slices"
	"strings"

	"github.com/starprov/starprov/comm/ssh/internal/sshconfig"
)

// The ways to log in, by their names in the protocol.
const (
	methodKey      = "publickey"
	methodPassword = "password"
	methodPrompt   = "keyboard-interactive"
)

// loginMethods returns the methods that config has credentials for, in the order to try them.
// What the Config names comes first: keys that were merely found must not use up the server's tries.
func loginMethods(config *Config, settings *sshconfig.Settings) []string {
	if config.Password == "" {
		return []string{methodKey}
	}
	methods := []string{methodPassword, methodPrompt, methodKey}
	if config.PrivateKey != "" || config.PrivateKeyFile != "" || config.Certificate != "" {
		methods = []string{methodKey, methodPassword, methodPrompt}
	}
	preferred := preferredMethods(settings)
	slices.SortStableFunc(methods, func(a, b string) int {
		return cmp.Compare(slices.Index(preferred, a), slices.Index(preferred, b))
	})
	return methods
}

func preferredMethods(settings *sshconfig.Settings) []string {
	return strings.FieldsFunc(settings.Text("preferredauthentications"), func(r rune) bool { return r == ',' })
}

// forbiddenBy returns the keyword of the SSH configuration that forbids a method, or "".
func forbiddenBy(settings *sshconfig.Settings, method string) string {
	preferred := preferredMethods(settings)
	switch {
	case len(preferred) > 0 && !slices.Contains(preferred, method):
		return "PreferredAuthentications"
	case method == methodKey && settings.IsOff("pubkeyauthentication"):
		return "PubkeyAuthentication"
	case method == methodPassword && settings.IsOff("passwordauthentication"):
		return "PasswordAuthentication"
	case method == methodPrompt && settings.IsOff("kbdinteractiveauthentication"):
		return "KbdInteractiveAuthentication"
	case method != methodKey && settings.Number("numberofpasswordprompts", 1) == 0:
		return "NumberOfPasswordPrompts"
	}
	return ""
}
