package render

import "github.com/starprov/starprov/runtime"

// Imports holds the addresses that a run adopts. Only its plans tell those from other updates.
type Imports map[string]bool

// Note adds those of a plan.
func (i Imports) Note(plan *runtime.Plan) {
	for _, change := range plan.Changes {
		if shownAction(change) == imported {
			i[change.Address] = true
		}
	}
}

// Action returns what a person is told of the action at an address.
func (i Imports) Action(address string, action runtime.Action) runtime.Action {
	if action == runtime.Update && i[address] {
		return imported
	}
	return action
}
