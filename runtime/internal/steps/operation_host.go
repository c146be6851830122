package steps

import (
	"cmp"
	"context"
	"errors"
	"strings"
	"time"

	"github.com/starprov/starprov/comm"
	"github.com/starprov/starprov/runtime/diag"
	"github.com/starprov/starprov/runtime/program"
	"github.com/starprov/starprov/runtime/value"
)

// lookLimit bounds each question of an operation that has no timeout of its own.
const lookLimit = 10 * time.Minute

func (*operationAction) attempt(ctx context.Context, r *runner) (bool, error) {
	conn, err := r.host.Conn(ctx) // connecting has a limit of its own
	if err != nil {
		return false, err
	}
	host := &realHost{runner: r}
	_, canLook := conn.(comm.Looker)
	err = within(ctx, r.step.Timeout, func(ctx context.Context) (err error) {
		if r.step.Plain != nil && !canLook {
			return host.doPlain(ctx)
		}
		r.result.Returned, err = r.step.Operate(ctx, host)
		return err
	})
	if err != nil {
		return host.changed, r.step.OnItsHost(err)
	}
	last := host.last
	if !last.Exited && host.hasPrinted {
		last = Result{Exited: true, Stdout: host.printed, Secret: r.step.HasSecretResults()}
	}
	r.result.Exited = last.Exited
	r.result.ExitCode = last.ExitCode
	r.result.Secret = last.Secret
	r.result.Stdout, r.result.Stderr = last.Stdout, last.Stderr
	return host.changed, nil
}

// OnItsHost returns an operation's error with the name of its host.
func (st *Step) OnItsHost(err error) error {
	problem := *diag.Diagnostics(err)[0]
	problem.Cause = cmp.Or(problem.Cause, err)
	if where := "on " + st.Endpoint.Label(); !strings.HasSuffix(problem.Detail, where) {
		problem.Detail = strings.TrimSpace(problem.Detail + "\n" + where)
	}
	return &problem
}

// realHost is the [program.Host] of one attempt of an operation, during an apply.
type realHost struct {
	runner  *runner
	changed bool
	// last is the result of the last command that it did.
	last       Result
	printed    Capture
	hasPrinted bool
}

// DoWithEffect implements [program.EffectHost].
func (h *realHost) DoWithEffect(ctx context.Context, list, _ []*program.Step, check bool) (program.Done, error) {
	return h.Do(ctx, list, check)
}

// Print implements [program.Printer].
func (h *realHost) Print(text string) {
	h.hasPrinted = true
	_, _ = h.printed.Write([]byte(text + "\n")) // it cannot fail
	h.runner.observer.Print(text)
}

func (h *realHost) connected(ctx context.Context, question func(context.Context, comm.Conn) error) error {
	if h.runner.step.Timeout != 0 {
		return h.runner.connected(ctx, 0, question)
	}
	return h.runner.connected(ctx, lookLimit, question)
}

func (h *realHost) Facts(ctx context.Context) (facts value.Value, err error) {
	err = h.connected(ctx, func(ctx context.Context, conn comm.Conn) (err error) {
		facts, err = h.runner.step.scope.Facts.Of(ctx, conn)
		return err
	})
	return facts, err
}

func (h *realHost) look(ctx context.Context, question comm.Question) (answer comm.Answer, err error) {
	err = h.connected(ctx, func(ctx context.Context, conn comm.Conn) error {
		looker, ok := conn.(comm.Looker)
		if !ok {
			return comm.WithHint(errors.New("this kind of connection cannot look at files"), "use host.ask(...), or have the connection implement comm.Looker")
		}
		sight, err := looker.Look(ctx, comm.Look{Sudo: h.runner.step.Sudo(), Paths: []comm.Question{question}})
		if err == nil {
			answer = sight.Paths[0]
		}
		return err
	})
	return answer, err
}

func (h *realHost) Read(ctx context.Context, path string) (value.Value, error) {
	h.runner.step.mention(path)
	answer, err := h.look(ctx, comm.Question{Path: path, Follow: true, Read: MaxRead})
	if err != nil {
		return value.Value{}, err
	}
	return TextOf(path, answer)
}

func (h *realHost) Stat(ctx context.Context, path string) (*program.FileInfo, error) {
	h.runner.step.mention(path)
	answer, err := h.look(ctx, comm.Question{Path: path})
	if err != nil {
		return nil, err
	}
	return InfoOf(path, answer)
}

func (h *realHost) Ask(ctx context.Context, command *program.Step) (answer program.CommandResult, err error) {
	asked, err := h.runner.step.Nested(ctx, command)
	if err != nil {
		return answer, err
	}
	h.runner.step.mention(commandText(value.Map(asked.essentials()...)) + "\n" + asked.Arguments.Get("env").Reveal().String())
	err = h.connected(ctx, func(ctx context.Context, conn comm.Conn) (err error) {
		answer, err = h.runner.step.AnswerTo(ctx, conn, asked)
		return err
	})
	return answer, err
}

func (h *realHost) Do(ctx context.Context, list []*program.Step, check bool) (program.Done, error) {
	operation := h.runner.step
	done := program.Done{Changed: value.Bool(false), Failed: value.Bool(false)}
	for _, declared := range list {
		st, err := operation.Nested(ctx, declared)
		if err != nil {
			return done, err
		}
		result, err := h.runner.observer.Do(ctx, st)
		isHandled := err != nil && ctx.Err() == nil && (!check || st.ContinueOnFailure)
		isAnswer := result.Exited || st.Kind.Returns && result.Returned.Get("changed").Equal(value.Bool(false))
		if result.Changed && (!isHandled || !isAnswer) { // a failure that the operation expects is an answer
			h.changed, done.Changed = true, value.Bool(true)
		}
		if st.Kind.GivesResults && (st.Operation == nil || result.Exited) {
			h.last, done.CommandResult = result, operation.commandResult(result)
		}
		if st.Returns() {
			done.Result = result.Returned
		}
		if err == nil {
			continue
		}
		done.Failed = value.Bool(true)
		if !isHandled {
			return done, operation.FailedIn(st, err)
		}
		if !st.ContinueOnFailure {
			break
		}
	}
	return done, nil
}

// doPlain does the operation's plain step in its place. The operation's own guards and retries stand for the step's.
func (h *realHost) doPlain(ctx context.Context) (err error) {
	operation := h.runner.step
	plain := *operation.Plain
	plain.Endpoint, plain.Machine = operation.Endpoint, operation.Machine
	plain.Creates = ""
	plain.Unless = ""
	plain.Retries = 0
	h.last, err = h.runner.observer.Do(ctx, &plain)
	h.changed = h.last.Changed
	return err
}

// FailedIn says which step of the operation st has failed, unless that is the built-in library's own business.
func (st *Step) FailedIn(nested *Step, err error) error {
	problem := *diag.Diagnostics(err)[0]
	problem.Cause = err
	if st.Standard == "" && (nested.Operation == nil || nested.Standard != "") {
		problem.Summary = nested.Heading(st.scope.Secrets) + ": " + problem.Summary
	}
	if problem.Pos.File != "" && problem.Pos != nested.Pos {
		problem.Notes = append(problem.Notes, diag.Note{Pos: nested.Pos, Text: "called from here"})
	}
	return &problem
}
