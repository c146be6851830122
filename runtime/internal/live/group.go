package live

import (
	"context"
	"fmt"
	"slices"
	"sync"

	"github.com/starprov/starprov/comm"
	"github.com/starprov/starprov/runtime/internal/connect"
	"github.com/starprov/starprov/runtime/internal/dag"
	"github.com/starprov/starprov/runtime/internal/hostview"
	"github.com/starprov/starprov/runtime/internal/steps"
	"github.com/starprov/starprov/runtime/internal/taskrun"
	"github.com/starprov/starprov/runtime/value"
)

// thisMachine is the key of the machine that starprov runs on.
const thisMachine = ""

// group is tasks that share machines, directly or through each other. Groups are looked at side by side.
type group struct {
	survey *Survey
	work   *Work
	name   string
	tasks  []*Task
	// logins has an entry for each endpoint that can be dialled now; nil is this machine.
	logins map[*connect.Endpoint]*login
	// clouds says, by machine, why nothing there is sure from the start.
	clouds map[string]string
	// secretPaths holds the paths that some step has secrets for.
	secretPaths map[pathKey]bool
	findings    map[*Task]*Finding
}

// pathKey names a path on one machine.
type pathKey struct{ machine, key string }

type loginKey struct {
	endpoint value.Digest
	// group is set for this machine, which all groups have.
	group string
}

type login struct {
	hostview.Login
	machine  string
	endpoint *connect.Endpoint
	machines connect.Machines
}

// allSteps returns the steps of the script that a successful run may come to.
func (t *Task) allSteps() []*steps.Step {
	return taskrun.WithReactions(slices.Concat(t.Steps, t.Always), t.Owed)
}

func (s *Survey) groupsOf(work Work) []*group {
	// Each task points at an earlier one of its group, or at itself.
	leaders := make([]int, len(work.Tasks))
	leaderOf := func(i int) int {
		for leaders[i] != i {
			leaders[i] = leaders[leaders[i]]
			i = leaders[i]
		}
		return i
	}
	machines := map[*connect.Endpoint]string{}
	firstOn := map[string]int{}
	for i, task := range work.Tasks {
		leaders[i] = i
		shared := []string{"resource " + task.Resource.String()}
		for _, st := range task.allSteps() {
			if _, isListed := machines[st.Endpoint]; !isListed {
				machines[st.Endpoint], _ = st.Endpoint.Machine()
			}
			if machine := machines[st.Endpoint]; machine != thisMachine {
				shared = append(shared, machine)
			}
		}
		for _, key := range shared {
			if _, isListed := firstOn[key]; !isListed {
				firstOn[key] = i
			}
			ours, theirs := leaderOf(i), leaderOf(firstOn[key])
			leaders[max(ours, theirs)] = min(ours, theirs)
		}
	}
	var groups []*group
	byLeader := map[int]*group{}
	for i, task := range work.Tasks {
		if leaderOf(i) == i {
			byLeader[i] = s.newGroup(&work, task)
			groups = append(groups, byLeader[i])
		}
		byLeader[leaderOf(i)].add(task)
	}
	for _, other := range work.Others {
		machine, isKnown := other.Endpoint.Machine()
		if first, isUsed := firstOn[machine]; isKnown && isUsed {
			byLeader[leaderOf(first)].clouds[machine] = other.What + " may run first"
		}
	}
	cloudThisMachine(groups, work.Others)
	return groups
}

// cloudThisMachine tells each group of the commands that others run on this machine.
func cloudThisMachine(groups []*group, others []OtherWork) {
	type source struct {
		group *group
		what  string
	}
	var sources []source
	if i := slices.IndexFunc(others, func(other OtherWork) bool { return other.Endpoint == nil }); i >= 0 {
		sources = append(sources, source{nil, others[i].What})
	}
	runsHere := func(task *Task) bool {
		return task.Runs != No && slices.ContainsFunc(task.allSteps(), func(st *steps.Step) bool { return st.Kind.Local && !st.ReadOnly })
	}
	for _, g := range groups {
		if i := slices.IndexFunc(g.tasks, runsHere); i >= 0 {
			sources = append(sources, source{g, g.tasks[i].Address.String()})
		}
	}
	for _, g := range groups {
		if i := slices.IndexFunc(sources, func(s source) bool { return s.group != g }); i >= 0 {
			g.clouds[thisMachine] = sources[i].what + " may run first"
		}
	}
}

func (s *Survey) newGroup(work *Work, first *Task) *group {
	return &group{
		survey: s, work: work, name: first.Address.String(),
		logins: map[*connect.Endpoint]*login{}, clouds: map[string]string{},
		secretPaths: map[pathKey]bool{}, findings: map[*Task]*Finding{},
	}
}

func (g *group) add(task *Task) {
	g.tasks = append(g.tasks, task)
	g.findings[task] = &Finding{}
	for _, st := range task.allSteps() {
		g.loginTo(st.Endpoint, task)
	}
}

// loginTo returns the login at an endpoint, or nil if it is not known where that leads.
func (g *group) loginTo(e *connect.Endpoint, task *Task) *login {
	if l, isListed := g.logins[e]; isListed {
		return l
	}
	g.logins[e] = nil
	machine, isKnown := e.Machine()
	if !isKnown || !e.CanDial() {
		return nil
	}
	key := loginKey{endpoint: e.Key()}
	if e == nil {
		key.group = g.name
	}
	s := g.survey
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.logins == nil {
		s.logins = map[loginKey]*login{}
	}
	if s.logins[key] == nil {
		s.logins[key] = &login{machine: machine, endpoint: e, machines: task.Machines}
	}
	l := s.logins[key]
	l.Connect = func(ctx context.Context) (comm.Conn, error) { return g.connect(ctx, l) }
	g.logins[e] = l
	return l
}

func (g *group) connect(ctx context.Context, l *login) (comm.Conn, error) {
	limit := g.survey.ConnectTimeout
	ctx, cancel := context.WithTimeoutCause(dag.KeepSlot(ctx), limit, fmt.Errorf("gave up after %s", limit))
	defer cancel()
	conn, err := g.survey.Pool.Lease(l.endpoint, g.name, l.machines, func(string) {}).Conn(ctx)
	if err != nil && ctx.Err() != nil && comm.Hint(err) == "" {
		err = comm.WithHint(err, "if it is only slow, raise --connect-timeout; to plan without it, use --exclude")
	}
	return conn, err
}

// eachLogin does work on all logins at once.
func (g *group) eachLogin(work func(*login)) {
	var running sync.WaitGroup
	isStarted := map[*login]bool{nil: true}
	for _, l := range g.logins {
		if !isStarted[l] {
			isStarted[l] = true
			running.Go(func() { work(l) })
		}
	}
	running.Wait()
}

// play plays tasks through until the hosts have answered all that this asks of them.
func (g *group) play(ctx context.Context, script script) *play {
	// A play is repeated for each batch, which would not end soon for an operation whose every question
	// depends on the last answer.
	const maxBatches = 12
	for batches := 0; ; batches++ {
		for _, l := range g.logins {
			if l != nil {
				l.Blocking = batches >= maxBatches
			}
		}
		p := newPlay(g, script)
		p.run(ctx)
		if !p.isPending || ctx.Err() != nil {
			return p
		}
		g.eachLogin(func(l *login) {
			if l.HasPending() {
				l.Fetch(ctx)
			}
		})
	}
}

func (g *group) look(ctx context.Context) {
	defer g.survey.Pool.Release(g.name)
	g.eachLogin(func(l *login) { l.Dial(ctx) })
	drift := g.findDrift(ctx)
	g.forecast(ctx, drift)
}
