package engine

import (
	"context"
	"maps"
	"slices"

	"golang.org/x/crypto/ssh"

	"github.com/starprov/starprov/runtime/internal/record"
	"github.com/starprov/starprov/runtime/internal/values"
	"github.com/starprov/starprov/runtime/inventory"
	"github.com/starprov/starprov/runtime/program"
	"github.com/starprov/starprov/runtime/state"
	"github.com/starprov/starprov/runtime/value"
)

// Inspect reads a state, with the values of any secret variables that are at hand.
func Inspect(ctx context.Context, store state.Store, secretVariables map[string]string) (*inventory.Inventory, error) {
	s, err := openSession(ctx, &program.Program{}, store, Options{Undeclared: func(name string) (string, bool) {
		v, ok := secretVariables[name]
		return v, ok
	}})
	if err != nil {
		return nil, err
	}
	found := &inventory.Inventory{Outputs: s.storedOutputs()}
	for _, l := range s.records.Filter(nil) {
		found.Resources = append(found.Resources, s.storedResource(l))
	}
	found.HostKeys, err = s.storedHostKeys()
	return found, s.finish(ctx, err)
}

func (s *session) storedResource(l *record.Life) inventory.StoredResource {
	resource := inventory.StoredResource{
		Address: l.Address.String(), Type: l.Address.Type(), Provider: l.Provider, Status: string(l.Status),
		Attributes: values.OrEmptyMap(s.codec.Show(l.Attributes)),
	}
	if l.Status != record.StatusCreating && l != s.records.Current(l.Address) {
		resource.Status = "deposed"
	}
	var triggers []trigger
	for _, stored := range l.Triggers {
		triggers = append(triggers, s.storedTrigger(stored))
	}
	for _, name := range []string{"host", "port", triggersName} {
		if v, _ := triggerAttribute(triggers, name); !values.IsEmpty(v) {
			resource.Attributes = value.With(resource.Attributes, name, v)
		}
	}
	for _, name := range l.TaskNames() {
		rec := l.Tasks[name]
		var results []value.Field
		for _, field := range slices.Sorted(maps.Keys(rec.Results)) {
			results = append(results, value.Field{Key: string(field), Value: s.codec.Show(rec.Results[field])})
		}
		resource.Tasks = append(resource.Tasks, inventory.StoredTask{
			Address: l.Address.Task(name).String(), Succeeded: rec.Status == record.TaskSucceeded, Finished: rec.Finished,
			Results: value.Map(results...), DestroySteps: len(rec.Destroy),
		})
	}
	return resource
}

func (s *session) storedHostKeys() ([]inventory.StoredHostKey, error) {
	var pins []inventory.StoredHostKey
	for _, key := range s.records.Keys(record.HostKeyPrefix) {
		rec, err := record.Read[record.HostKey](s.records.Table, key)
		if err != nil {
			return nil, err
		}
		pin := inventory.StoredHostKey{Endpoint: rec.Endpoint}
		if parsed, _, _, _, err := ssh.ParseAuthorizedKey([]byte(rec.Key)); err == nil {
			pin.Fingerprint = ssh.FingerprintSHA256(parsed)
		}
		for _, id := range rec.Machines {
			if machine := s.records.Find(id); machine != nil {
				pin.Machines = append(pin.Machines, machine.Address.String())
			}
		}
		pins = append(pins, pin)
	}
	return pins, nil
}
