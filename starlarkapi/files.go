package starlarkapi

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"path"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"github.com/bmatcuk/doublestar/v4"
	"go.starlark.net/starlark"

	"github.com/starprov/starprov/comm"
	"github.com/starprov/starprov/internal/fsutil"
	"github.com/starprov/starprov/runtime"
	"github.com/starprov/starprov/starlarkapi/internal/deferred"
	"github.com/starprov/starprov/starlarkapi/internal/render"
)

func fileBuiltins() []Builtin {
	return []Builtin{{
		Name: "path", Returns: "an absolute path, which acts as a string", Run: pathBeside,
		Doc:     "Gives a path beside the file that calls it. Any other relative path starts at the main script's folder. In `triggers`, a path stands for its content.",
		Params:  []Param{{Name: "relative", Type: TypeString, Required: true, Immediate: true, Doc: "A path from the calling file's folder."}},
		Example: `file("/etc/nginx/nginx.conf", source = path("files/nginx.conf"))`,
	}, {
		Name: "read_file", Returns: "a string, deferred if it waits for something", Run: readFile,
		Doc: "Reads a local text file. UTF-16 is converted, a byte order mark is dropped, and CRLF becomes LF.",
		Params: []Param{
			{Name: "path", Type: TypeString, Required: true, Doc: "The file. `~` is your home folder."},
			{Name: "depends_on", Type: typeWaits, Default: "[]", Doc: "What makes the file. It is read only after that."},
		},
		Example: "build = null_resource(\"build\", provision = [local_exec(\"git describe > version\")])\n" + `output("version", read_file("version", depends_on = [build]).strip())`,
	}, {
		Name: "glob", Returns: "a sorted list, relative if the pattern is", Run: glob,
		Doc:     "Lists the local files and folders that match a pattern, as they are when the script is evaluated.",
		Params:  []Param{{Name: "pattern", Type: TypeString, Required: true, Immediate: true, Doc: "May hold `*`, `?`, `[a-z]`, `{a,b}`, and `**` for any depth."}},
		Example: `[file("/etc/app/" + name, source = name) for name in glob("conf/*.ini")]`,
	}}
}

// beside returns a path that starts at the calling file's folder.
func (c *Call) beside(relative string) location {
	file := c.e.files[c.pos.File]
	if file == nil {
		return c.e.locate(relative)
	}
	return location{fsutil.Resolve(filepath.Dir(file.path), relative), file.library}
}

func pathBeside(c *Call) (starlark.Value, error) {
	relative := c.text("relative")
	at := c.beside(relative)
	if filepath.IsAbs(relative) || strings.HasPrefix(relative, "~") {
		return deferred.Path(at.path), nil
	}
	c.e.noteNearby(at)
	return deferred.Path(at.path), at.checkInside()
}

func (e *evaluation) noteNearby(at location) {
	if _, inside := within(e.dir, at.path); !inside && at.library == nil && !e.nearby[at.path] {
		e.nearby[at.path], e.declared.NearbyPaths = true, append(e.declared.NearbyPaths, at.path)
	}
}

// textFile is a file that read_file or template has read.
type textFile struct {
	name, text, hash string
	template         *render.Template // once it has been parsed
}

func (p *project) readText(at location) (string, *deferred.Problem) {
	content, err := p.read(at, deferred.MaxSize)
	if errors.Is(err, errFileTooLarge) {
		return "", deferred.Errorf("%s is larger than the limit of %d MiB", p.nameOf(at), deferred.MaxSize>>20).Hint("send it with file(..., source = ...)")
	} else if err != nil {
		return "", p.cannotRead(at, err)
	}
	text, err := DecodeText(content)
	if fault, ok := errors.AsType[*runtime.Diagnostic](err); ok {
		fault.Pos.File = p.nameOf(at)
		return "", deferred.Errorf("cannot read %s as text", fault.Pos.File).Note(fault.Pos, fault.Summary).
			Hint("save it as UTF-8; to copy a file that is not text, use file(..., source = ...)")
	}
	return text, nil
}

// readNow reads the file that the argument path names, once, and adds it to the sources.
func (c *Call) readNow(missingHint string) (*textFile, error) {
	given := c.text("path")
	at := c.e.locate(given)
	if file := c.e.texts[at.path]; file != nil {
		return file, nil
	}
	text, problem := c.e.readText(at)
	if problem == nil {
		file := &textFile{name: c.e.nameOf(at), text: text, hash: hashText(text)}
		c.e.texts[at.path], c.e.sources[file.name] = file, runtime.Source{SHA256: file.hash}
		return file, c.engine.Reserve(len(text))
	}
	if errors.Is(problem.Cause, fs.ErrNotExist) {
		if _, err := c.e.read(c.beside(given), deferred.MaxSize); err == nil {
			problem = problem.Hint(fmt.Sprintf("a relative path starts at the main script's folder; for the one beside this file, write path(%q)", given))
		}
		problem = problem.Hint(cmp.Or(problem.Diagnostic.Hint, missingHint))
	}
	return nil, problem.At(c.posOf("path"))
}

func readFile(c *Call) (starlark.Value, error) {
	waits, err := c.dependsOn()
	if err != nil {
		return nil, err
	}
	later, isDeferred := c.Argument("path").(*deferred.Value)
	if len(waits) == 0 && !isDeferred {
		file, err := c.readNow("if a task makes the file, write read_file(path, depends_on = [task])")
		if err != nil {
			return nil, err
		}
		return starlark.String(file.text), nil
	}
	name, err := c.Expr("path")
	if err != nil {
		return nil, err
	}
	key := fmt.Sprintf("read_file %q %p", c.text("path"), later)
	for _, wait := range waits {
		key += " " + strconv.Quote(wait.Address())
	}
	return deferred.Intern(c.engine, c.e.project, key, func() *deferred.Value {
		return deferred.New(runtime.ReadFiles(c.pos, c.e.readLater(c.pos, waits), waits, name), "read_file(...)", "string")
	}), nil
}

func (p *project) readLater(pos runtime.Pos, waits []runtime.Declaration) runtime.Func {
	return func(_ context.Context, inputs []runtime.Value) (runtime.Value, error) {
		if kindName(inputs[0]) != "string" {
			return runtime.Value{}, fmt.Errorf("read_file: path must be a string, not %s", inputs[0])
		}
		text, problem := p.readText(p.locate(inputs[0].AsString()))
		switch {
		case problem == nil:
			return runtime.String(text), nil
		case inputs[0].HasSecret():
			problem = deferred.Errorf("read_file cannot read the file, whose path is secret")
		case errors.Is(problem.Cause, fs.ErrNotExist) && len(waits) > 0:
			problem = problem.Hint(cmp.Or(problem.Diagnostic.Hint, "if it was made in another checkout, or removed since, use --replace on the task that makes it"))
		}
		return runtime.Value{}, &problem.At(pos).Diagnostic
	}
}

func glob(c *Call) (starlark.Value, error) {
	given := c.text("pattern")
	at, root := c.e.locate(given), c.e.dir
	if at.library != nil {
		root = at.library.Dir
	}
	relative, _ := within(root, at.path) // so that no character of root counts as a wildcard
	base, pattern := doublestar.SplitPattern(relative)
	start := location{fsutil.Resolve(root, base), at.library}
	var matches []string
	err := doublestar.GlobWalk(start.folder(), pattern, func(match string, _ fs.DirEntry) error {
		if !slices.Contains(strings.Split(match, "/"), comm.OwnFolder) {
			matches = append(matches, match)
		}
		return cmp.Or(c.engine.Charge(100), c.engine.Context().Err())
	}, doublestar.WithFailOnIOErrors(), doublestar.WithNoFollow())
	if errors.Is(err, doublestar.ErrBadPattern) {
		return nil, c.errorf("pattern", "%q is not a pattern", given).Hint("close each [ and {")
	} else if err != nil {
		return nil, err
	}
	slices.Sort(matches)
	// A saved plan is bound to what was found, as to a file that was read.
	listed := location{filepath.Join(start.path, pattern), at.library}
	c.e.sources["what matches "+c.e.nameOf(listed)] = runtime.Source{SHA256: hashText(strings.Join(matches, "\x00"))}
	items := make([]starlark.Value, len(matches))
	for i, match := range matches {
		if items[i] = deferred.Path(filepath.Join(start.path, match)); !filepath.IsAbs(given) && !strings.HasPrefix(given, "~") {
			items[i] = starlark.String(path.Join(base, match))
		}
	}
	return starlark.NewList(items), nil
}
