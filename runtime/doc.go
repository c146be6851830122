// Package runtime plans and applies a [Program].
//
// Start with [Apply], which locks a state, plans, asks and acts, or with [MakePlan] and [Check],
// which change nothing. Package starlarkapi makes a Program from a script. [Options] adds
// providers and communicators, and receives each [Event].
//
// The data types are aliases. Their fields and methods are documented in the packages value, diag,
// program, plan, event, provider and inventory below this one.
package runtime
