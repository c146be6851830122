package address

import (
	"cmp"
	"path"
	"slices"
	"strings"

	"github.com/starprov/starprov/internal/hint"
	"github.com/starprov/starprov/runtime/diag"
)

const globCharacters = "*?["

func isGlob(pattern string) bool { return strings.ContainsAny(pattern, globCharacters) }

// Matches reports whether a glob matches a, the resource of a task's address, or a module around it.
// In a glob, * stands for any text, ? for one character and [...] for one of a set.
func (a Address) Matches(pattern string) bool {
	for around := range a.Outward() {
		if matchWhole(pattern, string(around)) {
			return true
		}
	}
	return false
}

// MatchesAny reports whether one of patterns matches a.
func (a Address) MatchesAny(patterns []string) bool { return slices.ContainsFunc(patterns, a.Matches) }

// AnyMatches reports whether pattern matches one of addresses.
func AnyMatches(addresses []Address, pattern string) bool {
	return slices.ContainsFunc(addresses, func(a Address) bool { return a.Matches(pattern) })
}

func matchWhole(pattern, text string) bool {
	if pattern == text || !isGlob(pattern) {
		return pattern == text
	}
	matched, _ := path.Match(hideSlashes(pattern), hideSlashes(text))
	return matched
}

// hideSlashes lets path.Match's * cross from a module's name into what it holds.
func hideSlashes(text string) string { return strings.ReplaceAll(text, "/", "\x00") }

// MayHoldMatch reports whether pattern could match something in the module a, which is not expanded yet.
func (a Address) MayHoldMatch(pattern string) bool {
	literal := pattern
	if glob := strings.IndexAny(pattern, globCharacters); glob >= 0 {
		literal = pattern[:glob]
	}
	return strings.HasPrefix(literal, a.stem()) || literal != pattern && strings.HasPrefix(string(a), literal)
}

// NoMatch returns the error for a pattern that matches none of addresses, with the nearest as its
// hint. subject is the pattern as the user gave it, such as "--target web".
func NoMatch(subject, pattern string, addresses []Address) error {
	const howToWriteOne = "an address is type.name, type.name:task or module/type.name, and * matches any text"
	texts := Strings(addresses)
	return &diag.Diagnostic{
		Summary: subject + " matches nothing",
		Hint:    cmp.Or(hint.WholeAddress(pattern, texts), diag.DidYouMean(pattern, texts), hint.Instances(pattern, texts), howToWriteOne),
	}
}
