package deferred

import (
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"
	"sync"

	"go.starlark.net/starlark"
	"go.starlark.net/syntax"

	"github.com/starprov/starprov/runtime"
)

// Problem is an error in a script. [Engine.Diagnose] places it, unless it has a place of its own.
type Problem struct {
	runtime.Diagnostic
	// fatal stops evaluation at once.
	fatal bool
	// safe says that the text holds nothing of any operand.
	safe bool
	// fromFail says that the script called fail(...).
	fromFail bool
}

// Errorf returns a Problem.
func Errorf(format string, args ...any) *Problem {
	return &Problem{Diagnostic: runtime.Diagnostic{Summary: fmt.Sprintf(format, args...)}}
}

// Hint sets what the user should do, if it is not empty.
func (p *Problem) Hint(hint string) *Problem {
	if hint != "" {
		p.Diagnostic.Hint = hint
	}
	return p
}

// At places the problem.
func (p *Problem) At(pos runtime.Pos) *Problem { p.Pos = pos; return p }

// Note points at another place.
func (p *Problem) Note(pos runtime.Pos, text string) *Problem {
	p.Notes = append(p.Notes, runtime.Note{Pos: pos, Text: text})
	return p
}

// Fatal makes the problem stop evaluation.
func (p *Problem) Fatal() *Problem { p.fatal = true; return p }

func (p *Problem) Error() string { return p.Summary }

// Unwrap returns the problem as a diagnostic.
func (p *Problem) Unwrap() error { return &p.Diagnostic }

// ErrReported is the error of an operation on [Failed]: its cause has been reported already.
var ErrReported = errors.New("an earlier error gave a " + failedTypeName)

// MayFollowFailure reports whether a diagnostic reads like one that [Failed] causes. The interpreter
// gives only text, which a script can write too, so this counts only once something has failed.
func MayFollowFailure(diagnostic *runtime.Diagnostic) bool {
	return strings.Contains(diagnostic.Summary, failedTypeName)
}

// unwind carries an error through a panic.
type unwind struct{ error }

// orderError says that the interpreter tried to compare a Value.
type orderError struct{ error }

func (e orderError) Unwrap() error { return e.error }

func (v *Value) cannotWait(user string) error {
	switch {
	case v.node.flags&hasFailure != 0:
		return ErrReported
	case v.needed != nil:
		return v.needed()
	case v.known != nil && v.IsSecret():
		return Errorf("%s cannot be a secret", user).Hint("it would be shown in plans and kept in state; use a value that is not secret")
	case v.known != nil:
		return Errorf("%s cannot be a module's attribute here", user).Hint("pass the value itself, not through the module")
	}
	return Errorf("%s needs %s, which is not known until apply", user, v.reads).Hint(waitHint(v.reads))
}

func waitHint(reads string) string {
	return "to choose a value, use compute(fn, " + reads + ");\nto choose what to declare, use module(..., late = True)"
}

// ReportAndGoOn returns v if err is nil. Otherwise it reports err and returns [Failed] in place of v, so
// that one run finds many errors. It returns an error only if evaluation must stop.
func (e *Engine) ReportAndGoOn(v starlark.Value, err error) (starlark.Value, error) {
	if err == nil {
		return v, nil
	}
	_, unwound := errors.AsType[*starlark.EvalError](err) // the rest of a function was skipped
	problem, isProblem := errors.AsType[*Problem](err)
	if e.Report == nil || unwound || isProblem && problem.fatal || e.ctx.Err() != nil {
		return nil, err
	}
	if !errors.Is(err, ErrReported) {
		for _, diagnostic := range e.Diagnose(err) {
			if !e.Report(diagnostic) {
				return nil, Errorf("%v", ErrReported).Fatal()
			}
		}
	}
	return Failed, nil
}

const maxCallerNotes = 8

// Diagnose places err where it arose, or else where the script now is, and notes the callers.
func (e *Engine) Diagnose(err error) []*runtime.Diagnostic {
	stack := e.Thread.CallStack()
	if failure, ok := errors.AsType[*starlark.EvalError](err); ok {
		stack, err = failure.CallStack, failure.Unwrap()
	}
	var frames []runtime.Pos
	for i := range stack {
		if frame := stack.At(i); frame.Pos.Filename() != hiddenFile {
			frames = append(frames, PosOf(frame.Pos))
		}
	}
	diagnostics := runtime.Diagnostics(err)
	for i, original := range diagnostics {
		diagnostic := *original
		frames := frames
		if diagnostic.Hint == "" && diagnostic.Pos.File == "" && !isScriptsOwn(err) {
			diagnostic.Hint = interpreterHint(diagnostic.Summary)
			frames = e.explainCall(&diagnostic, frames)
		}
		if own := slices.DeleteFunc(slices.Clone(frames), IsStandard); len(own) > 0 {
			frames = own
		}
		for depth, pos := range frames {
			if depth == 0 && (diagnostic.Pos.File == "" || IsStandard(diagnostic.Pos) && !IsStandard(pos)) {
				diagnostic.Pos = pos
			} else if depth > 0 && (depth <= maxCallerNotes || depth == len(frames)-1) {
				diagnostic.Notes = append(diagnostic.Notes, runtime.Note{Pos: pos, Text: "called from here"})
			}
		}
		diagnostics[i] = &diagnostic
	}
	return diagnostics
}

// isScriptsOwn reports whether err may be the text of a fail(...), which no hint of ours fits.
func isScriptsOwn(err error) bool {
	problem, ok := errors.AsType[*Problem](err)
	return ok && problem.fatal
}

// namesOnlyTypes matches the interpreter's errors that quote no value.
var namesOnlyTypes = sync.OnceValue(func() *regexp.Regexp {
	return regexp.MustCompile(`^(unknown binary op: \w+ \S+ \w+|\w+ has no \.\w+ field or method|%\w format requires \w+(: cannot convert \w+ to int|, not \w+)|` +
		`(not enough|too many) arguments for format string|\w+ [<>]=? \w+ not implemented|[\w ]+ by zero)$`)
})

// redacted returns a diagnostic of a computation on secrets without the text that may quote them.
func redacted(diagnostic *runtime.Diagnostic, err error, operation string) *runtime.Diagnostic {
	if problem, ok := errors.AsType[*Problem](err); ok && problem.safe || namesOnlyTypes().MatchString(diagnostic.Summary) {
		return diagnostic
	}
	return &runtime.Diagnostic{
		Pos: diagnostic.Pos, Notes: diagnostic.Notes, Summary: operation + " failed on a secret value",
		Hint: "the reason is hidden, since it may quote the secret; to see it, try a value that is not secret",
	}
}

// Safe says that the problem's text holds nothing of any value, so it may be shown for a secret.
func (p *Problem) Safe() *Problem { p.safe = true; return p }

// PosOf converts a position.
func PosOf(pos syntax.Position) runtime.Pos {
	return runtime.Pos{File: pos.Filename(), Line: int(pos.Line), Column: int(pos.Col)}
}
