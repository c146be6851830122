package runtime

import (
	"context"
	"maps"
	"net"
	"slices"
	"strings"

	"github.com/starprov/starprov/runtime/state"
)

// editState changes a state under its lock, all at once or not at all. Of options, it uses LockTimeout.
func editState(ctx context.Context, store state.Store, command string, options Options, edit func(*session) error) error {
	return withLock(ctx, store, command, options.LockTimeout, func(lock state.Lock) error {
		s, err := openSession(ctx, &Program{}, store, options)
		if err != nil {
			return err
		}
		if err = edit(s); err == nil {
			s.records.sweep()
			s.records.beginWriting(lock)
			err = s.records.endWriting(ctx)
		}
		return s.finish(ctx, err)
	})
}

func (r *records) addresses() []string {
	var addresses []string
	for _, l := range r.filter(nil) {
		addresses = append(addresses, l.Address)
		for _, name := range l.taskNames() {
			addresses = append(addresses, l.Address+":"+name)
		}
	}
	return addresses
}

// MoveInState renames a resource, a task or a module in a state, and returns the new addresses.
func MoveInState(ctx context.Context, store state.Store, from, to string, options Options) (moved []string, err error) {
	err = editState(ctx, store, "state mv", options, func(s *session) error {
		if !s.records.holds(from) {
			return noMatch(from, from, s.records.addresses())
		} else if strings.ContainsAny(to, "*?[") || slices.Contains(strings.Split(to, "/"), "") || strings.HasSuffix(to, ".") || to == from {
			return diagnose(Pos{}, "%q is not an address to move to", to).hint("an address is type.name, type.name:task or module/type.name")
		}
		renamed, err := s.records.move(from, to, func(string) bool { return false })
		moved = slices.Sorted(maps.Keys(renamed))
		return err
	})
	return moved, err
}

// RemoveFromState forgets the resources and tasks that patterns match, and returns their addresses.
// Nothing is deleted, and no destroy step runs.
func RemoveFromState(ctx context.Context, store state.Store, patterns []string, options Options) (removed []string, err error) {
	err = editState(ctx, store, "state rm", options, func(s *session) error {
		addresses := s.records.addresses()
		for _, pattern := range patterns {
			if !slices.ContainsFunc(addresses, func(address string) bool { return MatchAddress(pattern, address) }) {
				return noMatch(pattern, pattern, addresses)
			}
		}
		for _, l := range s.records.filter(nil) {
			if matchAny(patterns, l.Address) {
				removed = append(removed, l.Address)
				s.records.forget(l)
				continue
			}
			for _, name := range l.taskNames() {
				if address := l.Address + ":" + name; matchAny(patterns, address) {
					removed = append(removed, address)
					s.records.forgetTask(l, name)
				}
			}
		}
		return nil
	})
	return slices.Compact(removed), err
}

// ForgetHostKeys removes the keys that are pinned for a host, a host:port or a resource's address, so
// that the next connection accepts a new one. It returns their endpoints.
func ForgetHostKeys(ctx context.Context, store state.Store, host string, options Options) (forgotten []string, err error) {
	err = editState(ctx, store, "state forget-key", options, func(s *session) error {
		pins, err := s.storedHostKeys()
		if err != nil {
			return err
		}
		var endpoints []string
		for i, key := range s.records.keys(hostKeyPrefix) {
			endpoint := pins[i].Endpoint
			last, _, _ := strings.Cut(endpoint, " via ")
			name, _, _ := net.SplitHostPort(last)
			if endpoints = append(endpoints, endpoint); strings.EqualFold(host, last) || strings.EqualFold(host, name) || slices.Contains(pins[i].Machines, host) {
				forgotten = append(forgotten, endpoint)
				s.records.put(key, nil)
			}
		}
		if len(forgotten) == 0 {
			return diagnose(Pos{}, "state has no key pinned for %s", host).hint(DidYouMean(host, endpoints))
		}
		return nil
	})
	return sortedSet(forgotten), err
}

// Adoption is an existing object to put into state.
type Adoption struct {
	Address, Type string
	// ProviderSource is empty for a null resource, whose attributes are its id and its triggers.
	ProviderSource, ProviderAlias string
	Object                        Object
	// Failed marks an object that is to be replaced.
	Failed bool
	// DependsOn holds the addresses of what must be deleted after it.
	DependsOn []string
}

// Adopt puts objects into a state. It refuses them all if state has one of their addresses.
func Adopt(ctx context.Context, store state.Store, adoptions []Adoption, options Options) error {
	return editState(ctx, store, "state import", options, func(s *session) error {
		for _, adoption := range adoptions {
			if len(s.records.lives(adoption.Address)) > 0 {
				return diagnose(Pos{}, "state already has %s", adoption.Address).hint("rename it with `starprov state mv`, or forget it with `starprov state rm`")
			} else if typeIn(adoption.Address) != adoption.Type {
				return diagnose(Pos{}, "%s is not the address of a %s", adoption.Address, adoption.Type)
			}
			s.adopt(adoption)
		}
		return nil
	})
}

func (s *session) adopt(adoption Adoption) {
	l, object := s.records.begin(adoption.Address), adoption.Object
	if l.Needs = sortedSet(slices.Clone(adoption.DependsOn)); adoption.Failed {
		l.Status = statusFailed
	}
	if adoption.ProviderSource != "" {
		l.Provider = providerKey(adoption.ProviderSource, adoption.ProviderAlias)
	} else {
		var triggers []trigger
		for key, value := range object.Attributes.Get(triggersName).Fields() {
			triggers = append(triggers, s.newTrigger(triggersName+"."+key, value))
		}
		l.Triggers, object = s.triggerRecords(triggers), Object{Attributes: Map(Field{"id", object.Attributes.Get("id")})}
	}
	s.saveObject(l, &object)
}
