// Package madeup runs steps against a host that a test has made up. It starts no command, writes no local
// file and never waits.
package madeup

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/starprov/starprov/runtime/internal/argument"
	"github.com/starprov/starprov/runtime/internal/facts"
	"github.com/starprov/starprov/runtime/internal/modulerun"
	"github.com/starprov/starprov/runtime/internal/problem"
	"github.com/starprov/starprov/runtime/internal/steps"
	"github.com/starprov/starprov/runtime/internal/taskrun"
	"github.com/starprov/starprov/runtime/internal/vault"
	"github.com/starprov/starprov/runtime/plan"
	"github.com/starprov/starprov/runtime/program"
	"github.com/starprov/starprov/runtime/value"
)

// maxReactions bounds notified steps that notify each other in a circle.
const maxReactions = 1000

// errOpaque ends an operation of the built-in library that asks something: no test knows its commands.
var errOpaque = errors.New("only a real host can answer this")

// host is the made-up host during one task.
type host struct {
	secrets *vault.Vault
	facts   value.Value
	files   files
	answers []answer

	notices taskrun.Notices
	due     []taskrun.Reaction
	applied plan.Applied
}

// outcome is how one step ended.
type outcome struct {
	changed  bool
	command  program.CommandResult
	returned value.Value
}

// Apply runs a task's steps, and then those that they notify.
func Apply(ctx context.Context, given *plan.MadeUpHost, list []*steps.Step, secrets *vault.Vault) (*plan.Applied, error) {
	h := &host{secrets: secrets, facts: given.Facts}
	var filesErr, answersErr error
	h.files, filesErr = readFiles(given.Files)
	h.answers, answersErr = readAnswers(given.Answers)
	if err := errors.Join(filesErr, answersErr, checkKeys("a host's facts", given.Facts, facts.Names()...)); err != nil {
		return nil, err
	}
	for _, st := range list {
		ended, err := h.runListed(ctx, st)
		if err != nil {
			return nil, err
		}
		if st.Returns() {
			h.applied.Result = ended.returned
		}
	}
	for count := 0; len(h.due) > 0; count++ {
		next := h.notices.Ordered(h.due)[0]
		if count == maxReactions {
			return nil, problem.New(next.Step.Pos, "%s is notified again and again", next.Heading).WithHint("notified steps notify each other in a circle")
		}
		h.due = slices.DeleteFunc(h.due, func(r taskrun.Reaction) bool { return r.Key == next.Key })
		if _, err := h.runListed(ctx, next.Step); err != nil {
			return nil, err
		}
	}
	h.applied.Files = h.files.texts()
	return &h.applied, nil
}

func (h *host) runListed(ctx context.Context, st *steps.Step) (outcome, error) {
	if !st.Arguments.IsKnown() {
		return outcome{}, problem.New(st.Pos, "%s has a value that is not known", st.Heading(h.secrets)).WithHint("give it in mocks")
	}
	st = new(*st)
	st.Machine = steps.OwnMachine // a plan cannot tell it yet, and equal notified steps go by it
	for i, notified := range st.Notify {
		st.Notify[i] = new(*notified)
		st.Notify[i].Machine = steps.OwnMachine
	}
	ended, err := h.run(ctx, st, true)
	h.applied.Changed = h.applied.Changed || ended.changed
	if st.ContinueOnFailure && isFailure(err) {
		err = nil
	}
	return ended, problem.Locate(err, "", st.Pos, nil)
}

// isFailure tells a step that failed from a test that lacks something.
func isFailure(err error) bool { return err != nil && !errors.Is(err, errUnanswered) }

// run runs one step. With isListed, the test sees it among the steps that ran.
func (h *host) run(ctx context.Context, st *steps.Step, isListed bool) (outcome, error) {
	h.notices.Add([]*steps.Step{st}, false, h.secrets)
	if skipped, err := h.isSkipped(st); skipped || err != nil {
		return outcome{}, err
	}
	if isListed && (st.Operation == nil || st.Standard != "") {
		h.list(st)
	}
	ended, err := h.attempt(ctx, st)
	ended.changed = ended.changed && !st.ReadOnly
	if ended.changed && err == nil {
		for _, reaction := range taskrun.ReactionsTo(st, false, h.secrets) {
			if !slices.ContainsFunc(h.due, func(r taskrun.Reaction) bool { return r.Key == reaction.Key }) {
				h.due = append(h.due, reaction)
			}
		}
	}
	return ended, err
}

func (h *host) list(st *steps.Step) {
	if st.Standard != "" || st.Kind.Returns {
		h.applied.Commands = append(h.applied.Commands, st.Title(h.secrets))
	} else if st.Kind.GivesResults {
		h.applied.Commands = append(h.applied.Commands, commandText(st))
	}
	if st.Plain != nil {
		st = st.Plain
	}
	h.applied.Steps = append(h.applied.Steps, plan.SimulatedStep{Step: &program.Step{Pos: st.Pos, Kind: st.Kind.Name}, Arguments: st.Arguments})
}

func (h *host) isSkipped(st *steps.Step) (bool, error) {
	if st.Creates != "" && h.files.look(st.Creates, true).Exists {
		return true, nil
	}
	if st.Unless == "" {
		return false, nil
	}
	given, found := h.answerTo(st.Unless)
	if !found {
		return false, unanswered(st.Unless)
	}
	return given.exitCode == 0, nil
}

func (h *host) attempt(ctx context.Context, st *steps.Step) (outcome, error) {
	switch {
	case st.Operation != nil:
		return h.operate(ctx, st)
	case st.Kind.Returns:
		return h.runModule(st)
	case st.Kind.Name == program.File:
		changed, err := h.files.write(st)
		return outcome{changed: changed}, err
	case st.Standard != "":
		return h.execute(ctx, st, st.Title(h.secrets))
	case st.Kind.GivesResults:
		return h.execute(ctx, st, commandText(st))
	}
	return outcome{changed: true}, nil
}

// execute takes a command without an answer to succeed, and to print nothing.
func (h *host) execute(ctx context.Context, st *steps.Step, command string) (outcome, error) {
	given, _ := h.answerTo(command)
	ended := outcome{changed: st.Standard == "" || given.stdout != "unchanged", command: given.result()}
	accepted := argument.NewReader("", st.Arguments).Texts("ok_codes")
	if !slices.Contains(accepted, fmt.Sprint(given.exitCode)) && (len(accepted) > 0 || given.exitCode != 0) {
		return outcome{command: ended.command}, &steps.ExitError{Code: given.exitCode}
	}
	if st.ChangedWhen == nil {
		return ended, nil
	}
	result := ended.command
	changed, err := st.ChangedWhen(ctx, []value.Value{value.MapFrom([]string{"stdout", "stderr", "exit_code"}, []value.Value{result.Stdout, result.Stderr, result.ExitCode})})
	ended.changed = changed.AsBool()
	return ended, err
}

// followedFunctions are those of @std that need no more of a host than its files. The others stand as their titles.
var followedFunctions = []string{
	"@std//files.star:line_in_file", "@std//files.star:block_in_file", "@std//files.star:replace_in_file", "@std//files.star:ini_value",
	"@std//systemd.star:unit", "@std//systemd.star:timer", "@std//users.star:sudoers",
}

// runModule takes one of Ansible's modules to change something, unless its title has the answer "unchanged" or a result in JSON.
func (h *host) runModule(st *steps.Step) (outcome, error) {
	given, _ := h.answerTo(st.Title(h.secrets))
	var result value.Value
	if result.UnmarshalJSON([]byte(given.stdout)) != nil || result.Kind() != value.KindMap {
		result = value.Map(value.Field{Key: "changed", Value: value.Bool(given.stdout != "unchanged")})
	}
	result = value.With(result, "changed", value.Bool(result.Get("changed").AsBool()))
	result = value.With(result, "failed", value.Bool(given.exitCode != 0 || result.Get("failed").AsBool()))
	report := &modulerun.Report{Result: result}
	return outcome{changed: report.Changed(), returned: st.ModuleResult(report)}, report.Err(st.SecretOutput)
}

func (h *host) operate(ctx context.Context, st *steps.Step) (outcome, error) {
	if st.Standard != "" && !slices.Contains(followedFunctions, st.Standard) {
		return h.execute(ctx, st, st.Title(h.secrets))
	}
	view := &operationHost{host: h, step: st}
	returned, err := st.Operate(ctx, view)
	if view.isOpaque {
		return h.execute(ctx, st, st.Title(h.secrets))
	}
	view.ended.returned = returned
	return view.ended, err
}

// operationHost is the [program.Host] of one operation.
type operationHost struct {
	host     *host
	step     *steps.Step
	ended    outcome
	isOpaque bool
}

func (o *operationHost) Facts(context.Context) (value.Value, error) { return o.host.facts, nil }

func (o *operationHost) Read(_ context.Context, path string) (value.Value, error) {
	return steps.TextOf(path, o.host.files.look(path, true))
}

func (o *operationHost) Stat(_ context.Context, path string) (*program.FileInfo, error) {
	return steps.InfoOf(path, o.host.files.look(path, false))
}

// Print implements [program.Printer].
func (o *operationHost) Print(text string) {
	if o.step.Standard == "" {
		o.host.applied.Printed = append(o.host.applied.Printed, text)
	}
}

func (o *operationHost) Ask(ctx context.Context, command *program.Step) (program.CommandResult, error) {
	if o.step.Standard != "" {
		o.isOpaque = true
		return program.CommandResult{}, errOpaque
	}
	asked, err := o.step.Nested(ctx, command)
	if err != nil {
		return program.CommandResult{}, err
	}
	given, found := o.host.answerTo(commandText(asked))
	if !found {
		return program.CommandResult{}, unanswered(commandText(asked))
	}
	return given.result(), nil
}

func (o *operationHost) Do(ctx context.Context, list []*program.Step, check bool) (program.Done, error) {
	done := program.Done{Changed: value.Bool(false), Failed: value.Bool(false)}
	nested, err := o.step.AllNested(ctx, list)
	if err != nil {
		return done, err
	}
	for _, st := range nested {
		ended, err := o.host.run(ctx, st, o.step.Standard == "")
		if ended.changed {
			o.ended.changed, done.Changed = true, value.Bool(true)
		}
		if !ended.command.ExitCode.IsNull() {
			o.ended.command, done.CommandResult = ended.command, ended.command
		}
		if st.Returns() {
			done.Result = ended.returned
		}
		if err == nil {
			continue
		}
		done.Failed = value.Bool(true)
		if !isFailure(err) || check && !st.ContinueOnFailure {
			return done, o.step.FailedIn(st, err)
		}
		if !st.ContinueOnFailure {
			break
		}
	}
	return done, nil
}

func (o *operationHost) Own(_ context.Context, thing program.Thing) error {
	if thing.Origin == program.JustMade || thing.Origin == program.Made {
		o.host.applied.Owned = append(o.host.applied.Owned, thing.Key.AsString())
	}
	return nil
}
