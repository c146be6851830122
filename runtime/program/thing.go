package program

import "github.com/starprov/starprov/runtime/value"

// Thing is something on a machine that an [Operation] declares.
type Thing struct {
	// Key is a string that names it among all that is on the machine, such as "user bob". It may be secret.
	Key value.Value
	// Path is the file or folder that it is, or is a part of. It is null if there is none.
	Path value.Value
	// Undo removes it, and succeeds if it is not there. Its steps are no operations, since state keeps them.
	Undo   []*Step
	Origin Origin
	// Replaces holds the keys of the things that it takes the place of. If tasks own them all, it counts as [Made].
	Replaces []value.Value
}

// Origin says how a [Thing] came to be.
type Origin string

// The origins.
const (
	// JustMade comes from an operation that names a thing only in the run that makes it. Its silence in a
	// later run therefore says nothing.
	JustMade Origin = "just_made"
	// Made and Found come from an operation that names the thing in every run: it makes it now, or it is
	// there already.
	Made  Origin = "made"
	Found Origin = "found"
	// Removed says that the operation has seen to it that the thing is not there.
	Removed Origin = "removed"
)
