package live

import (
	"cmp"
	"context"
	"fmt"
	"slices"

	"github.com/starprov/starprov/runtime/diag"
	"github.com/starprov/starprov/runtime/internal/address"
	"github.com/starprov/starprov/runtime/internal/hostview"
	"github.com/starprov/starprov/runtime/internal/steps"
	"github.com/starprov/starprov/runtime/internal/taskrun"
)

// script says what a play is of.
type script struct {
	plays func(*Task) bool
	// isSure is false for a task that only may run. If it is nil, all are sure.
	isSure func(*Task) bool
	// isIdeal asks for the likely effects, to find drift by, and for no answers.
	isIdeal bool
	// onlyCauses leaves out the steps that cannot be a cause of drift.
	onlyCauses bool
	// frozen is each machine's [hostview.View.Frozen].
	frozen map[string]map[string]bool
	// races says why nothing that a task looks at is sure.
	races map[*Task]string
}

// play is one pass over a group's tasks.
type play struct {
	script
	group    *group
	machines map[string]*machine
	runs     map[*Task]*taskRun
	// isPending says that some question has no answer yet, so that the play only serves to collect those.
	isPending bool
	// hasExemptChanges says that a path is changed by a step that cannot be a cause of drift.
	hasExemptChanges bool
	// commandIn names, by resource, the first step whose effect is not foreseen. It may make a machine reachable.
	commandIn map[address.Address]string
}

// machine is a machine in the course of a play.
type machine struct {
	view hostview.View
	// cloud says why anything on it may be otherwise than the view has it.
	cloud string
	// touched says why a command may give another answer than it does now.
	touched string
}

// taskRun is one task in a play.
type taskRun struct {
	play *play
	task *Task

	own, always []*outcome
	reactions   []playedReaction
	warnings    []*diag.Diagnostic

	notices taskrun.Notices
	due     []dueReaction

	// These say what the task depends on, and what it does to others.
	seen, changed            map[pathKey]bool
	lookedAt, asked, clouded map[string]bool
	// written holds its changes by machine.
	written map[string][]hostview.Change
}

type dueReaction struct {
	taskrun.Reaction
	// doubt is empty if it is sure to be notified.
	doubt string
}

type playedReaction struct {
	taskrun.Reaction
	outcome *outcome
}

func newPlay(g *group, s script) *play {
	return &play{script: s, group: g, machines: map[string]*machine{}, runs: map[*Task]*taskRun{}, commandIn: map[address.Address]string{}}
}

func (p *play) machine(name string) *machine {
	if p.machines[name] == nil {
		p.machines[name] = &machine{view: hostview.View{Frozen: p.frozen[name]}, cloud: p.group.clouds[name]}
	}
	return p.machines[name]
}

func (p *play) run(ctx context.Context) {
	for _, task := range p.group.tasks {
		if !p.plays(task) {
			continue
		}
		r := &taskRun{
			play: p, task: task, seen: map[pathKey]bool{}, changed: map[pathKey]bool{},
			lookedAt: map[string]bool{}, asked: map[string]bool{}, clouded: map[string]bool{}, written: map[string][]hostview.Change{},
		}
		p.runs[task] = r
		r.run(ctx)
	}
}

// run follows the order of [taskrun.InProcess.Run], for a run in which nothing fails.
func (r *taskRun) run(ctx context.Context) {
	task, secrets := r.task, r.play.group.survey.Secrets
	r.notices.Add(slices.Concat(task.Steps, task.Always), false, secrets)
	for i, st := range task.Steps {
		r.own = append(r.own, r.playListed(ctx, st, position{label: fmt.Sprint("step ", i+1), isCause: true, results: r.resultsAt(i)}))
	}
	due, _ := taskrun.Resolve(task.Owed, r.notices.Named)
	for _, reaction := range due {
		r.notify(reaction, "")
	}
	r.playNotified(ctx)
	for i, st := range task.Always {
		r.always = append(r.always, r.playListed(ctx, st, position{label: fmt.Sprint("always step ", i+1)}))
	}
	r.playNotified(ctx)
	if r.play.isSure != nil && !r.play.isSure(task) {
		for name, changes := range r.written {
			r.play.machine(name).view.Doubt(changes, task.Address.String()+" may or may not run first")
		}
	}
}

func (r *taskRun) notify(reaction taskrun.Reaction, doubt string) {
	i := slices.IndexFunc(r.due, func(d dueReaction) bool { return d.Key == reaction.Key && (d.Key != "" || d.Step == reaction.Step) })
	if i < 0 {
		r.due = append(r.due, dueReaction{reaction, doubt})
	} else if doubt == "" {
		r.due[i].doubt = ""
	}
}

func (r *taskRun) playNotified(ctx context.Context) {
	// Steps that notify each other in a circle fail at apply, after about as many.
	const maxReactions = 1000
	for len(r.due) > 0 && len(r.reactions) < maxReactions {
		var all []taskrun.Reaction
		for _, due := range r.due {
			all = append(all, due.Reaction)
		}
		first := r.notices.Ordered(all)[0]
		i := slices.IndexFunc(r.due, func(d dueReaction) bool { return d.Key == first.Key })
		next := r.due[i]
		r.due = slices.Delete(r.due, i, i+1)
		st := *next.Step
		st.Notify = slices.Concat(st.Notify, r.notices.NotifiedBy(next.Key))
		o := r.playListed(ctx, &st, position{label: "a notified step", doubt: next.doubt, isNested: next.Nested})
		r.reactions = append(r.reactions, playedReaction{next.Reaction, o})
	}
}

// playListed plays a step that no operation does.
func (r *taskRun) playListed(ctx context.Context, st *steps.Step, at position) *outcome {
	at.isCause = at.isCause && !st.NoLive
	if r.play.onlyCauses && !at.isCause {
		return &outcome{}
	}
	at.listed = st
	at.isSecret = r.task.HadSecret[st]
	o := r.playStep(ctx, st, at)
	if st.Operation != nil && o.doubt != "" && o.doubt == r.cause(at) {
		o.doubt = "it looks at the host again after a change of its own"
	}
	return o
}

// cause names a listed step as what makes others unsure.
func (r *taskRun) cause(at position) string {
	return fmt.Sprintf("%s of %s (%s) comes first", at.label, r.task.Address, at.listed.Heading(r.play.group.survey.Secrets))
}

// cloud notes that a step may change anything on a machine.
func (r *taskRun) cloud(name string, at position) {
	p := r.play
	m := p.machine(name)
	if m.cloud == "" {
		m.cloud = r.cause(at)
	}
	r.clouded[name] = true
}

// doubtOf says why what the task finds on a login's machine may be otherwise by the time that it runs.
func (r *taskRun) doubtOf(l *login) string {
	p := r.play
	r.lookedAt[l.machine] = true
	doubt := cmp.Or(p.races[r.task], p.machine(l.machine).cloud)
	if l.endpoint != nil {
		doubt = cmp.Or(r.task.Doubt, doubt)
	}
	// A loopback instance is this machine too, and so is local().
	if here := p.machine(thisMachine); l.endpoint != nil && l.endpoint.MayBeThisMachine() && here.cloud != p.group.clouds[thisMachine] {
		doubt = cmp.Or(doubt, here.cloud)
	}
	return doubt
}
