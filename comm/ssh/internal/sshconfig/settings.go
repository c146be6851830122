package sshconfig

import (
	"slices"
	"strconv"
	"strings"
	"time"
)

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
	case "refuseconnection":
		return d.errorf("RefuseConnection: %s", d.args[0])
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

// IsOff reports whether a keyword is set to no.
func (s *Settings) IsOff(keyword string) bool {
	return strings.EqualFold(s.Text(keyword), "no") || strings.EqualFold(s.Text(keyword), "false")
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
	d, _ := parseDuration(s.Text(keyword)) // set has checked it
	return d
}

// Size returns a keyword's value in bytes, or zero.
func (s *Settings) Size(keyword string) uint64 {
	size, _ := parseSize(s.Text(keyword)) // set has checked it
	return size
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
