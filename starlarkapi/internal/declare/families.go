// Package declare holds the builtins that add to the Program: resources, providers, modules, tasks, steps,
// connections, variables and outputs. It also holds the handles that a script gets for them.
package declare

import (
	"slices"

	"github.com/starprov/starprov/starlarkapi/internal/eval"
)

// Resources is the family of builtins that declare resources, providers and modules.
type Resources struct{}

// Group implements [eval.Family].
func (Resources) Group() string { return "Resources" }

// Builtins implements [eval.Family].
func (Resources) Builtins() []eval.Builtin {
	return slices.Concat(resourceBuiltins(), inventoryBuiltins(), providerBuiltins(), moduleBuiltins())
}

// Tasks is the family of builtins that declare tasks and make their steps.
type Tasks struct{}

// Group implements [eval.Family].
func (Tasks) Group() string { return "Tasks and steps" }

// Builtins implements [eval.Family].
func (Tasks) Builtins() []eval.Builtin {
	return slices.Concat(taskBuiltins(), StepBuiltins())
}

// Connections is the family of builtins that say how to reach a machine.
type Connections struct{}

// Group implements [eval.Family].
func (Connections) Group() string { return "Connections" }

// Builtins implements [eval.Family].
func (Connections) Builtins() []eval.Builtin {
	return append(connectionBuiltins(), tunnelBuiltin())
}

// Values is the family of builtins for what goes into a script and what comes out.
type Values struct{}

// Group implements [eval.Family].
func (Values) Group() string { return "Inputs, outputs and state" }

// Builtins implements [eval.Family].
func (Values) Builtins() []eval.Builtin {
	return slices.Concat(variableBuiltins(), valueBuiltins(), stateBuiltins(), []eval.Builtin{outputsBuiltin()})
}
