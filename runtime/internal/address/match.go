package address

import (
	"path"
	"slices"
	"strings"

	"github.com/starprov/starprov/runtime/diag"
)

const globCharacters = "*?["

func isGlob(pattern string) bool { return strings.ContainsAny(pattern, globCharacters) }

// Matches reports whether a glob matches a, the resource of a task's address, or a module around it.
// In a glob, * stands for any text, ? for one character and [...] for one of a set.
func (a Address) Matches(pattern string) bool {
	text := string(a)
	for end := len(text); end > 0; end = strings.LastIndexAny(text[:end], "/:") {
		if matchWhole(pattern, text[:end]) {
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
	return strings.HasPrefix(literal, string(a)+"/") || literal != pattern && strings.HasPrefix(string(a), literal)
}

// NoMatch returns the error for a pattern that matches none of addresses, with the nearest as its
// hint. subject is the pattern as the user gave it, such as "--target web".
func NoMatch(subject, pattern string, addresses []Address) error {
	var sameName []string
	for _, a := range addresses {
		if a.endsWithName(pattern) {
			sameName = append(sameName, string(a))
		}
	}
	hint := diag.DidYouMean(pattern, Strings(addresses))
	if len(sameName) > 0 {
		hint = "did you mean " + slices.Min(sameName) + "?"
	} else if hint == "" {
		hint = "an address is type.name, type.name:task or module/type.name, and * matches any text"
	}
	return &diag.Diagnostic{Summary: subject + " matches nothing", Hint: hint}
}

func (a Address) endsWithName(name string) bool {
	before, found := strings.CutSuffix(string(a), name)
	return found && before != "" && strings.Contains(".:/", before[len(before)-1:])
}
