package runtime

import (
	"context"
	"maps"
	"slices"
	"time"

	"golang.org/x/crypto/ssh"

	"github.com/starprov/starprov/runtime/state"
)

// Inventory is what a state holds. A value that needs a secret variable that was not given is a
// secret unknown.
type Inventory struct {
	Resources []StoredResource // by address, the current life last
	Outputs   []Field
	HostKeys  []StoredHostKey
}

// StoredResource is one life of a resource.
type StoredResource struct {
	Address, Type string
	// Provider is empty for a built-in type.
	Provider string
	// Status is empty, or "creating" if the provider never answered, "failed" if it answered with an
	// error, or "deposed" for a life that was replaced and is still to be deleted.
	Status     string
	Attributes Value
	Tasks      []StoredTask
}

// StoredTask is a task as it last ran.
type StoredTask struct {
	Address   string
	Succeeded bool
	// Finished is when it last succeeded.
	Finished time.Time
	// Results maps the results that the script reads to their values.
	Results      Value
	DestroySteps int
}

// StoredHostKey is a host key that was accepted as new.
type StoredHostKey struct {
	Endpoint, Fingerprint string
	// Machines holds the addresses of the resources whose present lives it is pinned for.
	Machines []string
}

// Inspect reads a state, with the values of any secret variables that are at hand.
func Inspect(ctx context.Context, store state.Store, secretVariables map[string]string) (*Inventory, error) {
	s, err := openSession(ctx, &Program{}, store, Options{Undeclared: func(name string) (string, bool) {
		value, ok := secretVariables[name]
		return value, ok
	}})
	if err != nil {
		return nil, err
	}
	inventory := &Inventory{Outputs: s.storedOutputs()}
	for _, l := range s.records.filter(nil) {
		inventory.Resources = append(inventory.Resources, s.storedResource(l))
	}
	inventory.HostKeys, err = s.storedHostKeys()
	return inventory, s.finish(ctx, err)
}

func (s *session) storedResource(l *life) StoredResource {
	resource := StoredResource{
		Address: l.Address, Type: typeIn(l.Address), Provider: l.Provider, Status: string(l.Status),
		Attributes: orEmptyMap(s.codec.show(l.Attributes)),
	}
	if l.Status != statusCreating && l != s.records.current(l.Address) {
		resource.Status = "deposed"
	}
	var triggers []trigger
	for _, stored := range l.Triggers {
		triggers = append(triggers, s.storedTrigger(stored))
	}
	for _, name := range []string{"host", "port", triggersName} {
		if value, _ := triggerAttribute(triggers, name); !isEmpty(value) {
			resource.Attributes = resource.Attributes.with(name, value)
		}
	}
	for _, name := range l.taskNames() {
		record := l.tasks[name]
		var results []Field
		for _, field := range slices.Sorted(maps.Keys(record.Results)) {
			results = append(results, Field{string(field), s.codec.show(record.Results[field])})
		}
		resource.Tasks = append(resource.Tasks, StoredTask{
			Address: l.Address + ":" + name, Succeeded: record.Status == taskSucceeded, Finished: record.Finished,
			Results: Map(results...), DestroySteps: len(record.Destroy),
		})
	}
	return resource
}

func (s *session) storedHostKeys() ([]StoredHostKey, error) {
	var pins []StoredHostKey
	for _, key := range s.records.keys(hostKeyPrefix) {
		record, err := readRecord[hostKeyRecord](s.records.table, key)
		if err != nil {
			return nil, err
		}
		pin := StoredHostKey{Endpoint: record.Endpoint}
		if parsed, _, _, _, err := ssh.ParseAuthorizedKey([]byte(record.Key)); err == nil {
			pin.Fingerprint = ssh.FingerprintSHA256(parsed)
		}
		for _, id := range record.Machines {
			if machine := s.records.find(id); machine != nil {
				pin.Machines = append(pin.Machines, machine.Address)
			}
		}
		pins = append(pins, pin)
	}
	return pins, nil
}
