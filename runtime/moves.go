package runtime

import (
	"cmp"
	"errors"
	"slices"
	"strings"

	"github.com/starprov/starprov/runtime/state"
)

// applyMoves renames in state what the script says has moved. Moves may chain, in any order.
func (r *round) applyMoves(moves []Move) error {
	var errs []error
	for _, move := range moves {
		if n := r.byAddress[move.From]; n != nil && (!isModuleNode(n) || !isInside(move.To, move.From)) {
			errs = append(errs, diagnose(move.Pos, "%s cannot have moved, since it is still declared", move.From).
				note(n.base().pos, "it is declared here").hint("remove one of the two"))
		}
	}
	applied := make([]bool, len(moves))
	for again := len(errs) == 0; again; {
		again = false
		for i, move := range moves {
			if applied[i] || !r.records.holds(move.From) {
				continue
			}
			applied[i], again = true, true
			errs = append(errs, locate(r.applyMove(move, moves), "", move.Pos, nil))
		}
	}
	return errors.Join(errs...)
}

func isModuleNode(n node) bool {
	_, ok := n.(*moduleNode)
	return ok
}

func (r *round) applyMove(move Move, all []Move) error {
	chained := slices.ContainsFunc(all, func(next Move) bool { return next.From == move.To || isInside(move.To, next.From) })
	if r.byAddress[move.To] == nil && !chained && r.lateModuleAround(move.To) == nil {
		var addresses []string
		for address := range r.byAddress {
			addresses = append(addresses, address)
		}
		return diagnose(move.Pos, "%s would move to %s, which is not declared", move.From, move.To).
			hint(cmp.Or(DidYouMean(move.To, addresses), "declare it, or remove this moved(...)"))
	}
	renamed, err := r.records.move(move.From, move.To, func(address string) bool {
		// A module that moves into itself may have resources of its own. Those of a late one are not known yet.
		return isInside(move.To, move.From) && (r.byAddress[address] != nil || r.lateModuleAround(address) != nil)
	})
	for to, from := range renamed {
		r.movedFrom[to] = cmp.Or(r.movedFrom[from], from)
		delete(r.movedFrom, from)
	}
	return err
}

// holds reports whether state has a resource, a task or a module at address.
func (r *records) holds(address string) bool {
	if resource, task, ok := strings.Cut(address, ":"); ok {
		return r.current(resource).task(task) != nil
	} else if len(r.lives(address)) > 0 {
		return true
	}
	for other := range r.byAddress {
		if isInside(other, address) {
			return true
		}
	}
	return false
}

// move renames a resource, a task or a module, all at once, less the addresses that stay. It maps the
// new addresses to the old.
func (r *records) move(from, to string, stays func(address string) bool) (map[string]string, error) {
	if strings.Contains(from+to, ":") {
		return map[string]string{to: from}, r.moveTask(from, to)
	}
	rename := func(address string) string {
		if stays(address) {
			return address
		}
		if address == from || isInside(address, from) && !isInside(address, to) || isInside(address, from) && isInside(from, to) {
			return to + address[len(from):]
		}
		return address
	}
	renamed := map[string]string{}
	moving := r.filter(func(l *life) bool { return rename(l.Address) != l.Address })
	for _, l := range moving {
		target := rename(l.Address)
		if typeIn(target) != typeIn(l.Address) || !strings.Contains(target[strings.LastIndexByte(target, '/')+1:], ".") {
			return nil, diagnose(Pos{}, "%s cannot become %s: a move keeps the type", l.Address, target)
		} else if len(r.lives(target)) > 0 {
			return nil, diagnose(Pos{}, "%s cannot move to %s, which state already has", l.Address, target).
				hint("forget one of the two with `starprov state rm`")
		}
		renamed[target] = l.Address
	}
	batch := state.Batch{}
	for _, l := range moving {
		r.unindex(l)
		batch[l.key()], l.Address = nil, rename(l.Address)
		r.index(l)
		batch[l.key()] = encodeRecord(&l.resourceRecord)
	}
	r.renameReferences(rename, batch)
	r.putAll(batch)
	return renamed, nil
}

func (r *records) renameReferences(rename func(string) string, batch state.Batch) {
	renameAll := func(items []string) (changed bool) {
		for i, item := range items {
			if now := rename(item); now != item && !isWaitsKey(item) {
				items[i], changed = now, true
			}
		}
		return changed
	}
	for _, l := range r.byID {
		if needs, uses := renameAll(l.Needs), renameAll(l.Uses); needs || uses {
			batch[l.key()] = encodeRecord(&l.resourceRecord)
		}
		for name, task := range l.tasks {
			if now := rename(task.Module); now != task.Module {
				task.Module = now
				batch[l.taskKey(name)] = encodeRecord(task)
			}
		}
	}
	for _, key := range r.keys(waitsPrefix) {
		if items := r.waitsIn(key); renameAll(items) {
			batch[key] = encodeRecord(items)
		}
	}
}

func (r *records) moveTask(from, to string) error {
	resource, oldName, _ := strings.Cut(from, ":")
	target, newName, _ := strings.Cut(to, ":")
	l := r.current(resource)
	if target != resource || oldName == "" || newName == "" {
		return diagnose(Pos{}, "%s cannot become %s: a task can only be renamed within its resource", from, to).
			hint("a resource's tasks move with it")
	} else if l.task(newName) != nil {
		return diagnose(Pos{}, "%s cannot move to %s, which state already has", from, to)
	}
	record := l.tasks[oldName]
	delete(l.tasks, oldName)
	l.setTask(newName, record)
	r.putAll(state.Batch{l.taskKey(oldName): nil, l.taskKey(newName): encodeRecord(record)})
	return nil
}
