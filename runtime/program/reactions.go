package program

import "slices"

// Reactions is what follows from a step's outcome.
type Reactions struct {
	// Notify lists the steps that run at the task's end if this one changed something. None is a destroy step.
	Notify []*Step
	// ChangedWhen, if not nil, says whether a command changed something. Its one input is a map of
	// "stdout", "stderr" and "exit_code", and its result is a boolean.
	ChangedWhen Func
}

// Notified returns the steps that s notifies.
func (s *Step) Notified() []*Step {
	if s.Reactions == nil {
		return nil
	}
	return s.Reactions.Notify
}

// AllSteps returns every step that the task may run: its own, those of Rescue and Always, and then,
// once each, those that any of them notifies. The caller must not change the list.
func (t *Task) AllSteps() []*Step {
	all := slices.Clip(t.Steps)
	if len(t.Rescue)+len(t.Always) > 0 {
		all = slices.Concat(t.Steps, t.Rescue, t.Always)
	}
	var seen map[*Step]bool
	for i := 0; i < len(all); i++ {
		for _, notified := range all[i].Notified() {
			if seen == nil {
				seen = map[*Step]bool{}
			}
			if !seen[notified] {
				seen[notified] = true
				all = append(all, notified)
			}
		}
	}
	return all
}
