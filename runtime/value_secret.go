package runtime

import (
	"slices"
	"strings"
)

// secrecy marks a value as secret, and remembers the secret variables that it came from so that
// state can keep it by their names. It is immutable; nil means not secret.
type secrecy struct {
	variables []string // sorted
	// transformed is set once a variable's text no longer stands in the value letter for letter.
	transformed bool
}

var plainSecrecy = &secrecy{}

func (s *secrecy) union(other *secrecy) *secrecy {
	switch {
	case other == nil || other == s || (s != nil && other == plainSecrecy):
		return s
	case s == nil || s == plainSecrecy:
		return other
	}
	variables := slices.Compact(slices.Sorted(slices.Values(slices.Concat(s.variables, other.variables))))
	return &secrecy{variables, s.transformed || other.transformed}
}

// Secret returns v marked as secret.
func (v Value) Secret() Value { return v.marked(plainSecrecy) }

// SecretVariable returns v marked as the value of the secret variable name, which must be listed
// in [Program.Variables].
func (v Value) SecretVariable(name string) Value {
	return v.marked(&secrecy{variables: []string{name}})
}

// SecretLike returns v, made secret in the same way as anything that is secret in others.
func (v Value) SecretLike(others ...Value) Value {
	for _, other := range others {
		v = v.marked(other.deepSecrecy())
	}
	return v
}

// IsSecret reports whether v as a whole is secret.
func (v Value) IsSecret() bool { return v.secrecy != nil }

// HasSecret reports whether v or anything in it is secret.
func (v Value) HasSecret() bool { return v.secrecy != nil || v.content().inner != nil }

func (v Value) marked(s *secrecy) Value {
	v.secrecy = v.secrecy.union(s)
	return v
}

func (v Value) deepSecrecy() *secrecy { return v.secrecy.union(v.content().inner) }

// countText counts how often text stands in those strings of v whose secrecy counts accepts.
func (v Value) countText(text string, counts func(*secrecy) bool) int {
	total := 0
	if counts(v.secrecy) {
		total = strings.Count(v.AsString(), text)
	}
	for item := range v.Items() {
		total += item.countText(text, counts)
	}
	return total
}
