package engine

import (
	"slices"

	"github.com/starprov/starprov/runtime/internal/address"
	"github.com/starprov/starprov/runtime/internal/dag"
	"github.com/starprov/starprov/runtime/internal/record"
	"github.com/starprov/starprov/runtime/value"
)

// noteWaits works out what each resource's record will say that it waits for, so that it can be
// deleted in order after its code is gone. A join becomes one shared record.
func (r *round) noteWaits() {
	notes := waitNotes{round: r, joins: map[dag.Vertex]address.Address{}}
	for _, n := range r.resources {
		if n.Data || n.leftOut || n.postponed {
			continue
		}
		n.needs = sortedSet(notes.itemsOf(n.vertex))
		for _, task := range n.tasks {
			n.uses = append(n.uses, notes.itemsOf(task.vertex)...)
		}
		n.uses = slices.DeleteFunc(sortedSet(n.uses), func(item address.Address) bool { return item == n.address })
	}
}

type waitNotes struct {
	*round
	joins map[dag.Vertex]address.Address
}

func (w waitNotes) itemsOf(v dag.Vertex) []address.Address {
	var items []address.Address
	for _, edge := range w.declared.Waits(v) {
		if item := w.item(edge.From); item != "" {
			items = append(items, item)
		}
	}
	return items
}

func (w waitNotes) item(v dag.Vertex) address.Address {
	switch n := w.nodes[v].(type) {
	case *taskNode:
		return n.resource.address
	case *resourceNode:
		if !n.Data {
			return n.address
		}
	}
	item, known := w.joins[v]
	if known {
		return item
	}
	w.joins[v] = ""
	switch items := sortedSet(w.itemsOf(v)); len(items) {
	case 0:
	case 1:
		item = items[0]
	default:
		data := record.Encode(items)
		key := record.WaitsPrefix + value.DigestOf(value.String(string(data))).Short()
		w.records.Put(key, data)
		item = address.Address(key)
	}
	w.joins[v] = item
	return item
}

func sortedSet[T ~string](items []T) []T {
	slices.Sort(items)
	return slices.Compact(items)
}
