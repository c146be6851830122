package steps

import (
	"context"

	"github.com/starprov/starprov/comm"
	"github.com/starprov/starprov/runtime/internal/argument"
	"github.com/starprov/starprov/runtime/internal/folders"
	"github.com/starprov/starprov/runtime/program"
	"github.com/starprov/starprov/runtime/provider"
	"github.com/starprov/starprov/runtime/value"
)

// addedKind returns the kind of step that an embedding program's runner carries out.
func addedKind(name program.StepKind, runner provider.StepRunner) *Kind {
	local, ok := runner.(provider.LocalStepRunner)
	isLocal := ok && local.Local()
	return &Kind{
		Name:   name,
		Traits: Traits{Local: isLocal, WritesFiles: isLocal},
		decode: func(a *argument.Reader, _ folders.Set) Action {
			if a.All().Kind() == value.KindMap {
				a.Fail(runner.Check(a.All()))
			}
			return &addedAction{runner: runner, sudo: a.Sudo()}
		},
		rules:    map[string]rule{"sudo": {spell: spellAddedSudo}},
		verbatim: true,
	}
}

// spellAddedSudo leaves out False, which is known to be this one argument's default.
func spellAddedSudo(v value.Value) value.Value {
	if v.Equal(value.Bool(false)) {
		return value.Value{}
	}
	return spellSudo(v)
}

type addedAction struct {
	runner provider.StepRunner
	sudo   string
}

func (a *addedAction) title(_ *Step, essentials value.Value) string {
	return a.runner.Title(essentials)
}

func (*addedAction) text(*Step, value.Value, *Describer) value.Value { return value.String("") }

func (a *addedAction) guardSetting() comm.Command { return comm.Command{Sudo: a.sudo} }

func (a *addedAction) attempt(ctx context.Context, r *runner) (changed bool, err error) {
	err = r.connected(ctx, r.step.Timeout, func(ctx context.Context, conn comm.Conn) (err error) {
		stdout, stderr, done := r.observer.Output()
		defer done()
		call := provider.StepCall{Arguments: r.step.Arguments, Conn: conn, Sudo: a.sudo, Stdout: stdout, Stderr: stderr}
		changed, err = a.runner.Run(ctx, call)
		changed = changed || ctx.Err() != nil || brokeOff(err) // it was cut off
		return err
	})
	return changed, err
}
