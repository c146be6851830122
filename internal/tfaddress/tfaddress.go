// Package tfaddress says what Terraform's addresses are in starprov. An import and a module must agree on that.
package tfaddress

import (
	"regexp"
	"strings"
	"unicode"
)

// Instance returns the name of a block's instance.
func Instance(name, key string) string {
	return name + "-" + strings.Map(func(r rune) rune {
		if strings.ContainsRune("/:*?[", r) || unicode.IsControl(r) {
			return '_'
		}
		return r
	}, key)
}

var (
	keyPattern    = regexp.MustCompile(`\[(\d+|"[^"]*")\]`)
	modulePattern = regexp.MustCompile(`module\.([\w-]+(?:\[[^]]*\])?)(?:\.|$)`)
)

// Guess translates what a user has written, well enough for a hint. It leaves an address of ours as it is.
func Guess(written string) string {
	ours := strings.TrimSuffix(modulePattern.ReplaceAllString(written, "$1/"), "/")
	ours = keyPattern.ReplaceAllStringFunc(ours, func(key string) string { return Instance("", strings.Trim(key, `[]"`)) })
	return strings.Replace(ours, "terraform_data.", "null_resource.", 1)
}
