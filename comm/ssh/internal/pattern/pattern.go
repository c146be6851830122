// Package pattern matches names as ssh_config and known_hosts do.
package pattern

import "strings"

// MatchAny reports whether one of patterns matches name, and none that starts with ! does.
func MatchAny(patterns []string, name string) bool {
	matched := false
	for _, pattern := range patterns {
		if pattern, negated := strings.CutPrefix(pattern, "!"); match(pattern, name) {
			if negated {
				return false
			}
			matched = true
		}
	}
	return matched
}

// match knows * and ?. Going back only to the latest * keeps it from taking exponential time.
func match(pattern, name string) bool {
	p, n, star, resume := 0, 0, -1, 0
	for n < len(name) {
		switch {
		case p < len(pattern) && pattern[p] == '*':
			star = p
			resume = n
			p++
		case p < len(pattern) && (pattern[p] == '?' || pattern[p] == name[n]):
			p++
			n++
		case star >= 0:
			resume++
			p = star + 1
			n = resume
		default:
			return false
		}
	}
	return strings.Trim(pattern[p:], "*") == ""
}
