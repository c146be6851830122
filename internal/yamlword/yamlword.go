// Package yamlword finds the unquoted words of YAML that may not be read as they were meant.
package yamlword

import (
	"slices"
	"strings"

	"go.yaml.in/yaml/v3"

	"github.com/starprov/starprov/internal/lazyre"
)

var (
	plainNumber = lazyre.New(`^-?(0|[1-9]\d*)(\.(0|\d*[1-9]))?$`)
	otherNumber = lazyre.New(`^[-+]?(\d[\d_]*\.?\d*|\.\d+)([eE][-+]?\d+)?$`)
)

// IsOldBoolean reports whether a word is a boolean in YAML 1.1 and text in YAML 1.2.
func IsOldBoolean(word string) bool {
	return slices.Contains([]string{"yes", "no", "on", "off"}, strings.ToLower(word))
}

// IsPlainNumber reports whether a word is a number that prints again as it was written, so that nothing
// is lost if it was meant as text.
func IsPlainNumber(word string) bool { return plainNumber().MatchString(word) }

// IsOtherNumber reports whether a scalar may be read as a number that is not plain, such as 089 or 12e34.
func IsOtherNumber(node *yaml.Node) bool {
	return !IsPlainNumber(node.Value) && (node.Tag == "!!int" || node.Tag == "!!float" || otherNumber().MatchString(node.Value))
}
