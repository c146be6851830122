package sshconfig

import (
	"crypto/sha1"
	"fmt"
	"os"
	"os/user"
	"path/filepath"
	"strconv"
	"strings"
	"unicode"

	"github.com/starprov/starprov/internal/fsutil"
)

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
		path, err := s.Expand(arg)
		if err == nil {
			path, err = expandOtherHome(path)
		}
		if err != nil {
			return nil, fmt.Errorf("%s %s: %w", keyword, arg, err)
		}
		paths = append(paths, Path(path, s.query.Home, s.query.Dir))
	}
	return paths, nil
}

// expandOtherHome replaces a leading ~name with that user's home.
func expandOtherHome(path string) (string, error) {
	first, rest, _ := strings.Cut(filepath.ToSlash(path), "/")
	name, hasTilde := strings.CutPrefix(first, "~")
	if !hasTilde || name == "" {
		return path, nil
	}
	account, err := user.Lookup(name)
	if err != nil {
		return "", fmt.Errorf("this machine has no user %q", name)
	}
	return filepath.Join(account.HomeDir, rest), nil
}

// Argv returns the program and arguments that a keyword names, or nil. tokens adds to the usual ones.
func (s *Settings) Argv(keyword string, tokens map[string]string) ([]string, error) {
	if strings.EqualFold(s.Text(keyword), "none") {
		return nil, nil
	}
	var argv []string
	for _, arg := range s.values[keyword] {
		expanded, err := s.expand(arg, false, tokens)
		if err != nil {
			return nil, fmt.Errorf("%s %s: %w", keyword, arg, err)
		}
		argv = append(argv, expanded)
	}
	return argv, nil
}

// expandUser replaces the tokens and ${NAME} in a User line.
func (s *Settings) expandUser() error {
	written := s.Text("user")
	if written == "" || s.query.User != "" {
		return nil
	}
	if tokens := strings.ReplaceAll(written, "%%", ""); strings.Contains(tokens, "%r") || strings.Contains(tokens, "%C") {
		return fmt.Errorf("user %s: %%r and %%C depend on the user", written)
	}
	name, err := s.Expand(written)
	if err != nil {
		return fmt.Errorf("user %s: %w", written, err)
	}
	if name == "" || strings.ContainsFunc(name, unicode.IsControl) {
		return fmt.Errorf("user %s gives %q, which is no name", written, name)
	}
	s.values["user"] = []string{name}
	return nil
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
func (s *Settings) Expand(text string) (string, error) { return s.expand(text, false, nil) }

// Command expands the % tokens of a shell command.
func (s *Settings) Command(command string) (string, error) { return s.expand(command, true, nil) }

func (s *Settings) expand(text string, forShell bool, extra map[string]string) (string, error) {
	var result strings.Builder
	for text != "" {
		value, length := text[:1], 1
		switch name, _, closed := strings.Cut(text, "}"); {
		case text[0] == '%':
			length = min(2, len(text))
			var ok bool
			value, ok = extra[text[:length]]
			if !ok {
				value, ok = s.token(text[:length])
			}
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
		text, _ := s.Expand("%l%h%p%r%j")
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
