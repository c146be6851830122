package live

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"time"

	"github.com/starprov/starprov/comm"
	"github.com/starprov/starprov/runtime/diag"
	"github.com/starprov/starprov/runtime/internal/hostview"
	"github.com/starprov/starprov/runtime/internal/problem"
	"github.com/starprov/starprov/runtime/internal/steps"
	"github.com/starprov/starprov/runtime/internal/taskrun"
	"github.com/starprov/starprov/runtime/internal/tunnel"
	"github.com/starprov/starprov/runtime/program"
	"github.com/starprov/starprov/runtime/value"
)

// position says where a step stands in its task, and what it inherits from there.
type position struct {
	// listed is the step itself, or the outermost operation that does it. label says which of the task's that is.
	listed *steps.Step
	label  string
	// operation is the one that does the step, if any.
	operation *steps.Step
	// isNested says that an operation has named it.
	isNested bool
	// doubt says why it may not run at all.
	doubt string
	// isCause says that it can be a cause of drift, and hasLooked that an operation does it after a look at the host.
	isCause, hasLooked bool
	// noCommands says that the plan runs none for it.
	noCommands bool
	isSecret   bool
	// mayFail says that its failure would not end the task.
	mayFail bool
	// results holds those of the task's recorded results that the step gives.
	results map[program.TaskField]value.Value
}

// stepRun is one step in a play.
type stepRun struct {
	*taskRun
	step    *steps.Step
	at      position
	login   *login
	outcome *outcome
	// isContained says that the view has all that the step may change, also if it is in doubt.
	isContained bool
	// unmet says which guard does not hold.
	unmet string
}

// playStep foresees a step, and carries its effects forward.
func (r *taskRun) playStep(ctx context.Context, st *steps.Step, at position) *outcome {
	at.isCause = at.isCause && !st.NoLive
	at.noCommands = at.noCommands || st.NoLive
	at.isSecret = at.isSecret || st.HasSecretResults() || st.IsPrivate()
	at.mayFail = at.mayFail || st.ContinueOnFailure
	s := &stepRun{taskRun: r, step: st, at: at, login: r.play.group.loginTo(st.Endpoint, r.task)}
	s.outcome = &outcome{doubt: at.doubt, isReadOnly: st.ReadOnly}
	if s.login != nil {
		s.login.Dial(ctx) // an operation may be the first to have a step on this machine
	}
	if destination := st.Destination(); r.task.Declares != nil && destination.AsString() != "" {
		things, _ := st.Paths(steps.Login{})
		for _, thing := range things {
			r.declare(thing.Key)
		}
	}
	s.noteError(s.foresee(ctx))
	o := s.outcome
	if o.isUnknown && st.Kind.GivesResults {
		o.result = unknownResult()
	}
	if o.isUnknown && st.Returns() {
		o.returned = value.Unknown()
	}
	if name, isKnown := s.machineName(); isKnown && o.doubt != "" && !o.isReadOnly && !s.isContained {
		r.cloud(name, at)
	}
	s.notifyOthers()
	return o
}

func (s *stepRun) machineName() (string, bool) {
	if s.login != nil {
		return s.login.machine, true
	}
	return s.step.Endpoint.Machine()
}

func (s *stepRun) foresee(ctx context.Context) error {
	st, o := s.step, s.outcome
	switch {
	case s.login == nil && st.SurelyChanges():
		s.runsUnforeseen()
		return nil
	case s.login == nil:
		o.isPartial = true
		return &hostview.UnknownError{Cause: "its machine is not known until apply"}
	case s.login.Err != nil:
		s.noteUnreachable()
		return nil
	case !s.login.CanLook:
		o.isReadOnly = false
		s.warnCannotLook()
		return &hostview.UnknownError{Cause: "its kind of connection cannot look at the host"}
	}
	if upload, isFile := st.Upload(); isFile && upload.Entries == nil {
		return s.uploadUnknown(ctx, upload, "its content is not known until apply")
	}
	if !st.Arguments.IsKnown() || st.Source != "" && st.Tree == nil {
		if st.IsCommand() && !st.ReadOnly && st.ChangedWhen == nil && s.hasNone("creates", "unless", "on_failure", "read_only") {
			s.runsUnforeseen()
			return nil
		}
		o.isPartial = true
		return &hostview.UnknownError{Cause: "it has inputs that are not known until apply"}
	}
	if st.Kind.Local && tunnel.HasLabel(st.Arguments) {
		return &hostview.UnknownError{Cause: "it uses a tunnel, which only apply opens for a step"}
	}
	if err := s.checkGuards(ctx); err != nil || o.skipped != "" {
		return err
	}
	upload, isFile := st.Upload()
	download, isDownload := st.Download()
	request, isModule := st.ModuleRequest()
	switch {
	case isModule:
		return s.module(ctx, request)
	case isFile:
		return s.upload(ctx, upload)
	case isDownload:
		return s.download(ctx, download)
	case st.Operation != nil:
		return s.operate(ctx)
	case st.ReadOnly && st.IsCommand():
		return s.probe(ctx)
	case st.ReadOnly && s.at.operation != nil && s.at.mayFail:
		return &hostview.UnknownError{Cause: "a step of it that only apply runs may fail"}
	case st.Kind.Name == program.WaitFor && st.Arguments.Get("path").AsString() != "":
		return s.awaitPath(ctx, st.Arguments.Get("path").AsString())
	case st.ReadOnly:
		return nil
	case st.IsCommand() || st.Kind.Restarts:
		return s.command(ctx)
	}
	return &hostview.UnknownError{Cause: "a step of this kind cannot be foreseen"}
}

func (s *stepRun) hasNone(arguments ...string) bool {
	for _, name := range arguments {
		if !s.step.Arguments.Get(name).IsNull() {
			return false
		}
	}
	return s.step.Arguments.Kind() != value.KindUnknown
}

// noteError makes of an error a doubt, and keeps it if the step is sure to meet it.
func (s *stepRun) noteError(err error) {
	o := s.outcome
	unknown, isUnknown := errors.AsType[*hostview.UnknownError](err)
	switch {
	case err == nil:
	case hostview.IsPending(err):
		s.play.isPending = true
		o.giveUp("it is still to be looked at")
	case isUnknown:
		o.giveUp(unknown.Cause)
	case errors.Is(err, program.ErrUnforeseen):
		o.giveUp("it reads the result of a command that only apply runs")
	default:
		s.noteFailure(err)
	}
}

func (s *stepRun) noteFailure(err error) {
	o := s.outcome
	cause := diag.Diagnostics(err)[0]
	fails := "it fails as the host is now: " + cause.Summary
	if s.at.isCause && !s.at.mayFail && s.at.operation == nil {
		o.drift = cmp.Or(o.drift, s.at.label+" fails")
	}
	switch {
	case s.at.operation != nil: // which has yet to say what it makes of that
		o.err = err
		if s.at.mayFail && !o.isReadOnly {
			o.giveUp(fails)
		}
		return
	case o.doubt != "":
		o.doubt += "; " + fails
	case !s.at.mayFail:
		d := *diag.Diagnostics(s.step.OnItsHost(err))[0]
		d.Summary = fmt.Sprintf("%s (%s) would fail: %s", s.at.label, s.step.Heading(s.play.group.survey.Secrets), d.Summary)
		if d.Pos.File != "" && d.Pos != s.step.Pos {
			d.Notes = append(d.Notes, diag.Note{Pos: s.step.Pos, Text: "called from here"})
		}
		d.Pos = cmp.Or(d.Pos, s.step.Pos)
		d.Address = s.task.Address.String()
		o.err = &d
	}
	o.isCutShort = true
	o.giveUp(fails)
}

func (s *stepRun) noteUnreachable() {
	o, label := s.outcome, s.step.Endpoint.Label()
	o.isReadOnly = false
	o.giveUp(label + " cannot be reached")
	// A step that runs first may well start the machine, or make the login.
	cause := cmp.Or(s.task.Doubt, s.play.commandIn[s.task.Resource])
	if cause != "" && !s.play.isIdeal {
		o.doubt += " yet, and " + cause
		return
	}
	d := *diag.Diagnostics(s.login.Err)[0]
	d.Summary = "cannot look at " + label + ": " + d.Summary
	d.Pos, d.Address = s.step.Endpoint.Pos, s.task.Resource.String()
	o.err, o.isUnreachable = &d, true
}

func (s *stepRun) warnCannotLook() {
	if len(s.warnings) == 0 {
		summary := "%s is not looked at: its kind of connection cannot do that"
		s.warnings = append(s.warnings, problem.New(s.step.Endpoint.Pos, summary, s.step.Endpoint.Label()).
			WithHint("the program that adds it can have it implement comm.Looker").Diagnostic())
	}
}

// notifyOthers makes due what the step notifies, if it changes something or may.
func (s *stepRun) notifyOthers() {
	secrets := s.play.group.survey.Secrets
	likelihood := s.outcome.likelihood()
	if s.play.isIdeal && !s.outcome.isChanged || likelihood == No || len(s.step.Notify) == 0 {
		return
	}
	doubt := ""
	if likelihood == Maybe {
		doubt = "it runs only if " + s.step.Heading(secrets) + " changes something"
	}
	s.notices.Add([]*steps.Step{s.step}, s.at.isNested, secrets)
	for _, reaction := range taskrun.ReactionsTo(s.step, s.at.isNested, secrets) {
		s.notify(reaction, doubt)
	}
}

// look has work use the view of the step's machine, and takes up what that has seen and changed.
func (s *stepRun) look(work func(hostview.Access) error) error {
	return s.lookAt(s.login, s.step.Sudo(), work)
}

func (s *stepRun) lookAt(l *login, sudo string, work func(hostview.Access) error) error {
	p, o := s.play, s.outcome
	m := p.machine(l.machine)
	var trace hostview.Trace
	err := work(m.view.As(&l.Login, sudo, &trace))
	o.addDoubt(cmp.Or(s.doubtOf(l), trace.Doubt))
	if o.doubt == "" && trace.Aside != "" && !o.isChanged && len(trace.Changes) == 0 {
		o.doubt = trace.Aside
		s.isContained = true
	}
	if errors.Is(err, fs.ErrPermission) {
		o.addDoubt(m.touched) // a change of mode may open the way
	}
	for _, key := range trace.Seen {
		s.seen[pathKey{l.machine, key}] = true
		if s.at.isSecret {
			p.group.secretPaths[pathKey{l.machine, key}] = true
		}
	}
	for _, c := range trace.Changes {
		key := pathKey{l.machine, c.Key}
		o.changes = append(o.changes, change{Change: c, pathKey: key, isCause: s.at.isCause})
		s.changed[key] = true
		p.hasExemptChanges = p.hasExemptChanges || !s.at.isCause
	}
	if len(trace.Changes) > 0 {
		o.isChanged = true
		s.written[l.machine] = append(s.written[l.machine], trace.Changes...)
		if m.touched == "" {
			m.touched = s.cause(s.at)
		}
	}
	return err
}

// ask returns what a command that changes nothing gives now.
func (s *stepRun) ask(ctx context.Context, command comm.Command, limit time.Duration) (*hostview.Output, error) {
	if s.at.noCommands {
		return nil, &hostview.UnknownError{Cause: "it has live = False"}
	}
	s.asked[s.login.machine] = true
	s.outcome.addDoubt(cmp.Or(s.doubtOf(s.login), s.play.machine(s.login.machine).touched))
	return s.login.Run(ctx, command, limit)
}

// checkGuards sets the outcome's skipped if a guard holds.
func (s *stepRun) checkGuards(ctx context.Context) error {
	st, o := s.step, s.outcome
	if st.ReadOnly && s.at.operation == nil && len(s.at.results) == 0 {
		return nil
	}
	if st.Creates != "" {
		exists := false
		err := s.look(func(a hostview.Access) (err error) {
			exists, err = a.Exists(ctx, st.CreatesPath())
			return err
		})
		if err != nil {
			return fmt.Errorf("checking `creates`: %w", err)
		}
		if exists {
			o.skipped = st.Creates + " exists"
			return nil
		}
		s.unmet = st.Creates + " is missing"
	}
	if st.Unless != "" {
		output, err := s.ask(ctx, st.UnlessCommand(s.login.Platform), st.Timeout)
		if err != nil {
			return fmt.Errorf("checking `unless`: %w", err)
		}
		if steps.UnlessHolds(s.login.Platform, output.Status, output.Stdout.Text().AsString()) {
			o.skipped = "`unless` succeeds"
			return nil
		}
		s.unmet = cmp.Or(s.unmet, "`unless` of "+s.at.label+" fails")
	}
	return nil
}
