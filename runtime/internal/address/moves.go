package address

// Move renames a resource, a task or a module.
type Move struct{ From, To Address }

// Moves follows addresses through a set of moves, which may chain in any order.
type Moves struct {
	list   []Move
	byFrom map[Address]int
	stays  func(Address) bool
}

// NewMoves indexes moves. Where a module moves into itself, stays says which resources and modules
// are still its own.
func NewMoves(moves []Move, stays func(Address) bool) Moves {
	byFrom := make(map[Address]int, len(moves))
	for i, move := range moves {
		byFrom[move.From] = i
	}
	return Moves{moves, byFrom, stays}
}

// Follow returns where a ends up, and the places in the list of the moves that took it there. A task's
// own move goes before its resource's, and that before its modules'. No move is taken twice.
func (m Moves) Follow(a Address) (end Address, taken []int) {
	var used map[int]bool
	for {
		i, found := m.next(a, used)
		if !found {
			return a, taken
		}
		if used == nil {
			used = map[int]bool{}
		}
		used[i] = true
		taken = append(taken, i)
		a = m.list[i].To + a[len(m.list[i].From):]
	}
}

// Rename returns where a ends up.
func (m Moves) Rename(a Address) Address {
	end, _ := m.Follow(a)
	return end
}

func (m Moves) next(a Address, used map[int]bool) (index int, found bool) {
	for around := range a.Outward() {
		if i, moved := m.byFrom[around]; moved && !used[i] && !m.isInPlace(a, m.list[i]) {
			return i, true
		}
	}
	return 0, false
}

// isInPlace reports whether a move of a module into itself has nothing to do for a.
func (m Moves) isInPlace(a Address, move Move) bool {
	if !move.To.IsInside(move.From) {
		return false
	}
	resource, _, _ := a.CutTask()
	return a == move.To || a.IsInside(move.To) || m.stays(resource)
}
