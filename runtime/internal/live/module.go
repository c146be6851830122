package live

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/starprov/starprov/comm"
	"github.com/starprov/starprov/internal/ansiblemod"
	"github.com/starprov/starprov/runtime/internal/hostview"
	"github.com/starprov/starprov/runtime/internal/modulerun"
	"github.com/starprov/starprov/runtime/internal/steps"
	"github.com/starprov/starprov/runtime/plan"
	"github.com/starprov/starprov/runtime/value"
)

// moduleDiff is one change, as a module's check mode tells it.
type moduleDiff struct {
	name string
	// before and after are texts, prepared is a diff in the module's own form, and notes says how two dicts differ.
	before, after, prepared string
	notes                   []string
	// pathKey is set if name is a path. isPrivate says that the texts are not to be shown.
	pathKey   pathKey
	isPrivate bool
}

// module foresees one of Ansible's modules by its check mode.
func (s *stepRun) module(ctx context.Context, request modulerun.Request) error {
	st, o := s.step, s.outcome
	s.excuseModuleEdit(ctx, request)
	if s.at.noCommands {
		return &hostview.UnknownError{Cause: "it has live = False"}
	}
	s.asked[s.login.machine] = true
	o.addDoubt(cmp.Or(s.doubtOf(s.login), s.play.machine(s.login.machine).touched))
	report, err := s.checkModule(ctx, request)
	if err != nil {
		return err
	}
	drift := st.Heading(s.play.group.survey.Secrets)
	if !s.at.isCause {
		drift = ""
	}
	failure := report.Err(st.SecretOutput)
	switch {
	case failure != nil: // some modules fail in check mode alone, so this is not sure to fail
		if !s.at.mayFail {
			o.drift = drift
		}
		first, _, _ := strings.Cut(failure.Error(), "\n")
		return &hostview.UnknownError{Cause: "its check mode fails: " + first}
	case report.Skipped():
		if s.unmet != "" {
			o.drift = drift
		}
		return &hostview.UnknownError{Cause: "the module has no check mode for this"}
	case !report.Changed():
		o.returned = st.ModuleResult(report)
		return nil
	}
	o.drift = drift
	o.returned = value.Unknown()
	if s.at.operation != nil {
		o.commands = append(o.commands, st.Heading(s.play.group.survey.Secrets))
	}
	for _, diff := range diffsOf(report.Diff, request) {
		o.moduleDiffs = append(o.moduleDiffs, s.classify(ctx, diff))
	}
	s.runsUnforeseen()
	return nil
}

// checkModule runs a module's check mode once, however many plays ask for it.
func (s *stepRun) checkModule(ctx context.Context, request modulerun.Request) (*modulerun.Report, error) {
	request.Check = true
	limit := s.step.Timeout
	both, err := s.login.GatherWithin(ctx, "module "+s.step.Digest, limit, func(ctx context.Context, conn comm.Conn) (value.Value, error) {
		report, err := modulerun.Run(ctx, conn, request)
		if err != nil {
			return value.Value{}, err
		}
		return value.List(report.Result, report.Diff), nil
	})
	if err != nil {
		return nil, err
	}
	return &modulerun.Report{Result: both.Index(0), Diff: both.Index(1)}, nil
}

// targetOf returns the path that a module's arguments name, or "".
func targetOf(request modulerun.Request) string {
	return cmp.Or(request.Arguments.Get("path").AsString(), request.Arguments.Get("dest").AsString())
}

// excuseModuleEdit keeps a file that a step writes and a module then edits from being drift for ever.
func (s *stepRun) excuseModuleEdit(ctx context.Context, request modulerun.Request) {
	target := targetOf(request)
	if target == "" || ansiblemod.OnlyLooks(request.Module) {
		return
	}
	short := request.Module[strings.LastIndexByte(request.Module, '.')+1:]
	isRemoval := short == "file" && request.Arguments.Get("state").AsString() == "absent"
	edited := edit{path: (&editFinder{dir: request.Dir}).from(target), isRemoval: isRemoval, onlyAttributes: !isRemoval && (short == "file" || short == "acl")}
	if s.play.isIdeal && s.play.machine(s.login.machine).view.IsChanged() {
		s.excuse(ctx, request.Sudo, "module", edited)
	}
}

func diffsOf(given value.Value, request modulerun.Request) []moduleDiff {
	if given.Kind() == value.KindMap {
		given = value.List(given)
	}
	var diffs []moduleDiff
	for item := range given.Items() {
		before, after := item.Get("before"), item.Get("after")
		header := cmp.Or(item.Get("after_header").AsString(), item.Get("before_header").AsString())
		header = strings.TrimSuffix(strings.TrimSuffix(header, " (content)"), " (file attributes)")
		diff := moduleDiff{
			name:     cmp.Or(header, targetOf(request), request.Module),
			before:   before.AsString(),
			after:    after.AsString(),
			prepared: item.Get("prepared").AsString(),
		}
		for _, key := range slices.Compact(slices.Sorted(slices.Values(slices.Concat(value.Keys(before), value.Keys(after))))) {
			if old, now := before.Get(key), after.Get(key); !old.Equal(now) {
				diff.notes = append(diff.notes, fmt.Sprintf("%s %s -> %s", key, old, now))
			}
		}
		if diff.before != diff.after || diff.prepared != "" || len(diff.notes) > 0 {
			diffs = append(diffs, diff)
		}
	}
	return diffs
}

// classify finds out whether the file that a diff is about may hold a secret.
func (s *stepRun) classify(ctx context.Context, diff moduleDiff) moduleDiff {
	request, _ := s.step.ModuleRequest()
	diff.isPrivate = s.at.isSecret
	if diff.before == diff.after {
		return diff
	}
	var trace hostview.Trace
	var now hostview.View
	answer, err := now.As(&s.login.Login, request.Sudo, &trace).Read(ctx, (&editFinder{dir: request.Dir}).from(diff.name))
	s.play.isPending = s.play.isPending || hostview.IsPending(err)
	// Text that is not a file's, as a crontab's is not, has no mode to say that others may read it.
	isOpen := answer.Exists && answer.Mode&0o144 != 0 || !answer.Exists && diff.before == ""
	diff.isPrivate = diff.isPrivate || err != nil || !isOpen
	if len(trace.Seen) > 0 {
		diff.pathKey = pathKey{s.login.machine, trace.Seen[len(trace.Seen)-1]}
		s.changed[diff.pathKey] = true
	}
	return diff
}

func (g *group) moduleDifference(diff moduleDiff) plan.Difference {
	masker := &g.survey.Secrets.Masker
	d := plan.Difference{Path: masker.Text(diff.name), Action: plan.Update}
	notes := strings.Join(diff.notes, "\n")
	all := strings.Join([]string{diff.before, diff.after, diff.prepared, notes}, "\n")
	text := hunks(diff.before, diff.after)
	if diff.isPrivate || g.secretPaths[diff.pathKey] || steps.HoldsKey(all) || masker.Text(all) != all {
		removed, added := changedLines(text)
		d.HiddenRemoved = len(removed) + len(diff.notes)
		d.HiddenAdded = len(added) + len(diff.notes)
		return d
	}
	d.Diff = text
	d.Notes = diff.notes
	for line := range strings.Lines(diff.prepared) {
		if strings.TrimSpace(line) != "" {
			d.Notes = append(d.Notes, strings.TrimSpace(line))
		}
	}
	return d
}
