package engine

import (
	"context"
	"errors"

	"github.com/starprov/starprov/comm"
	"github.com/starprov/starprov/runtime/diag"
	"github.com/starprov/starprov/runtime/event"
	"github.com/starprov/starprov/runtime/internal/address"
	"github.com/starprov/starprov/runtime/internal/dag"
	"github.com/starprov/starprov/runtime/internal/record"
	"github.com/starprov/starprov/runtime/internal/steps"
	"github.com/starprov/starprov/runtime/internal/taskrun"
	"github.com/starprov/starprov/runtime/plan"
	"github.com/starprov/starprov/runtime/program"
	"github.com/starprov/starprov/runtime/state"
)

// Exec runs one command on the machines that pattern matches.
func Exec(ctx context.Context, prog *program.Program, store state.Store, pattern string, command comm.Command, options Options) (*event.Result, error) {
	s, err := openSession(ctx, prog, store, Options{
		Providers: options.Providers, Plugins: options.Plugins, Communicators: options.Communicators,
		Parallelism: options.Parallelism, Events: options.Events, Undeclared: options.Undeclared, OpenState: options.OpenState, Excludes: options.Excludes,
		Limit: options.Limit, Only: options.Only, Skip: options.Skip,
	})
	if err != nil {
		return nil, err
	}
	result, err := execOnAll(ctx, s, pattern, command)
	keepHostKeys(ctx, s, store)
	return result, s.finish(ctx, err)
}

func execOnAll(ctx context.Context, s *session, pattern string, command comm.Command) (*event.Result, error) {
	r, err := s.observedRound(ctx)
	if err != nil {
		return nil, err
	}
	pattern, err = address.Pattern(pattern, r.machineNames())
	if err != nil {
		return nil, err
	}
	var machines []*resourceNode
	var addresses []address.Address
	for _, n := range r.resources {
		if n.usualConnection() == nil || n.Address.MatchesAny(s.options.Excludes) || !s.limit.choosesMachine(n) {
			continue
		}
		addresses = append(addresses, n.Address)
		if n.Address.Matches(pattern) {
			machines = append(machines, n)
		}
	}
	if len(machines) == 0 {
		return nil, address.NoMatch("among the resources that have a connection, "+pattern, pattern, addresses)
	}
	dag.Each(ctx, len(machines), s.options.Parallelism, func(ctx context.Context, i int) {
		n := machines[i]
		work := s.report.Start(n.Address, plan.Run)
		defer s.pool.Release(n.Address.String())
		if lastLines, err := execOn(ctx, r, n, command); err != nil {
			work.Fail(err, lastLines)
		} else {
			work.Finish()
		}
	})
	result := s.report.Result()
	if len(result.Failed) > 0 && ctx.Err() == nil {
		return result, ErrIncomplete
	}
	return result, ctx.Err()
}

// usualConnection returns the resource's own connection, or else the first that a task of it has.
func (n *resourceNode) usualConnection() *program.Connection {
	for _, task := range n.tasks {
		if n.Spec.Connection == nil && task.Spec.Connection != nil {
			return task.Spec.Connection
		}
	}
	return n.Spec.Connection
}

// execOn runs a command on a resource's machine, and returns the end of what it wrote.
func execOn(ctx context.Context, r *round, n *resourceNode, command comm.Command) (lastLines []string, err error) {
	to, err := r.presentEndpoint(ctx, n)
	if err != nil {
		return nil, err
	}
	only := steps.ForCommand(command, to)
	result, err := r.runSteps(ctx, taskrun.Task{Address: n.Address, Action: plan.Run, Steps: []*steps.Step{only}, Holder: n.Address.String()})
	if failure, ok := errors.AsType[*diag.Diagnostic](err); ok && ctx.Err() == nil {
		err = failure.Cause // there is only the one step, and no line of the script to point at
	}
	return result.LastLines, err
}

// keepHostKeys commits the host keys that this session accepted, if the lock is free.
func keepHostKeys(ctx context.Context, s *session, store state.Store) {
	pins := s.records.Staged(record.HostKeyPrefix)
	if len(pins) == 0 {
		return
	}
	err := editState(ctx, store, "exec", Options{}, func(now *session) error {
		for key, data := range pins {
			now.records.PutIfAbsent(key, data)
		}
		return nil
	})
	if err != nil && ctx.Err() == nil {
		s.report.Warn(&diag.Diagnostic{Summary: "new host keys were accepted, and could not be pinned in state", Detail: err.Error()})
	}
}
