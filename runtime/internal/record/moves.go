package record

import (
	"github.com/starprov/starprov/runtime/diag"
	"github.com/starprov/starprov/runtime/internal/address"
	"github.com/starprov/starprov/runtime/internal/problem"
	"github.com/starprov/starprov/runtime/state"
)

// Holds reports whether state has a resource, a task or a module at address.
func (r *Records) Holds(addr address.Address) bool {
	if resource, task, ok := addr.CutTask(); ok {
		return r.Current(resource).Task(task) != nil
	} else if len(r.Lives(addr)) > 0 {
		return true
	}
	for other := range r.ByAddress {
		if other.IsInside(addr) {
			return true
		}
	}
	return false
}

// Move renames a resource, a task or a module, all at once, less the addresses that stay. It maps the
// new addresses to the old.
func (r *Records) Move(from, to address.Address, stays func(addr address.Address) bool) (map[address.Address]address.Address, error) {
	if from.IsTask() || to.IsTask() {
		return map[address.Address]address.Address{to: from}, r.moveTask(from, to)
	}
	rename := func(addr address.Address) address.Address {
		if stays(addr) {
			return addr
		}
		return addr.Moved(from, to)
	}
	renamed := map[address.Address]address.Address{}
	moving := r.Filter(func(l *Life) bool { return rename(l.Address) != l.Address })
	for _, l := range moving {
		target := rename(l.Address)
		if target.Type() != l.Address.Type() || !target.HasType() {
			return nil, problem.New(diag.Pos{}, "%s cannot become %s: a move keeps the type", l.Address, target)
		} else if len(r.Lives(target)) > 0 {
			return nil, problem.New(diag.Pos{}, "%s cannot move to %s, which state already has", l.Address, target).
				WithHint("forget one of the two with `starprov state rm`")
		}
		renamed[target] = l.Address
	}
	batch := state.Batch{}
	for _, l := range moving {
		r.unindex(l)
		batch[l.Key()], l.Address = nil, rename(l.Address)
		r.index(l)
		batch[l.Key()] = Encode(&l.Resource)
	}
	r.renameReferences(rename, batch)
	r.putAll(batch)
	return renamed, nil
}

func (r *Records) renameReferences(rename func(address.Address) address.Address, batch state.Batch) {
	renameAll := func(items []address.Address) (changed bool) {
		for i, item := range items {
			if now := rename(item); now != item && !IsWaitsKey(item) {
				items[i], changed = now, true
			}
		}
		return changed
	}
	for _, l := range r.byID {
		if needs, uses := renameAll(l.Needs), renameAll(l.Uses); needs || uses {
			batch[l.Key()] = Encode(&l.Resource)
		}
		for name, task := range l.Tasks {
			if now := rename(task.Module); now != task.Module {
				task.Module = now
				batch[l.TaskKey(name)] = Encode(task)
			}
		}
	}
	for _, key := range r.Keys(WaitsPrefix) {
		if items := r.waitsIn(address.Address(key)); renameAll(items) {
			batch[key] = Encode(items)
		}
	}
}

func (r *Records) moveTask(from, to address.Address) error {
	resource, oldName, _ := from.CutTask()
	target, newName, _ := to.CutTask()
	l := r.Current(resource)
	if target != resource || oldName == "" || newName == "" {
		return problem.New(diag.Pos{}, "%s cannot become %s: a task can only be renamed within its resource", from, to).
			WithHint("a resource's tasks move with it")
	} else if l.Task(newName) != nil {
		return problem.New(diag.Pos{}, "%s cannot move to %s, which state already has", from, to)
	}
	record := l.Tasks[oldName]
	delete(l.Tasks, oldName)
	l.SetTask(newName, record)
	r.putAll(state.Batch{l.TaskKey(oldName): nil, l.TaskKey(newName): Encode(record)})
	return nil
}
