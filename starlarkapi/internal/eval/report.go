package eval

import (
	"cmp"
	"errors"
	"io/fs"
	"slices"
	"strings"

	"github.com/starprov/starprov/runtime"
	"github.com/starprov/starprov/starlarkapi/internal/deferred"
	"github.com/starprov/starprov/starlarkapi/internal/source"
)

// report keeps an error, unless the same line gave it before, and says whether to go on.
func (e *Evaluation) report(problem *runtime.Diagnostic) bool {
	place := problem.Pos.String() + " " + problem.Argument
	if len(problem.Notes) > 0 {
		place += " " + problem.Notes[len(problem.Notes)-1].Pos.String()
	}
	e.reports[place]++
	if e.reports[place] == 1 {
		e.problems = append(e.problems, problem)
	}
	return len(e.problems) < source.MaxErrors && e.reports[place] < 100*source.MaxErrors
}

// Finish ends an evaluation that stopped with err, and returns all its errors as the user sees them.
func (e *Evaluation) Finish(err error) error {
	if err == nil && len(e.problems) == 0 && !e.LacksInput {
		e.warnOfUnused()
	}
	e.finished = true
	if cancelled := e.Engine.Context().Err(); cancelled != nil {
		return cancelled
	}
	problems := slices.Concat(e.problems, runtime.Diagnostics(e.Engine.CheckCaptures()), e.causes(err))
	e.Engine.Release()
	return e.present(problems)
}

// causes returns the diagnostics of err, without those that are only a consequence of an error that has
// been reported already.
func (e *Evaluation) causes(err error) []*runtime.Diagnostic {
	problems := runtime.Diagnostics(err)
	for scope := e; scope != nil; scope = scope.Parent {
		if len(scope.problems) > 0 || scope.LacksInput {
			return slices.DeleteFunc(problems, deferred.MayFollowFailure)
		}
	}
	return problems
}

// present sorts diagnostics by line within each file, masks them and quotes their lines.
func (e *Evaluation) present(problems []*runtime.Diagnostic) error {
	rank := map[string]int{}
	lines := map[string][]string{}
	for _, problem := range problems {
		if _, seen := rank[problem.Pos.File]; !seen {
			rank[problem.Pos.File] = len(rank)
			if file := e.Project.scripts[problem.Pos.File]; file != nil {
				lines[file.name] = strings.Split(e.quotable(file), "\n")
			}
		}
	}
	slices.SortStableFunc(problems, func(a, b *runtime.Diagnostic) int {
		return cmp.Or(rank[a.Pos.File]-rank[b.Pos.File], a.Pos.Line-b.Pos.Line, a.Pos.Column-b.Pos.Column)
	})
	var all []error
	for _, problem := range problems {
		problem.Summary = Shorten(e.secrets.mask(problem.Summary))
		problem.Detail = e.secrets.mask(problem.Detail)
		problem.Hint = e.secrets.mask(problem.Hint)
		if line := problem.Pos.Line; problem.Source == "" && line > 0 && line <= len(lines[problem.Pos.File]) {
			problem.Source = source.Quotable(lines[problem.Pos.File][line-1])
		}
		all = append(all, problem)
	}
	return errors.Join(all...)
}

// Shorten cuts a message that quotes a huge value.
func Shorten(message string) string {
	const longest = 2000
	if len(message) <= longest {
		return message
	}
	return strings.ToValidUTF8(message[:longest], "") + "..."
}

func (e *Evaluation) print(pos runtime.Pos, text string) {
	if e.Project.Options.Print != nil {
		e.Project.printing.Lock()
		defer e.Project.printing.Unlock()
		e.Project.Options.Print(pos, e.secrets.mask(text))
	}
}

// checkFaulty runs Options.Check on what a script with errors did manage to declare, and returns the
// errors of both.
func (e *Evaluation) checkFaulty(own error) error {
	problems := runtime.Diagnostics(own)
	if len(problems) >= source.MaxErrors {
		return own
	}
	program := e.Program()
	program.Moves = nil // their targets may be among what failed
	more := slices.DeleteFunc(runtime.Diagnostics(e.Project.Options.Check(program)), func(problem *runtime.Diagnostic) bool {
		return e.lacksWait && errors.Is(problem, fs.ErrNotExist) || // what was to make the file failed
			slices.ContainsFunc(problems, func(known *runtime.Diagnostic) bool { return known.Pos == problem.Pos })
	})
	if cancelled := e.Engine.Context().Err(); cancelled != nil {
		return cancelled
	}
	return e.present(append(problems, more...))
}
