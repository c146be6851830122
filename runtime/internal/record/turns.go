package record

import "github.com/starprov/starprov/runtime/internal/address"

// Turn says that a member of a rollout was taken down, and that its task has not succeeded since. It
// is kept under the task's address and not in a life, since a failed replacement leaves no life.
type Turn struct {
	// Peer is a task of the same rollout. It tells the rollout while a late module hides the member.
	Peer address.Address `json:"peer"`
}

// Turns returns the open turns by their tasks' addresses.
func (r *Records) Turns() (map[address.Address]Turn, error) {
	turns := map[address.Address]Turn{}
	for _, key := range r.Keys(turnPrefix) {
		turn, err := Read[Turn](r.Table, key)
		if err != nil {
			return nil, err
		}
		turns[address.Address(key[len(turnPrefix):])] = *turn
	}
	return turns, nil
}

// OpenTurn stages the start of a task's turn.
func (r *Records) OpenTurn(task address.Address, turn Turn) {
	r.use(featureTurns)
	r.Put(turnKey(task), Encode(turn))
}

// CloseTurn stages the end of a task's turn, if one is open.
func (r *Records) CloseTurn(task address.Address) { r.Put(turnKey(task), nil) }

func turnKey(task address.Address) string { return turnPrefix + task.String() }
