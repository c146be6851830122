// Package files holds the builtins that name, list, read and render local files.
package files

import (
	"slices"

	"github.com/starprov/starprov/starlarkapi/internal/eval"
)

// Family is the family of this package's builtins.
type Family struct{}

// Group implements [eval.Family].
func (Family) Group() string { return "Files" }

// Builtins implements [eval.Family].
func (Family) Builtins() []eval.Builtin {
	return slices.Concat(fileBuiltins(), templateBuiltins(), jinjaBuiltins())
}
