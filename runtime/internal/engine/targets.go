package engine

import (
	"context"
	"errors"
	"slices"

	"github.com/starprov/starprov/runtime/internal/address"
	"github.com/starprov/starprov/runtime/internal/problem"
	"github.com/starprov/starprov/runtime/internal/record"
	"github.com/starprov/starprov/runtime/internal/removal"
)

// checkTargetsStandAlone refuses targets, or a limit, whose deletions would harm what they leave out. A resource
// that only reads a target is no obstacle: a full apply too would update it afterwards.
func checkTargetsStandAlone(ctx context.Context, r *round) error {
	s := r.session
	if len(s.options.Targets) == 0 && s.limit == nil {
		return nil
	}
	going, goingAt := map[*record.Life]*ending{}, map[address.Address]*ending{}
	for _, e := range r.endings {
		going[e.life] = e
		if isReal(e.life) && !e.isForgotten && (e.fate == removal.Deleted || e.fate == removal.DeletedFirst) && e.life == s.records.Current(e.Address) {
			goingAt[e.Address] = e
		}
	}
	var errs []error
	for _, e := range r.endings {
		errs = append(errs, checkOwnTasksChosen(r, e))
	}
	for _, l := range s.records.Filter(func(l *record.Life) bool { return going[l] == nil }) {
		n := r.declared(l.Address)
		for _, name := range l.TaskNames() {
			if task := r.find(l.Address.Task(name)); task != nil && task.state().isChosen() {
				continue
			}
			for _, machine := range s.records.MachinesOfTask(l.Tasks[name]) {
				if e := going[machine]; e != nil && !machine.Gone {
					errs = append(errs, harmsUntargeted(s, e, l.Address, "the destroy steps of "+l.Address.Task(name).String()+" run on it"))
				}
			}
		}
		if n == nil && s.limit == nil || n != nil && n.isChosen() || !isReal(l) {
			continue
		}
		for _, item := range directNeeds(s.records, l) {
			if e := goingAt[item]; e != nil && (n == nil || e.fate == removal.Deleted || s.unfilteredPlan(ctx).mayRemove(l.Address)) {
				errs = append(errs, harmsUntargeted(s, e, l.Address, l.Address.String()+" still needs it"))
			}
		}
	}
	return errors.Join(errs...)
}

// checkOwnTasksChosen refuses to delete a machine whose tasks would then not be run on its successor.
func checkOwnTasksChosen(r *round, e *ending) error {
	if e.successor == nil || e.fate == removal.DeletedLast {
		return nil
	}
	for _, name := range e.life.TaskNames() {
		addr := e.Address.Task(name)
		choice := choiceOfRecorded(r, e.life, name)
		if (choice == untargeted || choice == passedOver) && (!e.life.Gone || len(e.life.Tasks[name].Destroy) > 0) {
			return harmsUntargeted(r.session, e, addr, addr.String()+" would be lost with it")
		}
	}
	return nil
}

func harmsUntargeted(s *session, e *ending, harmed address.Address, how string) error {
	verb := "deleted"
	if e.successor != nil {
		verb = "replaced"
	}
	if s.limit != nil {
		return problem.New(e.Pos, "%s would be %s, and %s, which %s leaves out", e.Address, verb, how, s.options.limitFlags()).
			WithHint("choose " + harmed.String() + " too, or leave " + e.Address.String() + " out of --limit; to replace only that, use --target instead")
	}
	return problem.New(e.Pos, "%s would be %s, and %s, which --target leaves out", e.Address, verb, how).
		WithHint("add --target " + harmed.String())
}

// directNeeds returns the resources that l waited for, looking through shared lists.
func directNeeds(records *record.Records, l *record.Life) []address.Address {
	var needs []address.Address
	seen := map[address.Address]bool{}
	for queue := slices.Clone(l.Needs); len(queue) > 0; queue = queue[1:] {
		switch item := queue[0]; {
		case seen[item]:
		case record.IsWaitsKey(item):
			queue = append(queue, records.NeedsOf(item)...)
		default:
			needs = append(needs, item)
		}
		seen[queue[0]] = true
	}
	return needs
}
