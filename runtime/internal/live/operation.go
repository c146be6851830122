package live

import (
	"cmp"
	"context"
	"errors"

	"github.com/starprov/starprov/comm"
	"github.com/starprov/starprov/runtime/internal/facts"
	"github.com/starprov/starprov/runtime/internal/hostview"
	"github.com/starprov/starprov/runtime/internal/steps"
	"github.com/starprov/starprov/runtime/program"
	"github.com/starprov/starprov/runtime/value"
)

// host is the [program.Host] on which an operation's steps are only foreseen.
type host struct {
	*stepRun
	// hasLooked says that the operation has read or asked something, and isUsed that it has called anything.
	hasLooked, isUsed bool
	// halt is why it cannot go on, if that is no failure.
	halt error
	// printed is nil until it prints.
	printed *steps.Capture
}

func (s *stepRun) operate(ctx context.Context) error {
	st, o, failures := s.step, s.outcome, &s.play.group.survey.failures
	if failure, isKnown := failures.Load(st.Digest); isKnown {
		return failure.(error)
	}
	if s.sourceMayChange() {
		o.addDoubt(sourceDoubt)
	}
	h := &host{stepRun: s, hasLooked: s.at.hasLooked || s.unmet != ""}
	limited := ctx
	if st.Timeout > 0 {
		var cancel context.CancelFunc
		limited, cancel = context.WithTimeoutCause(ctx, st.Timeout, &steps.TimeoutError{Limit: st.Timeout})
		defer cancel()
	}
	returned, err := st.Operate(limited, h)
	o.returned = returned
	switch {
	case err == nil:
		// Each of its steps has carried its own effects forward, unless a doubt may have led it another way.
		s.isContained = o.doubt == ""
		if o.result == nil && h.printed != nil && s.at.operation != nil {
			o.result = new(s.at.operation.ResultOf(st, 0, *h.printed, steps.Capture{}))
		}
		if !o.isChanged {
			s.compareResults(map[program.TaskField]value.Value{program.Returned: returned})
		}
		return nil
	case h.halt != nil:
		err = h.halt
	case st.Retries > 0 && !errors.Is(err, program.ErrUnforeseen):
		o.addDoubt("it is tried again")
	case !h.isUsed && st.Digest != "" && ctx.Err() == nil:
		failures.Store(st.Digest, err)
	}
	o.isCutShort = true
	return err
}

// check returns the error that an operation gets for err, and notes why it ends if that is no failure.
func (h *host) check(err error) error {
	h.isUsed = true
	if _, isUnknown := errors.AsType[*hostview.UnknownError](err); isUnknown || hostview.IsPending(err) {
		h.halt = err
		return program.ErrUnforeseen
	}
	return err
}

// Print implements [program.Printer]. What an operation prints is its output, unless a command of it has any.
func (h *host) Print(text string) {
	if h.printed == nil {
		h.printed = &steps.Capture{}
	}
	_, _ = h.printed.Write([]byte(text + "\n")) // it cannot fail
}

func (h *host) Facts(ctx context.Context) (value.Value, error) {
	h.outcome.addDoubt(h.doubtOf(h.login))
	gathered, err := h.login.Gather(ctx, "facts", facts.Gather)
	return gathered, h.check(err)
}

func (h *host) answer(question func(hostview.Access) (comm.Answer, error)) (answer comm.Answer, err error) {
	h.hasLooked = true
	err = h.check(h.look(func(a hostview.Access) (err error) {
		answer, err = question(a)
		return cmp.Or(err, answer.Err)
	}))
	if err != nil && h.halt == nil {
		return comm.Answer{Err: err}, nil
	}
	return answer, err
}

func (h *host) Read(ctx context.Context, path string) (value.Value, error) {
	answer, err := h.answer(func(a hostview.Access) (comm.Answer, error) { return a.Read(ctx, path) })
	if err != nil {
		return value.Value{}, err
	}
	return steps.TextOf(path, answer)
}

func (h *host) Stat(ctx context.Context, path string) (*program.FileInfo, error) {
	answer, err := h.answer(func(a hostview.Access) (comm.Answer, error) { return a.Stat(ctx, path) })
	if err != nil {
		return nil, err
	}
	return steps.InfoOf(path, answer)
}

func (h *host) Ask(ctx context.Context, declared *program.Step) (program.CommandResult, error) {
	h.hasLooked = true
	asked, err := h.step.Nested(ctx, declared)
	if err != nil {
		return program.CommandResult{}, err
	}
	command, err := asked.Command()
	if err != nil {
		return program.CommandResult{}, err
	}
	output, err := h.ask(ctx, command, cmp.Or(asked.Timeout, h.step.Timeout))
	if err := h.check(err); err != nil {
		return program.CommandResult{}, err
	}
	return h.step.ResultOf(asked, output.Status, output.Stdout, output.Stderr), nil
}

func (h *host) Do(ctx context.Context, list []*program.Step, check bool) (program.Done, error) {
	h.isUsed = true
	done := program.Done{Changed: value.Bool(false), Failed: value.Bool(false)}
	for _, declared := range list {
		st, err := h.step.Nested(ctx, declared)
		if err != nil {
			return done, err
		}
		st.Built = h.step.Built
		isHandled := !check || st.ContinueOnFailure
		nested := h.playStep(ctx, st, h.inner(isHandled))
		h.takeUp(st, nested, &done)
		switch {
		case nested.err == nil && isHandled && (nested.isUnknown || nested.isChanged):
			done.Failed = value.Unknown()
		case nested.err == nil:
		case !isHandled:
			return done, h.step.FailedIn(st, nested.err)
		case st.ContinueOnFailure:
			done.Failed = value.Bool(true)
		default:
			done.Failed = value.Bool(true)
			return done, nil
		}
	}
	return done, nil
}

// inner returns the position of a step that the operation does next.
func (h *host) inner(mayFail bool) position {
	at := h.at
	at.operation = h.step
	at.isNested = true
	at.hasLooked = h.hasLooked
	at.results = nil
	at.doubt = h.outcome.doubt
	at.mayFail = mayFail || at.mayFail
	return at
}

// takeUp makes the outcome of one of the operation's steps a part of its own.
func (h *host) takeUp(st *steps.Step, nested *outcome, done *program.Done) {
	o := h.outcome
	h.hasLooked = h.hasLooked || nested.isReadOnly || len(nested.changes) > 0
	o.changes = append(o.changes, nested.changes...)
	o.commands = append(o.commands, nested.commands...)
	o.moduleDiffs = append(o.moduleDiffs, nested.moduleDiffs...)
	o.drift = cmp.Or(o.drift, nested.drift)
	o.isChanged = o.isChanged || nested.isChanged
	o.isPartial = o.isPartial || nested.isPartial
	if o.doubt == "" && nested.likelihood() == Surely {
		sure := progress{len(o.changes), len(o.commands), len(o.moduleDiffs)}
		if nested.doubt != "" && nested.sure != nil {
			sure.changes -= len(nested.changes) - nested.sure.changes
			sure.commands -= len(nested.commands) - nested.sure.commands
			sure.moduleDiffs -= len(nested.moduleDiffs) - nested.sure.moduleDiffs
		}
		o.sure = &sure
	}
	o.addDoubt(nested.doubt)
	switch {
	case done.Changed.AsBool(), nested.isReadOnly:
	case nested.isUnknown:
		done.Changed = value.Unknown()
	case nested.isChanged:
		done.Changed = value.Bool(true)
	}
	if nested.result != nil {
		o.result, done.CommandResult = nested.result, *nested.result
	} else if st.IsCommand() {
		o.result, done.CommandResult = nil, program.CommandResult{}
	}
	if st.Returns() {
		done.Result = nested.returned
	}
}

func (h *host) Own(_ context.Context, thing program.Thing) error {
	if thing.Origin != program.Removed {
		h.declare(thing.Key)
	}
	if thing.Origin != program.Removed && thing.Path.AsString() != "" {
		h.declare(value.String(steps.FileThing + " " + thing.Path.AsString()))
	}
	return nil
}

func (r *taskRun) declare(key value.Value) {
	if r.task.Declares != nil && !r.play.isIdeal && key.IsKnown() {
		r.task.Declares(key.AsString())
	}
}
