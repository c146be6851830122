// Package live foresees what tasks would do to their hosts, and finds the tasks that must run because a
// host differs. It changes nothing.
//
// It plays tasks through, in their order, on a [hostview.View] of each machine. A play of all tasks gives
// the state that the script asks for; a play of those that run gives the state that apply would leave.
// Where the two differ is drift. The second play also gives each step its answer.
//
// A play goes on past what cannot be foreseen, with the host as it is now, and marks what follows as in
// doubt. So a step that may change still has a likely diff.
package live

import (
	"cmp"
	"context"
	"sync"
	"time"

	"github.com/starprov/starprov/runtime/diag"
	"github.com/starprov/starprov/runtime/internal/address"
	"github.com/starprov/starprov/runtime/internal/connect"
	"github.com/starprov/starprov/runtime/internal/dag"
	"github.com/starprov/starprov/runtime/internal/steps"
	"github.com/starprov/starprov/runtime/internal/taskrun"
	"github.com/starprov/starprov/runtime/internal/vault"
	"github.com/starprov/starprov/runtime/plan"
	"github.com/starprov/starprov/runtime/program"
	"github.com/starprov/starprov/runtime/value"
)

// Likelihood says how sure a plan is that something happens.
type Likelihood uint8

// The likelihoods.
const (
	No Likelihood = iota
	Maybe
	Surely
)

// Task is a task as a plain plan has decided it.
type Task struct {
	Address, Resource address.Address
	Steps, Always     []*steps.Step
	Owed              []taskrun.Reaction
	Runs              Likelihood
	// MayDrift says that a host that differs is a reason for it to run.
	MayDrift bool
	// Edited holds the steps that are not as they last ran, and HadSecret those that held a secret then.
	Edited, HadSecret map[*steps.Step]bool
	// Results holds what state has of the results that the script reads.
	Results map[program.TaskField]value.Value
	// Doubt says why its machines may be others by the time that it runs.
	Doubt string
	// Machines is as in [taskrun.Task].
	Machines connect.Machines
	// Declares, if not nil, is told the key of each thing that a run of it is foreseen to declare.
	Declares func(key string)
}

// Work is all that an apply would do on hosts.
type Work struct {
	// Tasks has each task after those that it waits for.
	Tasks []*Task
	// Waits reports whether a task starts only after another has ended.
	Waits func(task, other *Task) bool
	// Others lists the steps that run outside tasks, such as destroy steps.
	Others []OtherWork
	// OldSecrets, if not nil, describes the steps that have run on a resource with a secret. A file that they
	// name may still hold it. With anywhere, one was an operation that is gone, so that any file may.
	OldSecrets func(resource address.Address) (described string, anywhere bool)
}

// OtherWork is work on a machine whose effect and time are not foreseen.
type OtherWork struct {
	Endpoint *connect.Endpoint
	// What names it, as the subject of a sentence.
	What string
}

// Finding is what was found of one task.
type Finding struct {
	// Drift says how the host differs, if it does.
	Drift []string
	// Undone lists the paths at which it would differ, once other tasks have run.
	Undone []string
	// IsPartial says that some step could not be compared with the host, for lack of a value.
	IsPartial bool
	// Err says why the task could not be looked at, or would fail.
	Err      error
	Warnings []*diag.Diagnostic

	// The rest is set for a task that runs, or may.
	Changes Likelihood
	Steps   map[*steps.Step]*plan.Forecast
	// Reactions holds the notified steps that run, or may.
	Reactions []Reaction
	// Basis holds the answers, and what the host has now at each path that changes.
	Basis []value.Value
}

// ForecastOf returns the forecast of a notified step with that key. One that runs twice gets that of the run that does most.
func (f *Finding) ForecastOf(st *steps.Step, key string) *plan.Forecast {
	var found *plan.Forecast
	for _, reaction := range f.Reactions {
		isIt := reaction.Step == st || key != "" && reaction.Key == key
		if isIt && (found == nil || found.Answer != plan.WillChange && reaction.Forecast.Answer != plan.Unchanged) {
			found = reaction.Forecast
		}
	}
	return cmp.Or(found, &plan.Forecast{Answer: plan.Unchanged, Cause: "nothing notifies it"})
}

// Reaction is a notified step with its forecast.
type Reaction struct {
	taskrun.Reaction
	Forecast *plan.Forecast
}

// Survey looks at hosts, and remembers what it has seen of them.
type Survey struct {
	// Pool must pin no host key in state.
	Pool           *connect.Pool
	Secrets        *vault.Vault
	ConnectTimeout time.Duration
	Parallelism    int

	mu     sync.Mutex
	logins map[loginKey]*login
	// failures holds the errors of operations that fail whatever the host is, which may have taken long to reach.
	failures sync.Map // the step's digest to error
}

// Look returns a finding for each task.
func (s *Survey) Look(ctx context.Context, work Work) map[*Task]*Finding {
	groups := s.groupsOf(work)
	dag.Each(ctx, len(groups), s.Parallelism, func(ctx context.Context, i int) { groups[i].look(ctx) })
	findings := map[*Task]*Finding{}
	for _, g := range groups {
		for task, finding := range g.findings {
			findings[task] = finding
		}
	}
	return findings
}
