package eval

import (
	"slices"

	"github.com/starprov/starprov/runtime"
)

// maxWarnings keeps a large input from burying the plan.
const maxWarnings = 20

// Warn adds a warning to the program, unless it has that one already.
func (e *Evaluation) Warn(warning *runtime.Diagnostic) {
	isSame := func(other *runtime.Diagnostic) bool {
		return other.Pos == warning.Pos && other.Summary == warning.Summary
	}
	if !e.finished && len(e.Declared.Warnings) < maxWarnings && !slices.ContainsFunc(e.Declared.Warnings, isSame) {
		e.Declared.Warnings = append(e.Declared.Warnings, warning)
	}
}
