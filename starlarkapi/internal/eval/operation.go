package eval

import (
	"context"
	"reflect"
	"slices"

	"go.starlark.net/starlark"

	"github.com/starprov/starprov/internal/fsutil"
	"github.com/starprov/starprov/runtime"
	"github.com/starprov/starprov/starlarkapi/internal/deferred"
	"github.com/starprov/starprov/starlarkapi/internal/param"
	"github.com/starprov/starprov/starlarkapi/internal/source"
)

// StartOperation returns the evaluation of one run of an operation, which may read only the given files
// and folders. It stops at its first error, and shares nothing that changes with e or with other runs.
func (e *Evaluation) StartOperation(ctx context.Context, files []source.Location) *Evaluation {
	run := &Evaluation{
		Project:     e.Project,
		Engine:      deferred.NewEngine(ctx, nil),
		Sources:     map[string]runtime.Source{},
		locals:      map[reflect.Type]any{},
		inOperation: true,
		readable:    files,
	}
	e.secrets.mutex.Lock()
	run.secrets.texts = slices.Clip(e.secrets.texts)
	e.secrets.mutex.Unlock()
	run.Engine.Results = &deferred.Tally{}
	run.Engine.Thread.SetLocal(evaluationKey, run)
	return run
}

// InOperation reports whether e is a run of an operation.
func (e *Evaluation) InOperation() bool { return e.inOperation }

// Masked returns text without the secrets that the script holds.
func (e *Evaluation) Masked(text string) string { return e.secrets.mask(text) }

// CheckReadable refuses a file that a running operation's fingerprint does not cover.
func (e *Evaluation) CheckReadable(at source.Location) *deferred.Problem {
	covers := func(reached source.Location) bool {
		_, inside := fsutil.Within(reached.Path, at.Path)
		return inside
	}
	if !e.inOperation || slices.ContainsFunc(e.readable, covers) {
		return nil
	}
	return deferred.Errorf("the operation uses %s, which the plan could not tell from its code", e.Project.Files.NameOf(at)).
		Hint(`write the name out, at least in part, as in path("conf/%s.ini" % name), or pass path(...) as an argument`)
}

// TextOf returns the text of a script that has been loaded, by its name in positions.
func (p *Project) TextOf(name string) string {
	if file := p.scripts[name]; file != nil {
		return file.text
	}
	return ""
}

// CallOf returns a call without parameters, for a function that is no builtin.
func CallOf(engine *deferred.Engine, name string) (*Call, error) {
	c := &Call{Builtin: &Builtin{}, Name: name, Engine: engine, Eval: Of(engine.Thread)}
	if c.Eval == nil {
		return nil, deferred.Errorf("a function that runs later cannot call %s", name).Safe()
	}
	c.caller, c.Pos = engine.Caller()
	return c, nil
}

// MayCallInOperation reports whether a builtin declares nothing, so that an operation may call it.
func MayCallInOperation(builtin starlark.Callable) bool {
	f, isOurs := builtin.(*function)
	if !isOurs || f.builtin.Pure || f.builtin.Returns == "a step" {
		return true
	}
	return f.receiver != nil && f.receiver.Type() == "host" || param.HasWord("operation path read_file file_sha256 template jinja glob secret", f.builtin.Name)
}
