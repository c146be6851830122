package files

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"strconv"

	"go.starlark.net/starlark"

	"github.com/starprov/starprov/runtime"
	"github.com/starprov/starprov/starlarkapi/internal/deferred"
	"github.com/starprov/starprov/starlarkapi/internal/eval"
	"github.com/starprov/starprov/starlarkapi/internal/param"
	"github.com/starprov/starprov/starlarkapi/internal/source"
)

// reader gives what a builtin makes of a file.
type reader func(ctx context.Context, at source.Location) (string, *deferred.Problem)

func readFile(c *eval.Call) (starlark.Value, error) {
	files := c.Eval.Project.Files
	later := func(_ context.Context, at source.Location) (string, *deferred.Problem) { return files.ReadText(at) }
	return readNowOrLater(c, later, func(missingHint string) (string, error) {
		file, err := readNow(c, missingHint)
		if err != nil {
			return "", err
		}
		return file.text, nil
	})
}

// hashes holds what file_sha256 has given in one evaluation, by path.
type hashes struct{ of map[string]string }

func hashFile(c *eval.Call) (starlark.Value, error) {
	files := c.Eval.Project.Files
	return readNowOrLater(c, files.Hash, func(missingHint string) (string, error) {
		at := files.Locate(c.Text("path"))
		known := eval.Local[hashes](c.Eval)
		if sum, found := known.of[at.Path]; found {
			return sum, nil
		}
		sum, problem := files.Hash(c.Engine.Context(), at)
		if problem := cmp.Or(problem, c.Eval.CheckReadable(at)); problem != nil {
			return "", explainUnread(c, problem, missingHint)
		}
		if known.of == nil {
			known.of = map[string]string{}
		}
		known.of[at.Path] = sum
		c.Eval.Sources["the bytes of "+files.NameOf(at)] = runtime.Source{SHA256: sum}
		return sum, nil
	})
}

// readNowOrLater calls now, unless the arguments path and depends_on make the file wait.
func readNowOrLater(c *eval.Call, later reader, now func(missingHint string) (string, error)) (starlark.Value, error) {
	waits, err := c.DependsOn()
	if err != nil {
		return nil, err
	}
	function := c.Builtin.Name
	deferredPath, isDeferred := c.Argument("path").(*deferred.Value)
	if len(waits) == 0 && !isDeferred {
		text, err := now("if a task makes the file, write " + function + "(path, depends_on = [task])")
		return starlark.String(text), err
	}
	if c.Eval.InOperation() {
		return nil, c.Errorf("path", "in an operation, the path cannot be secret")
	}
	name, err := c.Expr("path")
	if err != nil {
		return nil, err
	}
	key := fmt.Sprintf("%s %q %p", function, c.Text("path"), deferredPath)
	for _, wait := range waits {
		key += " " + strconv.Quote(wait.Address())
	}
	return deferred.Intern(c.Engine, c.Eval.Project, key, func() *deferred.Value {
		return deferred.New(runtime.ReadFiles(c.Pos, readLater(c, later, len(waits) > 0), waits, name), function+"(...)", "string")
	}), nil
}

func readLater(c *eval.Call, read reader, waits bool) runtime.Func {
	function := c.Builtin.Name
	files := c.Eval.Project.Files
	pos := c.Pos
	return func(ctx context.Context, inputs []runtime.Value) (runtime.Value, error) {
		if param.KindName(inputs[0]) != "string" {
			return runtime.Value{}, fmt.Errorf("%s: path must be a string, not %s", function, inputs[0])
		}
		text, problem := read(ctx, files.Locate(inputs[0].AsString()))
		switch {
		case problem == nil:
			return runtime.String(text), nil
		case inputs[0].HasSecret():
			problem = deferred.Errorf("%s cannot read the file, whose path is secret", function)
		case errors.Is(problem.Cause, fs.ErrNotExist) && waits:
			problem = problem.Hint(cmp.Or(problem.Diagnostic.Hint, "if it was made in another checkout, or removed since, use --replace on the task that makes it"))
		}
		return runtime.Value{}, &problem.At(pos).Diagnostic
	}
}
