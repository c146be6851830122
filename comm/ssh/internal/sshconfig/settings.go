package sshconfig

import (
	"crypto/sha1"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"time"
	"unicode"

	"github.com/starprov/starprov/internal/fsutil"
)

// keywords lists the settings that are kept, each with the check of its first argument, if any.
var keywords = map[string]func(value string) error{
	"hostname": nil, "user": nil, "port": between(1, 65535), "tag": nil,
	"addressfamily": oneOf("any", "inet", "inet6"), "bindaddress": nil, "connecttimeout": isDuration,
	"serveraliveinterval": isDuration, "serveralivecountmax": between(0, 1<<30),
	"proxyjump": nil, "proxycommand": nil, "proxyusefdpass": isFlag,
	"identityfile": nil, "certificatefile": nil, "identitiesonly": isFlag, "identityagent": nil, "forwardagent": nil,
	"userknownhostsfile": nil, "globalknownhostsfile": nil, "hostkeyalias": nil,
	"stricthostkeychecking": oneOf("yes", "true", "no", "false", "off", "ask", "accept-new"),
	"ciphers":               nil, "macs": nil, "kexalgorithms": nil, "hostkeyalgorithms": nil,
	"canonicalizehostname": oneOf("yes", "true", "no", "false", "always"), "canonicaldomains": nil,
	"canonicalizemaxdots": between(0, 255), "canonicalizefallbacklocal": isFlag,
}

var isFlag = oneOf("yes", "no", "true", "false")

func oneOf(choices ...string) func(string) error {
	return func(value string) error {
		if !slices.Contains(choices, strings.ToLower(value)) {
			return fmt.Errorf("one of %s", strings.Join(choices, ", "))
		}
		return nil
	}
}

func between(low, high int) func(string) error {
	return func(value string) error {
		if n, err := strconv.Atoi(value); err != nil || n < low || n > high {
			return fmt.Errorf("a number from %d to %d", low, high)
		}
		return nil
	}
}

func isDuration(value string) error {
	if _, err := duration(value); err != nil {
		return errors.New("a time such as 30 or 1m30s")
	}
	return nil
}

func duration(value string) (time.Duration, error) {
	if value == "" || value == "none" {
		return 0, nil
	}
	if unicode.IsDigit(rune(value[len(value)-1])) {
		value += "s"
	}
	return time.ParseDuration(strings.ToLower(value))
}

// Settings holds what applies to one host. Its methods take keywords in lower case.
type Settings struct {
	query  Query
	host   string // what Host lines are matched against
	values map[string][]string
}

// set keeps the first value of each keyword, except for the two that make lists.
func (s *Settings) set(d *directive) error {
	if check := keywords[d.keyword]; check != nil {
		if err := check(d.args[0]); err != nil {
			return d.errorf("%s is %q; it must be %w", d.keyword, d.args[0], err)
		}
	}
	old := s.values[d.keyword]
	switch d.keyword {
	case "identityfile", "certificatefile":
		if !slices.Contains(old, d.args[0]) {
			s.values[d.keyword] = append(old, d.args[0])
		}
		return nil
	case "proxyjump", "proxycommand":
		if s.values["proxyjump"] != nil || s.values["proxycommand"] != nil {
			return nil
		}
	}
	if old == nil {
		s.values[d.keyword] = d.args
	}
	return nil
}

// Text returns a keyword's value, or "" if it has none.
func (s *Settings) Text(keyword string) string { return s.textOr(keyword, "") }

func (s *Settings) textOr(keyword, fallback string) string {
	if args := s.values[keyword]; args != nil {
		return args[0]
	}
	return fallback
}

// Flag reports whether a keyword is set to yes.
func (s *Settings) Flag(keyword string) bool {
	return strings.EqualFold(s.Text(keyword), "yes") || strings.EqualFold(s.Text(keyword), "true")
}

// Number returns a keyword's value, or fallback.
func (s *Settings) Number(keyword string, fallback int) int {
	if n, err := strconv.Atoi(s.Text(keyword)); err == nil {
		return n
	}
	return fallback
}

// Duration returns a keyword's value, or zero.
func (s *Settings) Duration(keyword string) time.Duration {
	d, _ := duration(s.Text(keyword)) // set has checked it
	return max(d, 0)
}

// Proxy returns the value of proxyjump or proxycommand, for which "none" is no value.
func (s *Settings) Proxy(keyword string) string {
	if strings.EqualFold(s.Text(keyword), "none") {
		return ""
	}
	return s.Text(keyword)
}

// HostName returns the name or address to connect to.
func (s *Settings) HostName() string {
	return strings.NewReplacer("%%", "%", "%h", s.host).Replace(s.textOr("hostname", "%h"))
}

// User returns the name to log in as.
func (s *Settings) User() string { return s.textOr("user", s.query.LocalUser) }

// Port returns the port to connect to.
func (s *Settings) Port() int { return s.Number("port", 22) }

// Paths returns the files that a keyword names, or else the fallbacks, with ~, ${NAME} and % tokens expanded.
func (s *Settings) Paths(keyword string, fallbacks ...string) ([]string, error) {
	args := s.values[keyword]
	if args == nil {
		args = fallbacks
	}
	var paths []string
	for _, arg := range args {
		if strings.EqualFold(arg, "none") {
			continue
		}
		path, err := s.expand(arg, false)
		if err != nil {
			return nil, fmt.Errorf("%s %s: %w", keyword, arg, err)
		}
		paths = append(paths, Path(path, s.query.Home, s.query.Dir))
	}
	return paths, nil
}

// Path expands a leading ~ to home, and starts a relative path at dir.
func Path(path, home, dir string) string {
	if fsutil.StartsAtHome(path) {
		return filepath.Join(home, path[1:])
	}
	if filepath.IsAbs(path) || path == "" || os.IsPathSeparator(path[0]) {
		return path
	}
	return filepath.Join(dir, path)
}

// Expand replaces the % tokens and ${NAME} in text that no shell reads.
func (s *Settings) Expand(text string) (string, error) { return s.expand(text, false) }

// Command expands the % tokens of a shell command.
func (s *Settings) Command(command string) (string, error) { return s.expand(command, true) }

func (s *Settings) expand(text string, forShell bool) (string, error) {
	var result strings.Builder
	for text != "" {
		value, length := text[:1], 1
		switch name, _, closed := strings.Cut(text, "}"); {
		case text[0] == '%':
			length = min(2, len(text))
			var ok bool
			value, ok = s.token(text[:length])
			if !ok {
				return "", fmt.Errorf("%q is no token that ssh knows; write %%%% for a percent sign", text[:length])
			}
			if forShell && text[:length] == "%r" && !IsPlainWord(value) {
				return "", fmt.Errorf("user %q cannot be put in a shell command as %%r", value)
			}
		case !forShell && closed && strings.HasPrefix(text, "${"):
			var ok bool
			value, ok = os.LookupEnv(name[2:])
			if !ok {
				return "", fmt.Errorf("the environment variable %s is not set", name[2:])
			}
			length = len(name) + 1
		}
		result.WriteString(value)
		text = text[length:]
	}
	return result.String(), nil
}

func (s *Settings) token(token string) (string, bool) {
	switch token {
	case "%%":
		return "%", true
	case "%h":
		return s.HostName(), true
	case "%n":
		return s.query.Host, true
	case "%p":
		return strconv.Itoa(s.Port()), true
	case "%r":
		return s.User(), true
	case "%u":
		return s.query.LocalUser, true
	case "%d":
		return s.query.Home, true
	case "%i":
		return strconv.Itoa(os.Getuid()), true
	case "%j":
		return s.Proxy("proxyjump"), true
	case "%k":
		return s.textOr("hostkeyalias", s.query.Host), true
	case "%l", "%L":
		name, _ := os.Hostname()
		if token == "%L" {
			name, _, _ = strings.Cut(name, ".")
		}
		return name, true
	case "%C":
		text, _ := s.expand("%l%h%p%r%j", false)
		return fmt.Sprintf("%x", sha1.Sum([]byte(text))), true
	}
	return "", false
}

// IsPlainWord reports whether a shell, and the program that it runs, would take text as it is.
func IsPlainWord(text string) bool {
	return !strings.HasPrefix(text, "-") && !strings.ContainsFunc(text, func(r rune) bool {
		return !unicode.IsLetter(r) && !unicode.IsDigit(r) && !strings.ContainsRune("-_.+=/:@", r)
	})
}
