package live

import (
	"context"
	"slices"

	"github.com/starprov/starprov/runtime/internal/steps"
)

// drift holds how the host differs, for each step that it calls for.
type drift struct {
	// now is how it differs already, and later how it would once other tasks have run.
	now, later causes
}

type causes map[*steps.Step][]string

func (c causes) add(st *steps.Step, cause string) {
	if !slices.Contains(c[st], cause) {
		c[st] = append(c[st], cause)
	}
}

func (d drift) calls(task *Task) bool {
	return slices.ContainsFunc(task.Steps, func(st *steps.Step) bool { return len(d.now[st])+len(d.later[st]) > 0 })
}

// findDrift plays all tasks through, as if each ran. What that would change is drift, unless a later step
// changes it back, or the tasks that run anyway see to it.
func (g *group) findDrift(ctx context.Context) drift {
	all := script{plays: func(task *Task) bool { return task.MayDrift || task.Runs == Surely }, isIdeal: true}
	ideal := g.play(ctx, all)
	g.noteIdeal(ideal)
	// A step that is no cause of drift must not make one of another step, by its effect or by the lack of that.
	strict := ideal
	if ideal.hasExemptChanges {
		all.onlyCauses = true
		strict = g.play(ctx, all)
		all.onlyCauses = false
	}

	found := drift{causes{}, causes{}}
	// An operation may run a command only because of a change that has no net effect.
	calm := ideal
	all.frozen = ideal.settled()
	if len(all.frozen) > 0 {
		calm = g.play(ctx, all)
	}
	for task, run := range calm.runs {
		for i, st := range task.Steps {
			if cause := run.own[i].drift; cause != "" && task.MayDrift && !task.Edited[st] {
				found.now.add(st, cause)
			}
		}
	}

	// With no task run, this finds where the host differs now. But a task that runs may undo the work of one that does not.
	blame(found.now, ideal, strict, newPlay(g, script{}))
	for wasRunning := 0; ctx.Err() == nil; {
		runs := func(task *Task) bool { return task.Runs == Surely || found.calls(task) }
		running := len(slices.DeleteFunc(slices.Clone(g.tasks), func(task *Task) bool { return !runs(task) }))
		if running == wasRunning || running == len(ideal.runs) {
			break
		}
		wasRunning = running
		blame(found.later, ideal, strict, g.play(ctx, script{plays: runs, isIdeal: true}))
	}
	for _, task := range g.tasks {
		for _, st := range task.Steps {
			g.findings[task].Drift = append(g.findings[task].Drift, found.now[st]...)
			g.findings[task].Undone = append(g.findings[task].Undone, found.later[st]...)
		}
	}
	return found
}

// blame adds to found the steps that change a path which ends up otherwise in left than in both other plays.
func blame(found causes, ideal, strict, left *play) {
	differs, alsoDiffers := ideal.differences(left), strict.differences(left)
	isEdited := map[pathKey]bool{}
	for task, run := range ideal.runs {
		for i, st := range task.Steps {
			for _, c := range run.own[i].changes {
				isEdited[c.pathKey] = isEdited[c.pathKey] || task.Edited[st]
			}
		}
	}
	for task, run := range ideal.runs {
		for i, st := range task.Steps {
			for _, c := range run.own[i].changes {
				// What an edit of the script is to change is no drift.
				isEdit := isEdited[c.pathKey] && len(left.runs) == 0
				if task.MayDrift && left.runs[task] == nil && c.isCause && differs[c.pathKey] && alsoDiffers[c.pathKey] && !isEdit {
					found.add(st, c.Name)
				}
			}
		}
	}
}

// noteIdeal takes from the play of all tasks what could not be compared with a host.
func (g *group) noteIdeal(ideal *play) {
	for task, run := range ideal.runs {
		finding := g.findings[task]
		finding.Warnings = run.warnings
		for _, o := range run.own {
			finding.IsPartial = finding.IsPartial || o.isPartial
			if task.Runs == No && o.isUnreachable && finding.Err == nil {
				finding.Err = o.err
			}
		}
	}
}

// differences returns the paths that end up otherwise in p than in other.
func (p *play) differences(other *play) map[pathKey]bool {
	all := map[pathKey]bool{}
	for name, m := range p.machines {
		for key := range m.view.Differences(&other.machine(name).view) {
			all[pathKey{name, key}] = true
		}
	}
	return all
}

// settled returns, by machine, the paths that the play changes to no net effect.
func (p *play) settled() map[string]map[string]bool {
	all := map[string]map[string]bool{}
	for name, m := range p.machines {
		if keys := m.view.Settled(); len(keys) > 0 {
			all[name] = keys
		}
	}
	return all
}
