package record

import (
	"github.com/starprov/starprov/runtime/internal/address"
	"github.com/starprov/starprov/runtime/value"
)

// NeedsOf returns what the resource at an address waited for, or the items of a waits record.
func (r *Records) NeedsOf(item address.Address) []address.Address {
	if IsWaitsKey(item) {
		return r.waitsIn(item)
	}
	var needs []address.Address
	for _, l := range r.Lives(item) {
		needs = append(needs, l.Needs...)
	}
	return needs
}

// WaitsOf is NeedsOf with what the resource's tasks waited for, and the machines of its destroy steps.
func (r *Records) WaitsOf(item address.Address) []address.Address {
	waits := r.NeedsOf(item)
	for _, l := range r.Lives(item) {
		waits = append(waits, l.Uses...)
		for _, machine := range r.MachinesOf(l) {
			if machine.Address != item {
				waits = append(waits, machine.Address)
			}
		}
	}
	return waits
}

// MachinesOf returns the lives that l's destroy steps connect to or through. One may be listed twice.
func (r *Records) MachinesOf(l *Life) []*Life {
	var machines []*Life
	for _, task := range l.Tasks {
		machines = append(machines, r.MachinesOfTask(task)...)
	}
	return machines
}

// MachinesOfTask is MachinesOf for one task.
func (r *Records) MachinesOfTask(task *Task) []*Life {
	var machines []*Life
	for _, step := range task.Destroy {
		for _, endpoint := range step.endpoints() {
			machines = append(machines, r.machinesOn(endpoint)...)
		}
	}
	return machines
}

func (r *Records) machinesOn(endpoint *Endpoint) (machines []*Life) {
	for hop := endpoint; hop != nil; hop = hop.Jump {
		for _, id := range hop.Machines {
			if machine := r.Find(id); machine != nil {
				machines = append(machines, machine)
			}
		}
	}
	return machines
}

// Needing returns addresses, and those of all the resources that need them, at any depth.
func (r *Records) Needing(addresses []address.Address) map[address.Address]bool {
	var all []address.Address
	for _, l := range r.Filter(nil) {
		all = append(all, l.Address)
	}
	dependents := map[address.Address][]address.Address{}
	for item := range closure(all, r.NeedsOf) {
		for _, needed := range r.NeedsOf(item) {
			dependents[needed] = append(dependents[needed], item)
		}
	}
	return closure(addresses, func(item address.Address) []address.Address { return dependents[item] })
}

func closure(from []address.Address, next func(address.Address) []address.Address) map[address.Address]bool {
	found := map[address.Address]bool{}
	queue := append([]address.Address{}, from...)
	for ; len(queue) > 0; queue = queue[1:] {
		if item := queue[0]; !found[item] {
			found[item] = true
			queue = append(queue, next(item)...)
		}
	}
	return found
}

// ShareWaits stages a list of addresses that many records wait for, and returns the item that stands for it.
func (r *Records) ShareWaits(items []address.Address) address.Address {
	data := Encode(items)
	key := WaitsPrefix + value.DigestOf(value.String(string(data))).Short()
	r.Put(key, data)
	return address.Address(key)
}
