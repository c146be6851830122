package record

import (
	"github.com/starprov/starprov/runtime/diag"
	"github.com/starprov/starprov/runtime/internal/address"
	"github.com/starprov/starprov/runtime/internal/problem"
	"github.com/starprov/starprov/runtime/state"
)

// Holds reports whether state has a resource, a task or a module at addr.
func (r *Records) Holds(addr address.Address) bool {
	if resource, task, ok := addr.CutTask(); ok {
		return r.Current(resource).Task(task) != nil
	}
	for other := range r.ByAddress {
		if other == addr || other.IsInside(addr) {
			return true
		}
	}
	return false
}

// Renamer gives the new address of a resource, a task or a module.
type Renamer func(address.Address) address.Address

// Renames lists the resources that rename changes, and the tasks that it changes apart from their resources.
func (r *Records) Renames(rename Renamer) []address.Move {
	var moves []address.Move
	for _, l := range r.Filter(nil) {
		if l != r.Lives(l.Address)[0] {
			continue
		}
		to := rename(l.Address)
		if to != l.Address {
			moves = append(moves, address.Move{From: l.Address, To: to})
		}
		current := r.Current(l.Address)
		if current == nil {
			continue
		}
		for _, name := range current.TaskNames() {
			from := l.Address.Task(name)
			if now := rename(from); now != to.Task(name) {
				moves = append(moves, address.Move{From: from, To: now})
			}
		}
	}
	return moves
}

// CheckRenames returns the first of what Renames listed that state cannot take, and why.
func (r *Records) CheckRenames(moves []address.Move, rename Renamer) (address.Move, error) {
	taken := map[address.Address]bool{}
	for _, move := range moves {
		err := r.checkRename(move, rename, taken[move.To])
		if err != nil {
			return move, err
		}
		taken[move.To] = true
	}
	return address.Move{}, nil
}

func (r *Records) checkRename(move address.Move, rename Renamer, taken bool) error {
	resource, _, isTask := move.From.CutTask()
	target, name, _ := move.To.CutTask()
	switch {
	case isTask && (target != rename(resource) || name == ""), !isTask && move.To.IsTask():
		return problem.New(diag.Pos{}, "%s cannot become %s: a task can only be renamed within its resource", move.From, move.To).
			WithHint("a resource's tasks move with it")
	case !isTask && (target.Type() != resource.Type() || !target.HasType()):
		return problem.New(diag.Pos{}, "%s cannot become %s: a move keeps the type", move.From, move.To)
	case taken, isTask && r.Current(resource).Task(name) != nil, !isTask && len(r.Lives(target)) > 0:
		return problem.New(diag.Pos{}, "%s cannot move to %s, which state already has", move.From, move.To).
			WithHint("forget one of the two with `starprov state rm`")
	}
	return nil
}

// Rename carries out moves that passed CheckRenames, all at once, and renames what refers to them.
func (r *Records) Rename(moves []address.Move, rename Renamer) error {
	batch := state.Batch{}
	// Tasks first, while their resources are still where the moves say.
	for _, move := range moves {
		if resource, oldName, isTask := move.From.CutTask(); isTask {
			_, newName, _ := move.To.CutTask()
			r.Current(resource).renameTask(oldName, newName, batch)
		}
	}
	for _, move := range moves {
		for _, l := range r.Lives(move.From) {
			r.unindex(l)
			batch[l.Key()] = nil
			l.Address, l.Keyed = move.To, ""
			r.index(l)
			batch[l.Key()] = Encode(&l.Resource)
		}
	}
	r.renameReferences(rename, batch)
	r.renameHoldings(rename, batch)
	r.renameDebts(rename, batch)
	if err := r.renameTurns(rename, batch); err != nil {
		return err
	}
	r.putAll(batch)
	return nil
}

func (l *Life) renameTask(from, to string, batch state.Batch) {
	record := l.Tasks[from]
	delete(l.Tasks, from)
	l.SetTask(to, record)
	batch[l.TaskKey(from)] = nil
	batch[l.TaskKey(to)] = Encode(record)
}

func (r *Records) renameReferences(rename Renamer, batch state.Batch) {
	renameAll := func(items []address.Address) (changed bool) {
		for i, item := range items {
			if now := rename(item); now != item && !IsWaitsKey(item) {
				items[i], changed = now, true
			}
		}
		return changed
	}
	for _, l := range r.byID {
		needsChanged := renameAll(l.Needs)
		usesChanged := renameAll(l.Uses)
		if needsChanged || usesChanged {
			batch[l.Key()] = Encode(&l.Resource)
		}
		for name, task := range l.Tasks {
			if module, peer := rename(task.Module), rename(task.Peer); module != task.Module || peer != task.Peer {
				task.Module, task.Peer = module, peer
				batch[l.TaskKey(name)] = Encode(task)
			}
		}
	}
	for _, key := range r.Keys(WaitsPrefix) {
		items := r.waitsIn(address.Address(key))
		if renameAll(items) {
			batch[key] = Encode(items)
		}
	}
}

func (r *Records) renameTurns(rename Renamer, batch state.Batch) error {
	turns, err := r.Turns()
	for task := range turns {
		batch[turnKey(task)] = nil
	}
	for task, turn := range turns {
		batch[turnKey(rename(task))] = Encode(Turn{Peer: rename(turn.Peer)})
	}
	return err
}
