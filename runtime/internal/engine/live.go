package engine

import (
	"cmp"
	"context"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/starprov/starprov/runtime/diag"
	"github.com/starprov/starprov/runtime/internal/address"
	"github.com/starprov/starprov/runtime/internal/connect"
	"github.com/starprov/starprov/runtime/internal/dag"
	"github.com/starprov/starprov/runtime/internal/live"
	"github.com/starprov/starprov/runtime/internal/record"
	"github.com/starprov/starprov/runtime/internal/steps"
	"github.com/starprov/starprov/runtime/internal/taskrun"
	"github.com/starprov/starprov/runtime/internal/values"
	"github.com/starprov/starprov/runtime/plan"
	"github.com/starprov/starprov/runtime/program"
	"github.com/starprov/starprov/runtime/value"
)

// DefaultConnectTimeout is how long a live plan waits for a host, unless Options says.
const DefaultConnectTimeout = 10 * time.Second

// hostFindings is what a live plan has learnt that bears on its decisions.
type hostFindings struct {
	// drift holds the finding for each task that runs because its host differs, or would.
	drift map[address.Address]*live.Finding
	// changes says whether a watched task changes something, where that is sure.
	changes map[address.Address]likelihood
	// reported holds the errors and warnings that have been given, by their text.
	reported map[string]bool
	// declared holds, by task, the keys of the things that its run is foreseen to declare.
	declared map[address.Address]map[string]bool
}

// planLive is planRound, repeated for as long as a look at the hosts changes what is decided.
func (s *session) planLive(ctx context.Context) (*round, error) {
	if s.hosts.drift == nil {
		s.hosts = hostFindings{drift: map[address.Address]*live.Finding{}, reported: map[string]bool{}, declared: map[address.Address]map[string]bool{}}
	}
	s.hosts.changes = map[address.Address]likelihood{}
	survey := s.newSurvey()
	defer survey.Pool.Close()
	for {
		r, err := s.planRound(ctx)
		if err != nil {
			return r, err
		}
		work, nodes := liveWork(ctx, r)
		if s.hasActed && !slices.ContainsFunc(work.Tasks, func(t *live.Task) bool { return t.MayDrift }) {
			return r, nil
		}
		findings := survey.Look(ctx, work)
		if ctx.Err() != nil {
			return r, ctx.Err()
		}
		for i, n := range nodes {
			n.planned.finding = findings[work.Tasks[i]]
		}
		if !s.hosts.takeUp(nodes) && !r.sparesMore() {
			return r, nil
		}
	}
}

func (s *session) newSurvey() *live.Survey {
	return &live.Survey{
		// Its keys are pinned in a copy, since a plan leaves state as it is.
		Pool:           connect.NewPool(s.program.Dir, s.records.Copy(), s.options.Communicators),
		Secrets:        s.secrets,
		ConnectTimeout: cmp.Or(s.options.ConnectTimeout, DefaultConnectTimeout),
		Parallelism:    s.options.Parallelism,
	}
}

// takeUp keeps what the tasks' findings say, and reports whether the round must be decided again for that.
func (h *hostFindings) takeUp(nodes []*taskNode) (again bool) {
	for _, n := range nodes {
		if found := n.planned.finding; len(found.Drift)+len(found.Undone) > 0 && h.drift[n.Address] == nil {
			h.drift[n.Address] = found
			again = true
		}
	}
	if again {
		clear(h.changes)
		return true
	}
	for _, n := range nodes {
		_, isKnown := h.changes[n.Address]
		likely := likelihood(n.planned.finding.Changes)
		isSure := likely == changesNothing && n.pruning == nil || likely == surelyChanges && n.will(plan.Run)
		if len(n.Watchers) > 0 && n.mayRun() && isSure && !isKnown {
			h.changes[n.Address] = likely
			again = true
		}
	}
	return again
}

// whyDrift says how the host differs from what a task declares, or returns "".
func (h *hostFindings) whyDrift(task address.Address) string {
	switch found := h.drift[task]; {
	case found == nil:
		return ""
	case len(found.Drift) == 0:
		return "another task that runs undoes its work on " + values.ListPaths(slices.Compact(slices.Clone(found.Undone)))
	default:
		return "the host differs (" + values.ListPaths(slices.Compact(slices.Clone(found.Drift))) + ")"
	}
}

// liveWork describes a round's tasks, and returns the node of each.
func liveWork(ctx context.Context, r *round) (live.Work, []*taskNode) {
	var work live.Work
	var nodes []*taskNode
	vertices := map[*live.Task]dag.Vertex{}
	// made holds, for each vertex, an object upstream that a provider is to make.
	made := make([]*resourceNode, r.graph.Len())
	for _, v := range r.graph.Order(nil) {
		for _, edge := range r.graph.Waits(v) {
			if !edge.OrderOnly {
				made[v] = cmp.Or(made[v], made[edge.From])
			}
		}
		switch n := r.nodeAt(v).(type) {
		case *resourceNode:
			if n.provider != nil && n.will(plan.Create, plan.Replace) {
				made[v] = n
			}
		case *taskNode:
			if n.planned != nil && len(n.planned.allSteps())+len(n.planned.owed) > 0 {
				task := n.liveTask(ctx, r, n.planned)
				task.Doubt = n.doubtOfMachines(r, made)
				work.Tasks = append(work.Tasks, task)
				nodes = append(nodes, n)
				vertices[task] = v
			}
		}
	}
	var upstream sync.Map // *live.Task to dag.Set
	work.Waits = func(task, other *live.Task) bool {
		set, isKnown := upstream.Load(task)
		if !isKnown {
			set = r.graph.Upstream([]dag.Vertex{vertices[task]}, nil)
			upstream.Store(task, set)
		}
		return set.(dag.Set)[vertices[other]]
	}
	addRemovals(r, work.Tasks, nodes)
	work.Others = otherWork(r)
	resources := map[address.Address]*resourceNode{}
	for _, n := range nodes {
		resources[n.resource.Address] = n.resource
	}
	work.OldSecrets = func(resource address.Address) (string, bool) { return r.session.oldSecrets(resources[resource]) }
	return work, nodes
}

// otherWork lists the steps that a round runs outside its tasks.
func otherWork(r *round) []live.OtherWork {
	var others []live.OtherWork
	for _, e := range r.endings {
		for _, task := range e.tasks {
			for _, st := range task.Steps {
				others = append(others, live.OtherWork{Endpoint: st.Endpoint, What: "a destroy step of " + e.At().Address.String()})
			}
		}
	}
	return others
}

// doubtOfMachines says why the address that the task logs in at may lead to another machine by the time
// that it runs, or returns "".
func (n *taskNode) doubtOfMachines(r *round, made []*resourceNode) string {
	object := made[n.resource.Vertex]
	for _, machine := range slices.Concat(n.planned.machines...) {
		object = cmp.Or(object, made[r.resource(machine).Vertex])
	}
	if object == nil {
		return ""
	}
	return object.Address.String() + " is made first"
}

func (n *taskNode) liveTask(ctx context.Context, r *round, d *taskDecision) *live.Task {
	s := r.session
	task := &live.Task{
		Address: n.Address, Resource: n.resource.Address, Steps: d.steps, Always: d.always, Owed: d.owed,
		Edited: map[*steps.Step]bool{}, HadSecret: map[*steps.Step]bool{},
		Machines: r.machinesToStart(ctx, d.allSteps()),
	}
	switch d.action {
	case plan.Run:
		task.Runs = live.Surely
	case plan.MayRun, plan.Deferred:
		task.Runs = live.Maybe
	}
	if d.onlyOwed {
		task.Steps, task.Always = nil, nil
		task.Owed, _ = taskrun.Resolve(d.owed, d.notices(s).Named)
	}
	if d.record == nil {
		for _, st := range d.steps {
			task.Edited[st] = true
		}
		return task
	}
	isOpen := !s.hasActed || !s.ledger.IsSettled(n.Address)
	task.MayDrift = isOpen && d.record.Succeeded() && d.action != plan.Deferred && n.Spec.Run != program.RunOnce && !n.isWatcher()
	s.compareWithLastRun(task, d.record.Steps)
	recorded, _ := s.lives.Results(d.record) // one that cannot be read counts as not kept
	task.Results = map[program.TaskField]value.Value{}
	for _, field := range n.Reads {
		if v, isKept := recorded[field]; isKept && field != program.LatestRun {
			task.Results[field] = v
		}
	}
	return task
}

// compareWithLastRun finds the steps of a task that have been edited, and those that held a secret before.
func (s *session) compareWithLastRun(task *live.Task, lastRun []record.Step) {
	ran := map[string]bool{}
	for _, old := range lastRun {
		ran[old.Digest] = true
	}
	for _, st := range task.Steps {
		task.Edited[st] = st.Digest != "" && !ran[st.Digest]
		if !ran[st.Digest] {
			title := s.describer.Describe(st).Title
			task.HadSecret[st] = slices.ContainsFunc(lastRun, func(old record.Step) bool { return old.Title == title && s.describer.HiddenIn(old) != "" })
		}
	}
}

// oldSecrets returns the descriptions of the steps that have run on a resource with a secret, also in tasks that are gone.
// An operation's does not name its files, so anywhere is set if the script no longer has it to show them.
func (s *session) oldSecrets(resource *resourceNode) (described string, anywhere bool) {
	life := s.records.Current(resource.Address)
	if life == nil {
		return "", false
	}
	var texts strings.Builder
	for name, task := range life.Tasks {
		for _, old := range task.Steps {
			text := s.describer.HiddenIn(old)
			texts.WriteString(text)
			if text != "" && old.Kind == program.Operate && !s.stillHas(resource, name, old) {
				anywhere = true
			}
		}
	}
	return texts.String(), anywhere
}

// stillHas reports whether a task has a step that ran as old, edited or not.
func (s *session) stillHas(resource *resourceNode, task string, old record.Step) bool {
	isSame := func(st *steps.Step) bool {
		return st.Digest == old.Digest || s.describer.Describe(st).Title == old.Title
	}
	return slices.ContainsFunc(resource.tasks, func(n *taskNode) bool {
		return n.Spec.Name == task && n.planned != nil && slices.ContainsFunc(n.planned.steps, isSame)
	})
}

// describeLive gives a plan what the look at the hosts has found wrong.
func describeLive(r *round, p *plan.Plan) {
	s := r.session
	p.Live = s.options.Live
	for _, v := range r.graph.Order(nil) {
		n, isTask := r.nodeAt(v).(*taskNode)
		if !isTask || n.planned == nil || n.planned.finding == nil {
			continue
		}
		for _, warning := range n.planned.finding.Warnings {
			if s.hosts.isNews(warning.Error()) {
				s.report.Warn(warning)
			}
		}
		for _, d := range diag.Diagnostics(n.planned.finding.Err) {
			if s.hosts.isNews(d.Address + " " + d.Summary) {
				p.Errors = append(p.Errors, s.presenter.Present(d))
			}
		}
	}
}

func (h *hostFindings) isNews(text string) bool {
	isNews := !h.reported[text]
	h.reported[text] = true
	return isNews
}

// hasRemoteSteps reports whether a live plan would have anything to look at.
func hasRemoteSteps(r *round) bool {
	isRemote := func(st *steps.Step) bool { return !st.Kind.Local }
	for _, resource := range r.resources {
		if slices.ContainsFunc(resource.tasks, func(n *taskNode) bool { return n.planned != nil && slices.ContainsFunc(n.planned.steps, isRemote) }) {
			return true
		}
	}
	return false
}

// addForecasts gives a task's change what the look at its hosts has found.
func (n *taskNode) addForecasts(s *session, change *plan.Change) {
	d := n.planned
	if d.finding == nil || d.finding.Steps == nil || d.action == plan.Update {
		return
	}
	change.Drift = s.hosts.drift[n.Address] != nil && len(s.hosts.drift[n.Address].Drift) > 0
	if reason := s.secrets.Masker.Text(s.hosts.whyDrift(n.Address)); !strings.Contains(change.Reason, reason) {
		change.Reason += ", and " + reason
	}
	for i, st := range d.steps {
		if !d.onlyOwed {
			change.Steps[i].Live = d.finding.Steps[st]
		}
	}
	// Only the look has shown what operations notify.
	for _, reaction := range d.finding.Reactions {
		if !slices.ContainsFunc(change.Steps, func(st plan.StepChange) bool { return st.Live == d.forecastOf(s, reaction.Step, plan.Notified) }) {
			step := s.describer.Change(reaction.Step)
			step.Role, step.Live = plan.Notified, d.forecastOf(s, reaction.Step, plan.Notified)
			at := slices.IndexFunc(change.Steps, func(st plan.StepChange) bool { return st.Role == plan.Rescue || st.Role == plan.Always })
			change.Steps = slices.Insert(change.Steps, cmp.Or(at+1, len(change.Steps)+1)-1, step)
		}
	}
}

// forecastOf returns the forecast of a step that reacts, or nil if it has none.
func (d *taskDecision) forecastOf(s *session, st *steps.Step, role plan.Role) *plan.Forecast {
	if d.finding == nil || d.finding.Steps == nil {
		return nil
	}
	if role != plan.Notified {
		return d.finding.Steps[st]
	}
	return d.finding.ForecastOf(st, st.Key(s.secrets))
}

// liveBasis returns what a task's forecasts rest on, for a saved plan to be held to.
func (d *taskDecision) liveBasis() []value.Value {
	if d.finding == nil {
		return nil
	}
	return d.finding.Basis
}

// failUnseen reports the tasks with nothing planned whose hosts could not be looked at.
func failUnseen(r *round) {
	s := r.session
	for _, resource := range r.resources {
		for _, n := range resource.tasks {
			if n.planned == nil || n.planned.finding == nil || n.planned.finding.Err == nil || n.mayRun() {
				continue
			}
			if err := n.planned.finding.Err; s.hosts.isNews("failed " + resource.Address.String() + err.Error()) {
				s.report.Start(n.Address, plan.Read).Fail(err, nil)
			}
		}
	}
}

// followLive holds a task that is about to start to what the live plan found. It also looks at what the
// plan could not compare with the host, now that its values are known.
func (n *taskNode) followLive(ctx context.Context, w *walk, d *taskDecision) error {
	s, finding := w.session, n.planned.finding
	switch {
	case finding == nil:
		return nil
	case finding.Err != nil:
		return finding.Err
	case !finding.IsPartial || d.action == plan.Run || !n.mayRun():
		return nil
	}
	task := n.liveTask(ctx, w.round, d)
	task.MayDrift = n.Spec.Run != program.RunOnce && !n.isWatcher()
	work := live.Work{Tasks: []*live.Task{task}, Waits: func(_, _ *live.Task) bool { return true }}
	// The tasks after it have a say in the net effect.
	for _, later := range n.resource.tasks[slices.Index(n.resource.tasks, n)+1:] {
		if later.planned != nil {
			next := later.liveTask(ctx, w.round, later.planned)
			next.MayDrift, next.Runs = later.Spec.Run != program.RunOnce && !later.isWatcher(), live.No
			work.Tasks = append(work.Tasks, next)
		}
	}
	survey := s.newSurvey()
	defer survey.Pool.Close()
	now := survey.Look(dag.KeepSlot(ctx), work)[task]
	if len(now.Drift) > 0 {
		d.action = plan.Run
	}
	return cmp.Or(ctx.Err(), now.Err)
}
