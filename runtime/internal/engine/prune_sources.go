package engine

import (
	"context"
	"slices"
	"strings"

	"github.com/starprov/starprov/runtime/internal/address"
	"github.com/starprov/starprov/runtime/internal/connect"
	"github.com/starprov/starprov/runtime/internal/evaluate"
	"github.com/starprov/starprov/runtime/internal/owned"
	"github.com/starprov/starprov/runtime/internal/record"
	"github.com/starprov/starprov/runtime/internal/steps"
	"github.com/starprov/starprov/runtime/internal/taskrun"
	"github.com/starprov/starprov/runtime/plan"
	"github.com/starprov/starprov/runtime/program"
	"github.com/starprov/starprov/runtime/value"
)

// ownership is what a round knows of the things that tasks declare. A round has none unless some task
// has prune, or had.
type ownership struct {
	book *owned.Book
	// sources has each task's, by the step's place in [program.Task.AllSteps] less the destroy steps.
	sources map[*taskNode]map[int]*owned.Source
	taskOf  map[*owned.Source]*taskNode
	// unread holds the tasks with a step that could not be evaluated.
	unread map[*taskNode]bool
	// lives holds, by id, those that state had when the round began.
	lives  map[string]*record.Life
	prunes []*pruneNode
	// mayStay holds the machines whose replacement is not certain. A step for one may yet run on its present life.
	mayStay map[address.Address]bool
	// judged holds the holdings that the plan looked into, and noticed the things there that it found undeclared.
	judged  map[*owned.Holding]bool
	noticed map[string]bool
}

func usesPrune(r *round) bool {
	for _, n := range r.resources {
		if slices.ContainsFunc(n.tasks, func(task *taskNode) bool { return task.Spec.Prune }) {
			return true
		}
	}
	return len(r.session.records.Holdings()) > 0
}

func openOwnership(ctx context.Context, w *walk) *ownership {
	r, s := w.round, w.session
	o := &ownership{
		sources: map[*taskNode]map[int]*owned.Source{}, taskOf: map[*owned.Source]*taskNode{},
		unread: map[*taskNode]bool{}, lives: map[string]*record.Life{},
		judged: map[*owned.Holding]bool{}, noticed: map[string]bool{},
		mayStay: map[address.Address]bool{},
	}
	for _, n := range r.resources {
		if n.planned != nil && n.planned.life != nil && n.will(plan.Replace, plan.Deferred) && !n.isSurelyNew() {
			o.mayStay[n.Address] = true
		}
	}
	for _, l := range s.records.Filter(nil) {
		o.lives[l.Life] = l
	}
	o.book = owned.Open(s.lives, s.script(), owned.Machines{
		HostKey:    s.pool.HostKey,
		Follow:     func(e *connect.Endpoint) { r.follow(ctx, e) },
		Locate:     func(e *connect.Endpoint) owned.Machine { return r.locate(ctx, e) },
		Superseded: func(life string) bool { return o.isSuperseded(s, life) },
	})
	ends := map[*record.Life]bool{}
	for _, e := range r.endings {
		ends[e.life] = true
	}
	for _, n := range r.resources {
		if l := s.records.Current(n.Address); s.options.Destroy && (l == nil || ends[l]) {
			continue
		}
		for _, task := range n.tasks {
			o.addSources(ctx, w, task)
		}
	}
	return o
}

// isSuperseded reports whether another system may have the address that a life had.
func (o *ownership) isSuperseded(s *session, id string) bool {
	l, now := o.lives[id], s.records.Find(id)
	if l == nil {
		return now == nil
	}
	current := s.records.Current(l.Address)
	return l.Gone || current != nil && current != l || now == nil && l.Provider != ""
}

// locate says which machine an endpoint leads to.
func (r *round) locate(ctx context.Context, e *connect.Endpoint) owned.Machine {
	s := r.session
	m := owned.Machine{Lives: e.Machines, Place: placeWithBastions(e)}
	if !e.Direct || len(e.Machines) != 1 {
		return m
	}
	l := s.records.Find(e.Machines[0])
	if n := r.declared(e.Name); e.Machines[0] == "" && n != nil && !n.isSurelyNew() {
		l = s.records.Current(n.Address) // it may stay
	}
	if l != nil && (l.Provider != "" || m.Place == "" || r.isAddressOf(ctx, l, e)) {
		m.Life, m.Identity = l.Life, l.Identity()
		m.Distinct = l.Provider != "" || m.Identity != ""
	}
	return m
}

// isAddressOf reports whether an endpoint leads to where a life of an instance is. The script's does not
// if it has another machine in mind, and the replacement is left out.
func (r *round) isAddressOf(ctx context.Context, l *record.Life, e *connect.Endpoint) bool {
	at := r.presentAddress(ctx, l)
	if at == nil {
		at = r.session.lives.Triggers.FromRecords(l.Triggers)
	}
	return evaluate.IsAt(e, at)
}

// placeWithBastions is empty unless the address of each hop is known.
func placeWithBastions(e *connect.Endpoint) string {
	var hops []value.Value
	for hop := e; hop != nil; hop = hop.Jump {
		if hop.FromProvider() && hop == e || hop.Arguments.Kind() == value.KindUnknown {
			return ""
		}
		for _, field := range connect.KindOf(hop.Kind).IdentityOf(hop.Arguments) {
			if field.Value.Kind() == value.KindString {
				field.Value = value.String(strings.ToLower(field.Value.AsString()))
			}
			hops = append(hops, field.Value.Reveal())
		}
		hops = append(hops, hop.Arguments.Get("proxy_command").Reveal())
	}
	if all := value.List(hops...); all.IsKnown() {
		return value.DigestOf(all).Short()
	}
	return ""
}

func (n *taskNode) asOwner() owned.Task {
	return owned.Task{Address: n.Address, Module: n.module(), Prunes: n.Spec.Prune}
}

// addSources enters the steps of a task that may declare things.
func (o *ownership) addSources(ctx context.Context, w *walk, n *taskNode) {
	declared := slices.DeleteFunc(slices.Clone(n.Spec.AllSteps()), func(st *program.Step) bool { return st.OnDestroy })
	var planned []*steps.Step
	if n.planned != nil && n.isChosen() {
		planned = n.planned.allSteps()
	}
	ownEnd := len(declared) - (len(n.Spec.AllSteps()) - len(n.Spec.Steps))
	alwaysStart := ownEnd + len(n.Spec.Rescue)
	o.sources[n] = map[int]*owned.Source{}
	for i, spec := range declared {
		if spec.Operation == nil && spec.Kind != program.File {
			continue
		}
		var st *steps.Step
		if len(planned) == len(declared) {
			st = planned[i]
		} else {
			st = evaluateAside(ctx, w, n, spec)
		}
		switch {
		case st == nil:
			o.unread[n] = true
		case st.MayDeclare():
			source := &owned.Source{Task: n.asOwner(), Reacts: i >= ownEnd && (i < alwaysStart || i >= alwaysStart+len(n.Spec.Always))}
			o.sources[n][i], o.taskOf[source] = source, n
			o.place(source, st)
		}
	}
}

func (o *ownership) place(source *owned.Source, st *steps.Step) {
	m := o.book.Locate(st.Endpoint)
	isUnknown := m.Life == "" && m.Place == ""
	o.book.Place(source, st, m, isUnknown && (!isOnNewMachine(st) || o.mayStay[st.Endpoint.Name]))
}

// evaluateAside evaluates a step that the plan had no need to, and binds the plan to none of its sources.
// It returns nil if that fails.
func evaluateAside(ctx context.Context, w *walk, n *taskNode, spec *program.Step) *steps.Step {
	s := w.session
	if n.planned == nil || !n.isChosen() {
		w = &walk{mode: planning, session: s, round: w.round, values: w.round.stateReader.values}
	}
	st, _, err := taskDecider{w, n, &mark{}, &taskDecision{}}.evaluateStep(ctx, spec, map[*program.Connection]evaluate.Route{})
	if err != nil || st.FindSource(ctx, s.files.Recent) != nil || st.FindReached(ctx, s.files.Recent) != nil {
		return nil
	}
	st.Fingerprint(s.secrets)
	return st
}

// noteDecision takes up a task's steps as apply knows them, and has them report what they declare. o may be nil.
func (o *ownership) noteDecision(n *taskNode, d *taskDecision) {
	if o == nil {
		return
	}
	keeper := o.book.Keeper(n.asOwner())
	for i, st := range d.allSteps() {
		if source := o.sources[n][i]; source != nil {
			st.Keeper = keeper
			o.place(source, st)
		}
	}
}

// noteRun takes up the fingerprints of steps whose files were written while their task ran. o may be nil.
func (o *ownership) noteRun(n *taskNode, d *taskDecision, result taskrun.Result) {
	if o == nil {
		return
	}
	for i, ran := range result.Steps {
		if source := o.sources[n][i]; source != nil && ran.Digest != d.steps[i].Digest {
			st := *d.steps[i]
			st.Digest, st.Tree = ran.Digest, nil
			o.place(source, &st)
		}
	}
}
