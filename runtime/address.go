package runtime

import (
	"path"
	"strings"
)

// MatchAddress reports whether a glob matches address, the resource of a task's address, or a module
// around it. In a glob, * stands for any text, ? for one character and [...] for one of a set.
func MatchAddress(pattern, address string) bool {
	for end := len(address); end > 0; end = strings.LastIndexAny(address[:end], "/:") {
		if matchWhole(pattern, address[:end]) {
			return true
		}
	}
	return false
}

func matchWhole(pattern, address string) bool {
	if pattern == address || !strings.ContainsAny(pattern, "*?[") {
		return pattern == address
	}
	matched, _ := path.Match(hideSlashes(pattern), hideSlashes(address))
	return matched
}

// hideSlashes lets path.Match's * cross from a module's name into what it holds.
func hideSlashes(text string) string { return strings.ReplaceAll(text, "/", "\x00") }

func matchAny(patterns []string, address string) bool {
	for _, pattern := range patterns {
		if MatchAddress(pattern, address) {
			return true
		}
	}
	return false
}

// mayMatchInside reports whether pattern could match something in a module that is not expanded yet.
func mayMatchInside(pattern, module string) bool {
	literal := pattern
	if glob := strings.IndexAny(pattern, "*?["); glob >= 0 {
		literal = pattern[:glob]
	}
	return strings.HasPrefix(literal, module+"/") || literal != pattern && strings.HasPrefix(module, literal)
}

func isInside(address, module string) bool {
	return len(address) > len(module) && address[len(module)] == '/' && strings.HasPrefix(address, module)
}

// typeIn returns the type in a resource's address.
func typeIn(address string) string {
	resourceType, _, _ := strings.Cut(address[strings.LastIndexByte(address, '/')+1:], ".")
	return resourceType
}
