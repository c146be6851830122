package starlarkapi

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"strings"

	"go.starlark.net/starlark"

	"github.com/starprov/starprov/internal/fsutil"
	"github.com/starprov/starprov/runtime"
	"github.com/starprov/starprov/starlarkapi/internal/deferred"
)

func stateBuiltins() []Builtin {
	return []Builtin{{
		Name: "state", Run: declareState,
		Doc: "Says where state lives, and who may read it. Call it once, near the top of the script.",
		Params: []Param{
			{Name: "location", Type: TypeString, Doc: "A path, or a `postgres://` or `s3://` URL. Without it, state stays under `.starprov/`."},
			{Name: "recipients", Type: typeStrings, Default: "[]", Doc: "The age recipients that it is encrypted to."},
		},
		Example: `state("s3://example-state/web")`,
	}}
}

func declareState(c *Call) (starlark.Value, error) {
	if c.e.late {
		return nil, c.errorf("", "a late module cannot say where state lives").Hint("call state(...) at the top of the script").Fatal()
	}
	location, locationErr := c.constant("location", true)
	recipients, recipientsErr := c.constant("recipients", true)
	if err := cmp.Or(locationErr, recipientsErr, c.notEmpty("location"), c.e.claim("state(...)", c.pos)); err != nil {
		return nil, err
	}
	settings := &runtime.StateSettings{Pos: c.pos, Location: location.AsString()}
	if settings.Location != "" && !strings.Contains(settings.Location, "://") {
		settings.Location = fsutil.Resolve(c.e.dir, settings.Location)
	}
	for recipient := range recipients.Items() {
		settings.Recipients = append(settings.Recipients, recipient.AsString())
	}
	if c.e.state = settings; c.e.stopAtState {
		return nil, deferred.Errorf("%v", deferred.ErrReported).Fatal()
	}
	return starlark.None, nil
}

// ReadStateSettings returns what the script says of its state, or nil if it says nothing. It runs the
// script only as far as state(...), and not at all if there is no such call, so it needs only the
// variables that lead there, and what follows may be broken.
func ReadStateSettings(ctx context.Context, script string, options Options) (*runtime.StateSettings, error) {
	options.Print, options.UnknownInputs = nil, false
	e, err := newEvaluation(ctx, script, options)
	if err != nil {
		return nil, err
	}
	main, broken := e.open(location{path: e.script})
	if main == nil {
		return nil, e.finish(broken)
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
		return nil, e.finish(broken)
	}
	e.stopAtState = true
	err = e.engine.Run(func() error { return e.execute(main) })
	if main.text = whole; e.state != nil {
		return e.state, nil
	}
	if err == nil && broken == nil && !e.stateCalled {
		return nil, nil
	}
	return nil, e.finish(errors.Join(err, broken))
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
func (e *evaluation) mayCallState(file *scriptFile, seen map[*scriptFile]bool) bool {
	if seen[file] {
		return false
	}
	if seen[file] = true; file.unit.Mentions("state") {
		return true
	}
	for module := range file.unit.Imports {
		if loaded, err := e.openModule(file, module); err != nil || e.mayCallState(loaded, seen) {
			return true
		}
	}
	return false
}
