package runtime

import "github.com/starprov/starprov/runtime/program"

// Unadopted warns that resources may exist already. See [program.Unadopted].
type Unadopted = program.Unadopted

// Requirement is a condition that must hold. See [program.Requirement].
type Requirement = program.Requirement

// Forgotten says that resources are forgotten, and not deleted. See [program.Forgotten].
type Forgotten = program.Forgotten

// Policy judges each change of every plan. See [program.Policy].
type Policy = program.Policy

// Verdict is what a Policy says of a change. See [program.Verdict].
type Verdict = program.Verdict
