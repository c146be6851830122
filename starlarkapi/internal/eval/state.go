package eval

import (
	"context"
	"errors"
	"slices"
	"strings"

	"github.com/starprov/starprov/runtime"
	"github.com/starprov/starprov/starlarkapi/internal/deferred"
	"github.com/starprov/starprov/starlarkapi/internal/source"
)

// SetState records where state lives.
func (e *Evaluation) SetState(settings *runtime.StateSettings) error {
	e.state = settings
	if e.stopAtState {
		return deferred.Errorf("%v", deferred.ErrReported).Fatal()
	}
	return nil
}

// ReadStateSettings returns what the script says of its state, or nil if it says nothing. It runs the
// script only as far as state(...), and not at all if there is no such call, so it needs only the
// variables that lead there, and what follows may be broken.
func ReadStateSettings(ctx context.Context, script string, options Options) (*runtime.StateSettings, error) {
	options.Print = nil
	options.UnknownInputs = false
	e, err := newEvaluation(ctx, script, options)
	if err != nil {
		return nil, err
	}
	main, broken := e.open(source.Location{Path: e.Project.script})
	if main == nil {
		return nil, e.Finish(broken)
	}
	whole := main.text
	for err := broken; err != nil; err = e.compile(main) {
		main.text = statementsBefore(main.text, runtime.Diagnostics(err)[0].Pos.Line)
	}
	rest := whole[len(main.text):]
	if !strings.Contains(rest, "state") && !strings.Contains(rest, "load") {
		broken = nil
	}
	if !e.mayCallState(main, map[*scriptFile]bool{}) {
		return nil, e.Finish(broken)
	}
	e.stopAtState = true
	err = e.Engine.Run(func() error { return e.execute(main) })
	main.text = whole
	if e.state != nil {
		return e.state, nil
	}
	if err == nil && broken == nil && !e.stateCalled {
		return nil, nil
	}
	return nil, e.Finish(errors.Join(err, broken))
}

// statementsBefore returns less than text: the top-level statements that end before the given line.
func statementsBefore(text string, line int) string {
	lines := slices.Collect(strings.Lines(text))
	end := max(min(line, len(lines))-1, 0)
	for end > 0 && strings.ContainsAny(lines[end][:1], " \t\n#)]}") {
		end--
	}
	return strings.Join(lines[:end], "")
}

// mayCallState reports whether state is named in a file or what it loads, or one of them cannot be read.
func (e *Evaluation) mayCallState(file *scriptFile, seen map[*scriptFile]bool) bool {
	if seen[file] {
		return false
	}
	seen[file] = true
	if file.unit.Mentions("state") {
		return true
	}
	for module := range file.unit.Imports {
		if loaded, err := e.openModule(file, module); err != nil || e.mayCallState(loaded, seen) {
			return true
		}
	}
	return false
}
