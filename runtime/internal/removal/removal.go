// Package removal orders the ends of lives among the rest of a graph's work. It only adds waits: what
// ends, and what is done at each vertex, is the engine's affair.
package removal

import (
	"github.com/starprov/starprov/runtime/internal/address"
	"github.com/starprov/starprov/runtime/internal/dag"
)

// Input is what ends in one round, and what else bears on the order.
type Input struct {
	Lives     []*Life
	Undecided []Undecided
	Resources []Resource
	Newcomers []Newcomer
	Prunings  []Pruning
	Records   Records
}

// Pruning is the removal of things that a task has made.
type Pruning struct {
	Vertex dag.Vertex
	// Life is the id of its resource's, and Machines holds those that it connects to or through.
	Life     string
	Machines []string
}

// Records says what lives waited for when they were last applied. An item is a resource's address, or
// the key of a list that many share.
type Records struct {
	// Needs gives what a resource waited for, and Waits also what its tasks did.
	Needs, Waits func(item address.Address) []address.Address
	// Holds gives the part of Needs that an object may refer to. It leaves out what only gave it a task's result.
	Holds func(item address.Address) []address.Address
}

// Fate says what takes the place of a life.
type Fate uint8

// The fates.
const (
	// Deleted has no successor.
	Deleted Fate = iota
	// DeletedFirst goes before its successor is created.
	DeletedFirst
	// Overwritten is only a record, which its successor's replaces.
	Overwritten
	// DeletedLast goes once its successor, which this round creates, is provisioned.
	DeletedLast
	// Superseded is DeletedLast with a successor that an earlier round or apply created.
	Superseded
)

// Life is a life that ends: its destroy steps run, and then it is deleted.
type Life struct {
	Address address.Address
	ID      string
	Fate    Fate
	// Real says that there is an object to delete, and not only a record.
	Real bool
	// Dropped says that the script no longer declares its resource.
	Dropped            bool
	Needs, Uses, Holds []address.Address

	// Steps has an entry for each task with destroy steps, in the order that they run.
	Steps []Steps
	End   dag.Vertex
	// Successor is nil for a life that is Deleted.
	Successor *Resource
	// Confirm, for a life that is DeletedFirst, is where the replacement is decided again from known inputs.
	Confirm dag.Vertex

	// Confirmed is set by [Order] if End waits for Confirm. If not, the life must go before its
	// successor's inputs can be made.
	Confirmed bool
	// Start is set by [Order]. Nothing is done to the life before it.
	Start dag.Vertex
}

// Steps is the destroy steps of one task.
type Steps struct {
	Vertex dag.Vertex
	// Depth is as in the task's record.
	Depth int
	// Machines holds the ids of the lives that they connect to or through.
	Machines []string
	// Places is empty if they are all skipped, as their machines are gone.
	Places []Place
	// Before lists the tasks of the successor whose work they would undo.
	Before []dag.Vertex
}

// Place names a machine that steps run on.
type Place string

// The places that are no remote machine's name.
const (
	Here Place = "this machine"
	// Unknown may turn out to be any remote machine.
	Unknown Place = "some machine"
)

// Overlaps reports whether two places may be the same machine.
func (p Place) Overlaps(other Place) bool {
	return p == other || p != Here && other != Here && (p == Unknown || other == Unknown)
}

// Undecided is a life that a later round may find to end.
type Undecided struct {
	// Vertex waits for what will decide it, and puts off whatever waits for it.
	Vertex dag.Vertex
	// Needs lists what should outlast it.
	Needs []address.Address
	// Places is where its destroy steps run, if its resource may have left the script.
	Places []Place
}

// Resource is a declared resource.
type Resource struct {
	Address address.Address
	Vertex  dag.Vertex
	// Tasks is in their order.
	Tasks            []dag.Vertex
	Created, Updated bool
	// Needs and Uses are those of its present life.
	Needs, Uses []address.Address
}

func (r *Resource) settled() dag.Vertex {
	if len(r.Tasks) > 0 {
		return r.Tasks[len(r.Tasks)-1]
	}
	return r.Vertex
}

// Newcomer is a task that is to run and has never succeeded. It may be a dropped resource's successor.
type Newcomer struct {
	Vertex dag.Vertex
	Places []Place
}

// hasWork reports whether any of the life's destroy steps really runs.
func (l *Life) hasWork() bool {
	for _, steps := range l.Steps {
		if len(steps.Places) > 0 {
			return true
		}
	}
	return false
}
