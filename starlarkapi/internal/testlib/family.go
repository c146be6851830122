// Package testlib loads and runs the tests of a script, and holds the builtins that only tests have:
// plan, steps, apply and assert.
package testlib

import (
	"slices"

	"github.com/starprov/starprov/starlarkapi/internal/eval"
)

// Family is the family of this package's builtins.
type Family struct{}

// Group implements [eval.Family].
func (Family) Group() string { return "Tests" }

// Builtins implements [eval.Family].
func (Family) Builtins() []eval.Builtin {
	all := slices.Concat(planBuiltins(), []eval.Builtin{applyBuiltin()}, assertBuiltins())
	for i := range all {
		all[i].TestOnly = true
	}
	return all
}
