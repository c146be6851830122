package engine

import (
	"context"
	"errors"
	"maps"
	"slices"
	"sync"

	"github.com/starprov/starprov/runtime/internal/address"
	"github.com/starprov/starprov/runtime/internal/localfs"
	"github.com/starprov/starprov/runtime/internal/problem"
	"github.com/starprov/starprov/runtime/internal/steps"
	"github.com/starprov/starprov/runtime/internal/taskrun"
	"github.com/starprov/starprov/runtime/internal/trigger"
	"github.com/starprov/starprov/runtime/plan"
	"github.com/starprov/starprov/runtime/program"
	"github.com/starprov/starprov/runtime/state"
	"github.com/starprov/starprov/runtime/value"
)

// MarkDone records the tasks that patterns match as having succeeded: all of them, or none.
func MarkDone(ctx context.Context, prog *program.Program, store state.Store, patterns []string, options Options) (marked []string, err error) {
	options = Options{
		Providers: options.Providers, Plugins: options.Plugins, Communicators: options.Communicators, Steps: options.Steps,
		Parallelism: options.Parallelism, NoRefresh: options.NoRefresh, LockTimeout: options.LockTimeout,
		Undeclared: options.Undeclared, OpenState: options.OpenState, Targets: patterns,
	}
	err = withLock(ctx, store, "state done", options.LockTimeout, func(lock state.Lock) error {
		s, err := openSession(ctx, prog, store, options)
		if err != nil {
			return err
		}
		s.marking = &marking{patterns: patterns, marked: map[address.Address]bool{}, created: map[address.Address]bool{}}
		err = s.marking.run(ctx, s)
		if err == nil {
			marked = address.Strings(slices.Sorted(maps.Keys(s.marking.marked)))
			s.records.Sweep()
			s.records.BeginWriting(lock)
			err = s.records.EndWriting(ctx)
		}
		return s.finish(ctx, err)
	})
	return marked, err
}

// marking records tasks as done while a plan walks past them, so that those after them see them so.
type marking struct {
	patterns []string

	mu              sync.Mutex
	marked, created map[address.Address]bool
}

func (k *marking) run(ctx context.Context, s *session) error {
	for _, pattern := range k.patterns {
		s.matched[pattern] = true // they are checked below, against tasks alone
	}
	w, err := s.decideNodes(ctx)
	if err != nil {
		return err
	}
	r := w.round
	r.listWaits()
	var tasks []*taskNode
	for _, n := range r.resources {
		tasks = append(tasks, n.tasks...)
		if k.created[n.Address] {
			n.keep(s, n.planned)
		}
	}
	var errs []error
	for _, pattern := range k.patterns {
		errs = append(errs, checkMatchesTask(r, pattern, tasks))
	}
	return errors.Join(errs...)
}

func checkMatchesTask(r *round, pattern string, tasks []*taskNode) error {
	for _, late := range r.late {
		if late.mayHoldMatch(pattern) {
			return problem.New(late.Pos, "%s may match tasks of %s, whose inputs are not known until apply", pattern, late.Address).
				WithHint("apply what that module reads first, or name the other tasks more closely")
		}
	}
	var addresses []address.Address
	for _, task := range tasks {
		if matchesAny([]string{pattern}, task.Address, task.module()) {
			return nil
		}
		addresses = append(addresses, task.Address)
	}
	return address.NoMatch("among the script's tasks, "+pattern, pattern, addresses)
}

// visit follows a plan's visit of a node, and plans the node again if it has recorded anything.
func (k *marking) visit(ctx context.Context, w *walk, n node, m *mark) (err error) {
	var recorded map[address.Address]bool
	switch n := n.(type) {
	case *resourceNode:
		// An instance or a null resource is only a record, which its tasks need.
		d := n.planned
		if n.provider != nil || d == nil || d.action != plan.Create || !trigger.AllKnown(d.triggers) {
			return nil
		}
		recorded, err = k.created, n.create(ctx, w.session, d)
	case *taskNode:
		if n.change == nil || !matchesAny(k.patterns, n.Address, n.module()) {
			return nil
		}
		recorded, err = k.marked, n.markDone(ctx, w, m)
	default:
		return nil
	}
	if err != nil {
		return err
	}
	k.mu.Lock()
	recorded[n.At().Address] = true
	k.mu.Unlock()
	n.state().change = nil
	if task, ok := n.(*taskNode); ok {
		*m = mark{}
		task.results = task.resultsAfter(w, &taskDecision{record: task.planned.life.Task(task.Spec.Name)})
		return nil
	}
	return n.visit(ctx, w, m)
}

// markDone gives the task the record that running it now would.
func (n *taskNode) markDone(ctx context.Context, w *walk, m *mark) error {
	s := w.session
	if err := n.checkHasLife(m); err != nil {
		return err
	}
	d := &taskDecision{life: n.planned.life, record: n.planned.record}
	// Local files count as they are now, whatever earlier tasks are still to do.
	if err := (taskDecider{w, n, &mark{}, d}).evaluateInputs(ctx, false); err != nil {
		return err
	}
	unknown := problem.New(n.Pos, "%s cannot be recorded as done: what it does is not known until other work is", n.Address).
		WithHint("apply what it reads first, or name those tasks too")
	if anyUnknown(d.steps) || anyUnknown(d.destroySteps) || !trigger.AllKnown(d.triggers) {
		return unknown
	}
	result := taskrun.Result{Values: map[program.TaskField]value.Value{}}
	for _, st := range d.steps {
		if st.Digest == "" {
			return unknown
		}
		result.Steps = append(result.Steps, taskrun.StepResult{Outcome: steps.Skipped, Digest: st.Digest, Description: s.describer.Describe(st)})
	}
	kept, _ := s.lives.Results(d.record) // one that cannot be read counts as not kept
	maps.Copy(result.Values, kept)
	for _, field := range n.Reads {
		if _, isKept := kept[field]; !isKept && field != program.LatestRun {
			return problem.New(n.Pos, "%s cannot be recorded as done: the script reads its %s, which only a run gives", n.Address, field).
				WithHint("run it with `starprov apply --target " + n.Address.String() + "`")
		}
	}
	d.action = plan.Run
	rec, err := n.noteSuccess(ctx, w, d, result, localfs.NoWriter)
	if err != nil {
		return err
	}
	s.records.SaveTask(d.life, n.Spec.Name, rec)
	s.records.CloseTurn(n.Address)
	s.records.ForgetDebts(n.Address)
	return nil
}

func (n *taskNode) checkHasLife(m *mark) error {
	resource := n.resource
	var refusal *problem.Problem
	switch {
	case m.postponed:
		refusal = problem.New(n.Pos, "%s cannot be recorded as done: it waits for work that is deferred", n.Address)
	case resource.isReplaced():
		refusal = problem.New(n.Pos, "%s cannot be recorded as done: %s is to be made anew, as %s", n.Address, resource.Address, resource.planned.reason)
	case n.planned.life == nil:
		refusal = problem.New(n.Pos, "%s cannot be recorded as done: state does not have %s", n.Address, resource.Address)
	default:
		return nil
	}
	return refusal.WithHint("first apply the resource without its tasks: starprov apply --target " + resource.Address.String() + " --exclude '" + resource.Address.String() + ":*'")
}
