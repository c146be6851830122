package steps

import (
	"context"
	"errors"

	"github.com/starprov/starprov/runtime/program"
	"github.com/starprov/starprov/runtime/value"
)

// Survey tells a step's Keeper what the step declares, and changes nothing on the host: an operation gets
// true answers to its questions, and none of its steps runs. The error wraps [program.ErrUnforeseen] if it
// cannot go on without the output of one.
func Survey(ctx context.Context, st *Step, host Host) error {
	r := &runner{step: st, action: st.Action, host: host}
	_, err := host.Conn(ctx)
	if err != nil {
		return err
	}
	if st.Operation == nil {
		_, _, err = r.declarePaths(ctx, false)
	} else {
		st.Keeper.Call(st)
		err = within(ctx, st.Timeout, func(ctx context.Context) error {
			_, err := st.Operate(ctx, surveyHost{&realHost{runner: r}})
			return err
		})
	}
	if st.Standard != "" && errors.Is(err, program.ErrUnforeseen) {
		err = nil // the built-in library declares its things before it does any step
	}
	st.Keeper.End(st, err == nil)
	return err
}

// surveyHost answers as a host would on which the operation has done its work before.
type surveyHost struct{ *realHost }

// Print implements [program.Printer].
func (surveyHost) Print(string) {}

func (h surveyHost) Own(ctx context.Context, thing program.Thing) error {
	if thing.Origin == program.Removed {
		return nil
	}
	thing.Origin = program.Found
	return h.realHost.Own(ctx, thing)
}

func (h surveyHost) Do(ctx context.Context, list []*program.Step, _ bool) (program.Done, error) {
	done := program.Done{Changed: value.Bool(false), Failed: value.Bool(false)}
	for _, declared := range list {
		st, err := h.runner.step.Nested(ctx, declared)
		if err != nil {
			return done, err
		}
		if st.Kind.GivesResults {
			done.CommandResult = program.CommandResult{Stdout: value.Unknown(), Stderr: value.Unknown(), ExitCode: value.Unknown()}
		}
		switch {
		case st.MayDeclare():
			done.Result = value.Unknown()
			err = Survey(ctx, st, h.runner.host)
		case st.ReadOnly && st.Kind == remoteExecKind:
			done.CommandResult, err = h.Ask(ctx, declared)
		case st.SurelyChanges():
			done.Changed = value.Bool(true)
		}
		if err != nil {
			return done, err
		}
	}
	return done, nil
}
