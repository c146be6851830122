package live

import (
	"cmp"
	"context"
	"fmt"
	"slices"

	"github.com/starprov/starprov/comm"
	"github.com/starprov/starprov/runtime/internal/hostview"
	"github.com/starprov/starprov/runtime/internal/steps"
	"github.com/starprov/starprov/runtime/program"
	"github.com/starprov/starprov/runtime/value"
)

// command foresees a command that changes something, or a reboot.
func (s *stepRun) command(ctx context.Context) error {
	st, o := s.step, s.outcome
	// A command is drift only if something has found it to be needed.
	s.at.isCause = s.at.isCause && (s.unmet != "" || s.at.hasLooked && st.ChangedWhen == nil)
	if s.at.operation != nil {
		o.commands = append(o.commands, st.Heading(s.play.group.survey.Secrets))
	}
	if st.ChangedWhen != nil {
		o.giveUp("its changed_when decides")
	} else if s.at.mayFail {
		o.giveUp("it may fail, which is let pass")
	}
	o.isChanged = true
	if st.IsCommand() {
		o.result = unknownResult()
		command, err := st.Command()
		if err != nil {
			return err
		}
		if s.followProgram(ctx, command) {
			return nil
		}
		s.excuseEdits(ctx, command)
	}
	if s.at.isCause {
		o.drift = cmp.Or(s.unmet, s.at.listed.Heading(s.play.group.survey.Secrets))
	}
	s.runsUnforeseen()
	return nil
}

// followProgram carries forward the effect of a standard program, and reports whether it has.
func (s *stepRun) followProgram(ctx context.Context, command comm.Command) bool {
	if len(command.Argv) == 0 {
		return false
	}
	o := s.outcome
	// The command counts as changed whatever it finds, so a doubt about its effect is none about that.
	doubt, known, isFollowed := o.doubt, len(o.changes), false
	err := s.look(func(a hostview.Access) (err error) {
		isFollowed, err = a.Run(ctx, command)
		return err
	})
	s.play.isPending = s.play.isPending || hostview.IsPending(err)
	if isFollowed && err == nil && o.doubt != doubt {
		s.runsUnforeseen()
		o.doubt = doubt
		if !s.play.isIdeal {
			o.changes = o.changes[:known]
		}
	}
	o.doubt = doubt
	return isFollowed && err == nil
}

// runsUnforeseen notes that the step counts as changed, and may change anything on its machine.
func (s *stepRun) runsUnforeseen() {
	s.outcome.isChanged = true
	if name, isKnown := s.machineName(); isKnown {
		s.cloud(name, s.at)
	}
	if s.play.commandIn[s.task.Resource] == "" && s.login != nil {
		s.play.commandIn[s.task.Resource] = s.cause(s.at)
	}
}

// probe runs a read-only command, if anything reads its result.
func (s *stepRun) probe(ctx context.Context) error {
	st, o := s.step, s.outcome
	if s.at.operation == nil && (len(s.at.results) == 0 || !s.play.isIdeal) {
		return nil
	}
	command, err := st.Command()
	if err != nil {
		return err
	}
	output, err := s.ask(ctx, command, st.Timeout)
	if err != nil {
		return err
	}
	if s.at.operation != nil {
		o.result = new(s.at.operation.ResultOf(st, output.Status, output.Stdout, output.Stderr))
	} else {
		s.compareResults(map[program.TaskField]value.Value{
			program.Stdout: output.Stdout.Text(), program.Stderr: output.Stderr.Text(), program.ExitCode: value.Int(int64(output.Status)),
		})
	}
	switch {
	case st.Accepts(output.Status, s.login.Platform):
		return nil
	case st.Retries > 0:
		return &hostview.UnknownError{Cause: "a command of it fails now, and is tried again"}
	}
	return &steps.ExitError{Code: output.Status}
}

// resultsAt returns those of the task's recorded results that its own step with that index gives.
func (r *taskRun) resultsAt(index int) map[program.TaskField]value.Value {
	if len(r.task.Results) == 0 {
		return nil
	}
	st, later := r.task.Steps[index], r.task.Steps[index+1:]
	isOperation := (*steps.Step).Returns
	givesResults := func(st *steps.Step) bool { return st.Kind.GivesResults }
	results := map[program.TaskField]value.Value{}
	for field, recorded := range r.task.Results {
		if field == program.Returned && isOperation(st) && !slices.ContainsFunc(later, isOperation) ||
			field != program.Returned && st.IsCommand() && !slices.ContainsFunc(later, givesResults) {
			results[field] = recorded
		}
	}
	return results
}

// compareResults finds drift in a result that is another than state has.
func (s *stepRun) compareResults(now map[program.TaskField]value.Value) {
	for _, field := range []program.TaskField{program.Stdout, program.Stderr, program.ExitCode, program.Returned} {
		recorded, isRead := s.at.results[field]
		v, isGiven := now[field]
		if isRead && isGiven && s.at.isCause && v.IsKnown() && !v.Reveal().Equal(recorded.Reveal()) {
			s.outcome.drift = cmp.Or(s.outcome.drift, fmt.Sprintf("its %s is another", field))
		}
	}
}
