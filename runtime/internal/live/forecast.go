package live

import (
	"context"
	"fmt"
	"path"
	"slices"
	"strings"

	"github.com/starprov/starprov/runtime/internal/address"
	"github.com/starprov/starprov/runtime/internal/hostview"
	"github.com/starprov/starprov/runtime/internal/steps"
	"github.com/starprov/starprov/runtime/plan"
	"github.com/starprov/starprov/runtime/value"
)

// forecast gives the steps of the tasks that run their answers.
func (g *group) forecast(ctx context.Context, found drift) {
	actual := script{
		plays:  func(task *Task) bool { return task.Runs != No || found.calls(task) },
		isSure: func(task *Task) bool { return task.Runs == Surely || found.calls(task) },
		races:  map[*Task]string{},
	}
	p := g.play(ctx, actual)
	for ctx.Err() == nil && g.findRaces(p, actual.races) {
		p = g.play(ctx, actual)
	}
	g.findOldSecrets(p)
	for task, run := range p.runs {
		finding := g.findings[task]
		finding.Steps = map[*steps.Step]*plan.Forecast{}
		describe := func(o *outcome) *plan.Forecast {
			finding.Changes = max(finding.Changes, o.likelihood())
			if finding.Err == nil {
				finding.Err = o.err
			}
			finding.Basis = append(finding.Basis, g.basisOf(o))
			return g.describe(task, o)
		}
		for i, st := range task.Steps {
			finding.Steps[st] = describe(run.own[i])
			finding.Steps[st].Drift = len(found.now[st]) > 0
		}
		for i, st := range task.Always {
			finding.Steps[st] = describe(run.always[i])
		}
		for _, reaction := range run.reactions {
			finding.Reactions = append(finding.Reactions, Reaction{reaction.Reaction, describe(reaction.outcome)})
		}
	}
}

// findOldSecrets adds to the secret paths those with a name that a step with a secret has had.
func (g *group) findOldSecrets(p *play) {
	if g.work.OldSecrets == nil || len(p.runs) == 0 {
		return
	}
	var texts strings.Builder
	isAnywhere := false
	isListed := map[address.Address]bool{}
	for _, task := range g.tasks {
		if !isListed[task.Resource] {
			isListed[task.Resource] = true
			described, anywhere := g.work.OldSecrets(task.Resource)
			texts.WriteString(strings.ToUpper(described))
			isAnywhere = isAnywhere || anywhere
		}
	}
	for _, run := range p.runs {
		for changed := range run.changed {
			if isAnywhere || strings.Contains(texts.String(), strings.ToUpper(path.Base(changed.key))) {
				g.secretPaths[changed] = true
			}
		}
	}
}

// findRaces adds to races the tasks that look at what another may change at the same time, each with
// that cause. It reports whether it added any.
func (g *group) findRaces(p *play, races map[*Task]string) bool {
	before := len(races)
	for _, task := range g.tasks {
		run := p.runs[task]
		if run == nil || races[task] != "" {
			continue
		}
		i := slices.IndexFunc(g.tasks, func(other *Task) bool {
			return other.Resource != task.Resource && p.runs[other] != nil && p.runs[other].disturbs(run) &&
				!g.work.Waits(task, other) && !g.work.Waits(other, task)
		})
		if i >= 0 {
			races[task] = g.tasks[i].Address.String() + " may change the host at the same time"
		}
	}
	return len(races) > before
}

// disturbs reports whether r changes anything that other depends on.
func (r *taskRun) disturbs(other *taskRun) bool {
	for machine := range r.clouded {
		if other.lookedAt[machine] {
			return true
		}
	}
	for changed := range r.changed {
		if other.asked[changed.machine] || other.seen[changed] || other.seen[pathKey{changed.machine, hostview.ListingOf(changed.key)}] {
			return true
		}
	}
	return false
}

func (g *group) describe(task *Task, o *outcome) *plan.Forecast {
	masker := &g.survey.Secrets.Masker
	forecast := &plan.Forecast{
		Answer: map[Likelihood]plan.Answer{No: plan.Unchanged, Maybe: plan.MayChange, Surely: plan.WillChange}[o.likelihood()],
		Cause:  o.doubt,
	}
	changes, commands := o.changes, o.commands
	moduleDiffs := o.moduleDiffs
	switch {
	case o.likelihood() == No:
		forecast.Cause = o.skipped
	case o.sure != nil && o.doubt != "" && !o.isCutShort:
		changes, commands = changes[:o.sure.changes], commands[:o.sure.commands]
		moduleDiffs = moduleDiffs[:o.sure.moduleDiffs]
		forecast.Cause = "it may do more: " + o.doubt
	}
	forecast.Cause = masker.Text(strings.ReplaceAll(forecast.Cause, " of "+task.Address.String()+" (", " ("))
	forecast.Differences = g.differences(changes)
	for _, diff := range moduleDiffs {
		forecast.Differences = append(forecast.Differences, g.moduleDifference(diff))
	}
	forecast.Commands = commands
	return forecast
}

// basisOf returns what a step's forecast rests on. It is secret if that is a file which may hold a secret.
func (g *group) basisOf(o *outcome) value.Value {
	var text strings.Builder
	fmt.Fprintf(&text, "%d %q", o.likelihood(), o.commands)
	isSecret := false
	for _, c := range o.changes {
		fmt.Fprintf(&text, " %q %s %s", c.Key, c.Before.Summary(), c.After.Summary())
		isSecret = isSecret || g.secretPaths[c.pathKey] || isClosed(c.Before)
	}
	for _, diff := range o.moduleDiffs { // not its new text, which may hold a time or a salt
		fmt.Fprintf(&text, " %q %q", diff.name, diff.before)
		isSecret = isSecret || diff.isPrivate || g.secretPaths[diff.pathKey]
	}
	if isSecret {
		return value.String(text.String()).Secret()
	}
	return value.String(text.String())
}
