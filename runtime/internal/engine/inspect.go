package engine

import (
	"cmp"
	"context"
	"maps"
	"slices"

	"github.com/starprov/starprov/runtime/internal/address"
	"github.com/starprov/starprov/runtime/internal/connect"
	"github.com/starprov/starprov/runtime/internal/evaluate"
	"github.com/starprov/starprov/runtime/internal/record"
	"github.com/starprov/starprov/runtime/inventory"
	"github.com/starprov/starprov/runtime/program"
	"github.com/starprov/starprov/runtime/state"
	"github.com/starprov/starprov/runtime/value"
)

// Inspect reads a state, with the values of any secret variables that are at hand.
func Inspect(ctx context.Context, store state.Store, secretVariable func(name string) (string, bool)) (*inventory.Inventory, error) {
	s, err := openSession(ctx, &program.Program{}, store, Options{Undeclared: secretVariable})
	if err != nil {
		return nil, err
	}
	found := &inventory.Inventory{Outputs: s.lives.Outputs()}
	things := storedThings(s)
	for _, l := range s.records.Filter(nil) {
		resource := storedResource(s, l)
		if l == s.records.Current(l.Address) {
			resource.Owned = things[l.Address]
		}
		found.Resources = append(found.Resources, resource)
	}
	found.HostKeys, err = connect.Pins(s.records)
	return found, s.finish(ctx, err)
}

func storedResource(s *session, l *record.Life) inventory.StoredResource {
	resource := inventory.StoredResource{
		Address: l.Address.String(), Type: l.Address.Type(), Provider: l.Provider, Status: string(l.Status),
		Attributes: evaluate.View{Attributes: s.lives.Codec.Show(l.Attributes), Triggers: s.lives.Triggers.FromRecords(l.Triggers)}.All(),
	}
	if l.Status != record.StatusCreating && l != s.records.Current(l.Address) {
		resource.Status = "deposed"
	}
	for _, name := range l.TaskNames() {
		rec := l.Tasks[name]
		var results []value.Field
		for _, field := range slices.Sorted(maps.Keys(rec.Results)) {
			results = append(results, value.Field{Key: string(field), Value: s.lives.Codec.Show(rec.Results[field])})
		}
		resource.Tasks = append(resource.Tasks, inventory.StoredTask{
			Address: l.Address.Task(name).String(), Succeeded: rec.Succeeded(), Finished: rec.Finished,
			Results: value.Map(results...), DestroySteps: len(rec.Destroy),
		})
	}
	return resource
}

// storedThings returns what tasks own, by their resources.
func storedThings(s *session) map[address.Address][]inventory.StoredThing {
	things := map[address.Address][]inventory.StoredThing{}
	holdings := s.records.Holdings()
	slices.SortStableFunc(holdings, func(a, b *record.Holding) int { return cmp.Compare(a.Task, b.Task) })
	for _, h := range holdings {
		resource, _, _ := h.Task.CutTask()
		for _, thing := range h.Things {
			if thing.Made != 0 && !thing.Undone {
				things[resource] = append(things[resource], inventory.StoredThing{Task: h.Task.String(), Key: s.lives.Codec.Show(thing.Key)})
			}
		}
	}
	return things
}
