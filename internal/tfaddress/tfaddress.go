// Package tfaddress says what Terraform's addresses are in starprov. An import and a module must agree on that.
//
// An address does not show which of its dashes start keys: a.web-old may be a block, or an instance of a.web.
// Its keyed form does: site["eu"]/a.web["old"] for site-eu/a.web-old.
package tfaddress

import (
	"regexp"
	"strings"
	"unicode"
)

// AnyKey ends the keyed address that stands for all the instances of a block.
const AnyKey = "[*]"

// Instance returns the name of a block's instance.
func Instance(name, key string) string { return name + "-" + cleanKey(key) }

// WithKey returns the name of an instance of a for_each, in keyed form.
func WithKey(name, key string) string { return name + `["` + cleanKey(key) + `"]` }

// WithIndex returns the name of an instance of a count, in keyed form.
func WithIndex(name, index string) string { return name + "[" + cleanKey(index) + "]" }

// Flat returns the address that a keyed one stands for.
func Flat(keyed string) string {
	return mapInstances(keyed, func(name, key string) string { return name + "-" + key })
}

// Block returns a keyed address without its keys.
func Block(keyed string) string {
	return mapInstances(keyed, func(name, _ string) string { return name })
}

func mapInstances(keyed string, spell func(name, key string) string) string {
	if !strings.Contains(keyed, "[") {
		return keyed
	}
	parts := strings.Split(keyed, "/")
	for i, part := range parts {
		if name, key, hasKey := strings.Cut(part, "["); hasKey {
			key = strings.TrimSuffix(key, "]")
			parts[i] = spell(name, strings.TrimSuffix(strings.TrimPrefix(key, `"`), `"`))
		}
	}
	return strings.Join(parts, "/")
}

func cleanKey(key string) string {
	return strings.Map(func(r rune) rune {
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
