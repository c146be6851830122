package engine

import (
	"slices"

	"github.com/starprov/starprov/runtime/internal/lives"
	"github.com/starprov/starprov/runtime/internal/record"
	"github.com/starprov/starprov/runtime/internal/removal"
	"github.com/starprov/starprov/runtime/internal/steps"
	"github.com/starprov/starprov/runtime/plan"
	"github.com/starprov/starprov/runtime/program"
)

// firstRuns returns the tasks that are to run, or may, and that have never succeeded on their resource.
// Any of them may be what a dropped resource has been renamed to.
func firstRuns(r *round) []*taskNode {
	var found []*taskNode
	for _, n := range r.resources {
		l := r.session.records.Current(n.Address)
		for _, task := range n.tasks {
			if task.mayRun() && !l.Task(task.Spec.Name).EverSucceeded() {
				found = append(found, task)
			}
		}
	}
	return found
}

func placeOf(st *steps.Step) removal.Place {
	if st.Endpoint == nil {
		return removal.Here
	}
	if place, known := st.Endpoint.Place(); known {
		return removal.Place(place)
	}
	return removal.Unknown
}

// placesOf returns where steps run, less the machines that a provider is still to make.
func placesOf(list []*steps.Step) []removal.Place {
	var places []removal.Place
	for _, st := range list {
		place := placeOf(st)
		isNewMachine := place == removal.Unknown && isOnNewMachine(st)
		if !isNewMachine && !slices.Contains(places, place) {
			places = append(places, place)
		}
	}
	return places
}

// isOnNewMachine reports whether a step's address is unknown for want of the machine itself.
func isOnNewMachine(st *steps.Step) bool {
	kind := st.Endpoint.Name.Type()
	return slices.Contains(st.Endpoint.Machines, "") && kind != program.TypeInstance && kind != program.TypeNull
}

// destroyPlaces returns where those destroy steps run that are not skipped.
func destroyPlaces(s *session, tasks ...lives.DestroyTask) []removal.Place {
	var running []*steps.Step
	for _, task := range tasks {
		for _, st := range task.Steps {
			if !s.machineIsGone(st.Endpoint) {
				running = append(running, st)
			}
		}
	}
	return placesOf(running)
}

func overlap(a, b []removal.Place) bool {
	return slices.ContainsFunc(a, func(place removal.Place) bool { return slices.ContainsFunc(b, place.Overlaps) })
}

// undoneBy returns the first task of a create-first successor whose work the old life's destroy steps
// would undo, or nil. With create_before_destroy, that takes a destroy step that both lives have:
// `rm -r /opt/app` undoes both, and `rm -r /opt/app-1` only the old one. A null resource that is created
// first only because its reader is was not written for two lives, so any step on the same machine counts.
func undoneBy(r *round, l *record.Life, undoing lives.DestroyTask) *taskNode {
	n := r.declared(l.Address)
	places := destroyPlaces(r.session, undoing)
	for _, task := range n.tasks {
		if !task.will(plan.Run, plan.MayRun, plan.Deferred) {
			continue
		}
		isAlike := !isReal(l) && !n.Spec.Lifecycle.CreateBeforeDestroy || sharesStep(r.session, undoing.Steps, task.planned.destroySteps)
		if isAlike && overlap(places, placesOf(task.planned.steps)) {
			return task
		}
	}
	return nil
}

// successorsOf returns the tasks that must not run while the destroy steps of l, which does not end in
// this round, are still to come. candidates is what firstRuns gave.
func successorsOf(r *round, l *record.Life, candidates []*taskNode) []*taskNode {
	s := r.session
	if !l.HasDestroySteps() || r.lateModuleAround(l.Address) != nil || r.removed.Covering(l.Address) != nil {
		return nil
	}
	tasks, _ := s.lives.DestroyTasks(l, s.script()) // steps that cannot be read never run
	var found []*taskNode
	if r.declared(l.Address) != nil {
		for _, undoing := range tasks {
			if task := undoneBy(r, l, undoing); task != nil {
				found = append(found, task)
			}
		}
		return found
	}
	// No flag has asked for an unapproved deletion to wait, and deferred work must still be able to create.
	isUnapproved, places := s.ledger.IsWithheld(lifeKey(l)), destroyPlaces(s, tasks...)
	for _, task := range candidates {
		if task.mayRun() && overlap(places, placesOf(task.planned.steps)) && (!isUnapproved || task.resembles(s, l, tasks)) {
			found = append(found, task)
		}
	}
	return found
}

// resembles reports whether a task has a step, or a destroy step, that one of l's tasks had.
func (n *taskNode) resembles(s *session, l *record.Life, undoing []lives.DestroyTask) bool {
	for _, task := range undoing {
		wasRun := func(st *steps.Step) bool {
			return slices.ContainsFunc(l.Tasks[task.Name].Steps, func(old record.Step) bool { return old.Digest == st.Digest })
		}
		if sharesStep(s, task.Steps, n.planned.destroySteps) || slices.ContainsFunc(n.planned.steps, wasRun) {
			return true
		}
	}
	return false
}

// sharesStep reports whether one of the recorded steps does the same, on the same machine, as a declared one.
func sharesStep(s *session, recorded, declared []*steps.Step) bool {
	return slices.ContainsFunc(recorded, func(old *steps.Step) bool {
		old.Fingerprint(s.secrets)
		return slices.ContainsFunc(declared, func(now *steps.Step) bool { return now.Digest == old.Digest && placeOf(now) == placeOf(old) })
	})
}
