// Package helpers holds the builtins that only compute: encodings, networks, hashes and quoting.
package helpers

import (
	"slices"

	"github.com/starprov/starprov/starlarkapi/internal/eval"
)

// Family is the family of this package's builtins.
type Family struct{}

// Group implements [eval.Family].
func (Family) Group() string { return "Helpers" }

// Builtins implements [eval.Family].
func (Family) Builtins() []eval.Builtin {
	return slices.Concat(jsonBuiltins(), encodingBuiltins(), cidrBuiltins(), hashBuiltins(), regexBuiltins(), helperBuiltins())
}
