package engine

import (
	"cmp"
	"context"
	"errors"
	"slices"

	"github.com/starprov/starprov/runtime/internal/connect"
	"github.com/starprov/starprov/runtime/internal/diff"
	"github.com/starprov/starprov/runtime/internal/evaluate"
	"github.com/starprov/starprov/runtime/internal/graph"
	"github.com/starprov/starprov/runtime/internal/problem"
	"github.com/starprov/starprov/runtime/internal/record"
	"github.com/starprov/starprov/runtime/internal/trigger"
	"github.com/starprov/starprov/runtime/internal/values"
	"github.com/starprov/starprov/runtime/plan"
	"github.com/starprov/starprov/runtime/program"
	"github.com/starprov/starprov/runtime/value"
)

// identityTriggers returns what says which machine an instance is: its host, its port unless that is
// as by default, and its identity if it has one.
func identityTriggers(ctx context.Context, s *session, from *evaluate.Evaluator, instance *program.Resource) ([]trigger.Trigger, error) {
	if instance.Connection == nil {
		return nil, problem.New(instance.Pos, "an instance needs a connection")
	}
	arguments, err := from.Value(ctx, program.MapOf(graph.IdentityArguments(instance.Connection)))
	if err != nil {
		return nil, err
	}
	var triggers []trigger.Trigger
	for i, field := range connect.KindOf(instance.Connection.Kind).IdentityOf(arguments) {
		if i == 0 || !field.Value.IsNull() {
			triggers = append(triggers, s.lives.Triggers.New(field.Key, field.Value))
		}
	}
	identity, err := from.Value(ctx, instance.Identity)
	switch {
	case err != nil || identity.IsNull():
		return triggers, err
	case identity.IsKnown() && (identity.Kind() != value.KindString || identity.AsString() == ""):
		return nil, problem.New(instance.Pos, "identity must be a string that is not empty").WithHint("give a name that no other machine has")
	}
	return append(triggers, s.lives.Triggers.New(record.IdentityPath, identity)), nil
}

// checkIdentities refuses one identity at two addresses. What was made at one would be removed at the other.
func checkIdentities(resources []*resourceNode) error {
	first := map[[2]string]*resourceNode{}
	var errs []error
	for _, n := range resources {
		if n.Spec.Identity == nil || n.planned == nil {
			continue
		}
		at := slices.IndexFunc(n.planned.triggers, func(t trigger.Trigger) bool { return t.Path == record.IdentityPath })
		if at < 0 || !trigger.AllKnown(n.planned.triggers[:at+1]) {
			continue
		}
		key := [2]string{n.Spec.Connection.Kind, n.planned.triggers[at].Digest}
		other := cmp.Or(first[key], n)
		first[key] = other
		if !slices.Equal(addressDigests(n), addressDigests(other)) {
			errs = append(errs, problem.New(n.Pos, "%s and %s have the same identity, and different addresses", other.Address, n.Address).
				WithNote(other.Pos, other.Address.String()+" is declared here").WithHint("give each machine an identity of its own, and one address"))
		}
	}
	return errors.Join(errs...)
}

func addressDigests(n *resourceNode) (digests []string) {
	for _, t := range n.planned.triggers {
		if isAddress(t.Path) {
			digests = append(digests, t.Digest)
		}
	}
	return digests
}

// isAddress reports whether an instance's trigger is its host or its port.
func isAddress(path string) bool {
	return path != record.IdentityPath && !diff.IsWithin(path, trigger.Name)
}

// setAddressApart takes out of an instance's trigger changes those that leave it the same machine, and
// reports whether one of the others is certain.
func (r resourceDecider) setAddressApart(stored []record.Trigger, triggers []trigger.Trigger, certain bool) bool {
	d, codec := r.decision, r.walk.session.lives.Triggers
	d.addresses = d.life.Addresses
	_, has := trigger.Attribute(triggers, record.IdentityPath)
	had := d.life.Identity() != ""
	if !has && !had {
		return certain
	}
	isFree := func(path string) bool { return has && isAddress(path) || has != had && path == record.IdentityPath }
	d.addressChanges = slices.DeleteFunc(slices.Clone(d.triggerChanges), func(c plan.AttributeChange) bool { return !isFree(c.Path) })
	d.triggerChanges, certain = codec.Changes(
		slices.DeleteFunc(slices.Clone(stored), func(t record.Trigger) bool { return isFree(t.Path) }),
		slices.DeleteFunc(slices.Clone(triggers), func(t trigger.Trigger) bool { return isFree(t.Path) }))
	return certain
}

// readdress decides for an instance that stays the same machine with another host, port or identity.
func (r resourceDecider) readdress(ctx context.Context, triggers []trigger.Trigger) {
	d, codec := r.decision, r.walk.session.lives.Triggers
	d.action, d.reason = plan.Update, "its identity is recorded; nothing runs for that"
	d.restated = codec.Records(triggers...)
	for _, change := range d.addressChanges {
		switch {
		case change.Path == record.IdentityPath && change.After.IsNull():
			d.reason = "its host and port say which machine it is again"
		case change.Path == record.IdentityPath:
			if sources := r.walk.values.AddressSources(ctx, r.node.Spec); len(sources) > 0 {
				d.addresses = slices.Concat(d.addresses, codec.Records(codec.New(evaluate.SourcesPath, values.Strings(sources))))
			}
		case change.After.IsKnown():
			d.reason = "it is the same machine at another address"
		default:
			d.reason = "its address is not known until apply, and it stays the same machine"
		}
		former := codec.Records(codec.New(change.Path, change.Before))[0]
		isListed := slices.ContainsFunc(d.addresses, func(t record.Trigger) bool { return t.Path == former.Path && t.Digest == former.Digest })
		if isAddress(change.Path) && !isListed {
			d.addresses = append(slices.Clip(d.addresses), former)
		}
	}
}

// presentAddress returns the triggers that say where an instance with an identity is now, or nil.
func (r *round) presentAddress(ctx context.Context, l *record.Life) []trigger.Trigger {
	s, n := r.session, r.declared(l.Address)
	stored := s.lives.Triggers.FromRecords(l.Triggers)
	if n != nil && n.Spec.Identity != nil && l == s.records.Current(l.Address) {
		declared := r.declaredAddress(ctx, n)
		isSame := func(t trigger.Trigger) bool {
			return t.Path == record.IdentityPath && (l.Identity() == "" || t.Digest == l.Identity())
		}
		if trigger.AllKnown(declared) && slices.ContainsFunc(declared, isSame) {
			return declared
		}
	}
	if l.Identity() == "" && len(l.Addresses) == 0 {
		return nil
	}
	return stored
}

// declaredAddress returns an instance's triggers as the round has planned them, or else as the script has them
// from state. That is read once, since acting changes it.
func (r *round) declaredAddress(ctx context.Context, n *resourceNode) []trigger.Trigger {
	if n.planned != nil && n.planned.triggers != nil {
		return n.planned.triggers
	}
	n.observeOnce.Do(func() {
		n.observed, _ = identityTriggers(ctx, r.session, r.stateReader.values, n.Spec) // state's address then stands
	})
	return n.observed
}

// followTunnels is follow for the recorded tunnels that v uses.
func (r *round) followTunnels(ctx context.Context, v value.Value) {
	for _, t := range r.session.tunnels.In(v) {
		if t.FromState {
			r.follow(ctx, t.Through)
		}
	}
}

// follow points a recorded endpoint, and its bastions, at where their machines are now. An address that
// an instance has left may be another machine's.
func (r *round) follow(ctx context.Context, e *connect.Endpoint) {
	s := r.session
	for hop := e; hop != nil; hop = hop.Jump {
		if len(hop.Machines) != 1 || hop.FromProvider() {
			continue
		}
		l := s.records.Find(hop.Machines[0])
		if l == nil || l.Provider != "" {
			continue
		}
		now := r.presentAddress(ctx, l)
		if now == nil {
			continue
		}
		stored := s.lives.Triggers.FromRecords(l.Triggers)
		earlier := s.lives.Triggers.FromRecords(l.Addresses)
		for _, field := range connect.KindOf(hop.Kind).IdentityOf(hop.Arguments) {
			last, _ := trigger.Attribute(stored, field.Key)
			wasOwn := func(t trigger.Trigger) bool { return t.Path == field.Key && t.Value.Equal(field.Value) }
			if last.Equal(field.Value) || slices.ContainsFunc(earlier, wasOwn) {
				present, _ := trigger.Attribute(now, field.Key)
				hop.Arguments = value.With(hop.Arguments, field.Key, present)
			}
		}
		hop.HasIdentity = evaluate.IsAt(hop, now)
	}
}

// followMachines sends an ending's destroy steps to where their machines are now, and notes those whose
// system is gone.
func (e *ending) followMachines(ctx context.Context, r *round) {
	mayBeSkipped := false
	for _, task := range e.tasks {
		for _, st := range task.Steps {
			r.follow(ctx, st.Endpoint)
			r.followTunnels(ctx, st.Arguments)
			if st.Endpoint == nil || len(st.Endpoint.Machines) != 1 {
				continue
			}
			switch r.systemOf(st.Endpoint.Machines[0]) {
			case systemGone:
				e.skip(st)
			case systemInDoubt:
				mayBeSkipped = true
			}
		}
	}
	change := e.change
	if e.successor != nil {
		change = e.successor.change
	}
	if len(e.skips) > 0 {
		change.Reason += "; the destroy steps of the system that is gone are skipped"
	} else if mayBeSkipped {
		change.Reason += "; destroy steps are skipped if the machine has a new host key"
	}
}

// system says whether the system that a life of an instance stood for is still at its address.
type system uint8

const (
	systemThere system = iota
	// systemInDoubt is gone if the machine shows another host key.
	systemInDoubt
	systemGone
)

// systemOf says what a round's replacement of an instance means for its system. --replace is also how a
// script without identity runs destroy steps and tasks anew, so there it takes a changed key to skip them.
func (r *round) systemOf(life string) system {
	s := r.session
	l := s.records.Find(life)
	if l == nil {
		return systemThere
	}
	n := r.declared(l.Address)
	if n == nil || !graph.IsInstance(n.Spec) || !n.isSurelyNew() || n.planned.life != l {
		return systemThere
	}
	isForced := n.Address.MatchesAny(s.options.Replace)
	hasMoved := slices.ContainsFunc(n.planned.addressChanges, func(c plan.AttributeChange) bool { return isAddress(c.Path) })
	switch {
	case slices.Contains(n.planned.forcedBy, record.IdentityPath) && !hasMoved:
		return systemGone // another machine has its address
	case !isForced:
		return systemThere
	case n.Spec.Identity != nil && !connect.HasPin(s.records.Table, life):
		return systemGone
	}
	return systemInDoubt
}

// showsReinstall reports whether a destroy step failed on the new host key of an instance that --replace names.
func (r *round) showsReinstall(err error) bool {
	changed, ok := errors.AsType[*connect.KeyChangedError](err)
	return ok && r.systemOf(changed.Life) == systemInDoubt
}
