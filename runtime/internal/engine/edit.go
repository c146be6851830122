package engine

import (
	"context"
	"slices"

	"github.com/starprov/starprov/runtime/diag"
	"github.com/starprov/starprov/runtime/internal/address"
	"github.com/starprov/starprov/runtime/internal/connect"
	"github.com/starprov/starprov/runtime/internal/plugins"
	"github.com/starprov/starprov/runtime/internal/problem"
	"github.com/starprov/starprov/runtime/internal/record"
	"github.com/starprov/starprov/runtime/internal/trigger"
	"github.com/starprov/starprov/runtime/inventory"
	"github.com/starprov/starprov/runtime/program"
	"github.com/starprov/starprov/runtime/provider"
	"github.com/starprov/starprov/runtime/state"
	"github.com/starprov/starprov/runtime/value"
)

// editState changes a state under its lock, all at once or not at all. Of options, it uses LockTimeout.
func editState(ctx context.Context, store state.Store, command string, options Options, edit func(*session) error) error {
	return withLock(ctx, store, command, options.LockTimeout, func(lock state.Lock) error {
		s, err := openSession(ctx, &program.Program{}, store, options)
		if err != nil {
			return err
		}
		err = edit(s)
		if err == nil {
			s.records.Sweep()
			s.records.BeginWriting(lock)
			err = s.records.EndWriting(ctx)
		}
		return s.finish(ctx, err)
	})
}

// MoveInState renames a resource, a task or a module in a state, and returns the new addresses.
func MoveInState(ctx context.Context, store state.Store, from, to string, options Options) (moved []string, err error) {
	source, target := address.Address(from), address.Address(to)
	err = editState(ctx, store, "state mv", options, func(s *session) error {
		if !s.records.Holds(source) {
			return address.NoMatch(from, from, s.records.Addresses())
		} else if !target.IsWellFormed() || to == from {
			return problem.New(diag.Pos{}, "%q is not an address to move to", to).WithHint("an address is type.name, type.name:task or module/type.name")
		}
		moves := address.NewMoves([]address.Move{{From: source, To: target}}, func(address.Address) bool { return false })
		renames := s.records.Renames(moves.Rename)
		if _, err := s.records.CheckRenames(renames, moves.Rename); err != nil {
			return err
		}
		for _, move := range renames {
			moved = append(moved, move.To.String())
		}
		return s.records.Rename(renames, moves.Rename)
	})
	return moved, err
}

// RemoveFromState forgets what patterns match.
func RemoveFromState(ctx context.Context, store state.Store, patterns []string, options Options) (removed []string, err error) {
	err = editState(ctx, store, "state rm", options, func(s *session) error {
		addresses := s.records.Addresses()
		for _, pattern := range patterns {
			if !address.AnyMatches(addresses, pattern) {
				return address.NoMatch(pattern, pattern, addresses)
			}
		}
		for _, l := range s.records.Filter(nil) {
			if l.Address.MatchesAny(patterns) {
				removed = append(removed, l.Address.String())
				s.records.Forget(l)
				continue
			}
			for _, name := range l.TaskNames() {
				if addr := l.Address.Task(name); addr.MatchesAny(patterns) {
					removed = append(removed, addr.String())
					s.records.ForgetTask(l, name)
				}
			}
		}
		for _, h := range s.records.Holdings() {
			if h.Task.MatchesAny(patterns) || slices.ContainsFunc(h.Endpoint.Machines, func(id string) bool { return s.records.Find(id) == nil }) {
				s.records.ForgetHolding(h)
			}
			if h.Task.MatchesAny(patterns) && !slices.ContainsFunc(removed, h.Task.Matches) {
				removed = append(removed, h.Task.String())
			}
		}
		for _, debtor := range s.records.Debtors() {
			if debtor.MatchesAny(patterns) {
				s.records.ForgetDebts(debtor)
			}
		}
		turns, err := s.records.Turns()
		for task := range turns {
			if task.MatchesAny(patterns) {
				s.records.CloseTurn(task)
			}
		}
		return err
	})
	return slices.Compact(removed), err
}

// ForgetHostKeys removes the keys that are pinned for a host.
func ForgetHostKeys(ctx context.Context, store state.Store, host string, options Options) (forgotten []string, err error) {
	err = editState(ctx, store, "state forget-key", options, func(s *session) error {
		forgotten, err = connect.ForgetPins(s.records, host)
		return err
	})
	return forgotten, err
}

// Adopt puts objects into a state. It refuses them all if state has one of their addresses.
func Adopt(ctx context.Context, store state.Store, adoptions []inventory.Adoption, options Options) error {
	return editState(ctx, store, "state import", options, func(s *session) error {
		for _, adoption := range adoptions {
			addr := address.Address(adoption.Address)
			if len(s.records.Lives(addr)) > 0 {
				return problem.New(diag.Pos{}, "state already has %s", adoption.Address).WithHint("rename it with `starprov state mv`, or forget it with `starprov state rm`")
			} else if addr.Type() != adoption.Type {
				return problem.New(diag.Pos{}, "%s is not the address of a %s", adoption.Address, adoption.Type)
			}
			adopt(s, adoption)
		}
		return nil
	})
}

func adopt(s *session, adoption inventory.Adoption) {
	l, object := s.records.Begin(address.Address(adoption.Address)), adoption.Object
	l.Needs = address.SortedSet(address.FromStrings(adoption.DependsOn))
	if adoption.Failed {
		l.Status = record.StatusFailed
	}
	l.PreventDestroy = adoption.PreventDestroy
	l.Adopted = true
	l.SetKeyed(address.Address(adoption.Keyed))
	if adoption.ProviderSource != "" {
		l.Provider = plugins.Key(adoption.ProviderSource, adoption.ProviderAlias)
	} else {
		var triggers []trigger.Trigger
		for key, v := range object.Attributes.Get(trigger.Name).Fields() {
			triggers = append(triggers, s.lives.Triggers.New(trigger.Name+"."+key, v))
		}
		l.Triggers = s.lives.Triggers.Records(triggers...)
		object = provider.Object{Attributes: value.Map(value.Field{Key: "id", Value: object.Attributes.Get("id")})}
		if input := adoption.Object.Attributes.Get(program.InputArgument); !input.IsNull() {
			object.Attributes = value.With(object.Attributes, program.InputArgument, input)
		}
	}
	s.lives.SaveObject(l, &object)
}
