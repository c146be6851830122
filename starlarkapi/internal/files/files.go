package files

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"github.com/starprov/starprov/starlarkapi/internal/eval"
	"github.com/starprov/starprov/starlarkapi/internal/param"
	"github.com/starprov/starprov/starlarkapi/internal/source"

	"github.com/bmatcuk/doublestar/v4"
	"go.starlark.net/starlark"

	"github.com/starprov/starprov/internal/fsutil"
	"github.com/starprov/starprov/runtime"
	"github.com/starprov/starprov/starlarkapi/internal/deferred"
	"github.com/starprov/starprov/starlarkapi/internal/jinja"
	"github.com/starprov/starprov/starlarkapi/internal/render"
)

func fileBuiltins() []eval.Builtin {
	return []eval.Builtin{{
		Name: "path", Returns: "an absolute path, which acts as a string", Run: pathBeside,
		Doc:     "Gives a path beside the file that calls it. Any other relative path starts at the main script's folder. In `triggers`, a path stands for its content.",
		Params:  []param.Param{{Name: "relative", Type: param.String, Required: true, Immediate: true, Doc: "A path from the calling file's folder."}},
		Example: eval.ExampleInTask(`file("/etc/nginx/nginx.conf", source = path("files/nginx.conf"))`),
	}, {
		Name: "read_file", Returns: "a string, deferred if it waits for something", Run: readFile,
		Doc: "Reads a local text file. UTF-16 is converted, a byte order mark is dropped, and CRLF becomes LF.",
		Params: []param.Param{
			{Name: "path", Type: param.String, Required: true, Doc: "The file. `~` is your home folder."},
			{Name: "depends_on", Type: param.Waits, Default: "[]", Doc: "What makes the file. It is read only after that."},
		},
		Example: "build = null_resource(\"build\", provision = [local_exec(\"git describe > version\")])\n" + `output("version", read_file("version", depends_on = [build]).strip())`,
	}, {
		Name: "file_sha256", Yields: true, Returns: "the SHA-256 hash in hex, deferred if it waits for something", Run: hashFile,
		Doc: "Hashes the exact bytes of a local file, of any kind and size.",
		Params: []param.Param{
			{Name: "path", Type: param.String, Required: true, Doc: "The file. `~` is your home folder."},
			{Name: "depends_on", Type: param.Waits, Default: "[]", Doc: "What makes the file. It is read only after that."},
		},
		Example: "build = null_resource(\"build\", provision = [local_exec(\"tar czf app.tgz app\")])\n" + `output("checksum", file_sha256("app.tgz", depends_on = [build]))`,
	}, {
		Name: "glob", Returns: "a sorted list, relative if the pattern is", Run: glob,
		Doc:     "Lists the local files and folders that match a pattern, as they are when the script is evaluated.",
		Params:  []param.Param{{Name: "pattern", Type: param.String, Required: true, Immediate: true, Doc: "May hold `*`, `?`, `[a-z]`, `{a,b}`, and `**` for any depth."}},
		Example: eval.ExampleInTask(`[file("/etc/app/" + name, source = name) for name in glob("conf/*.ini")]`),
	}}
}

// beside returns a path that starts at the calling file's folder.
func beside(c *eval.Call, relative string) source.Location {
	file, found := c.Eval.Project.LocationOf(c.Pos.File)
	if !found {
		return c.Eval.Project.Files.Locate(relative)
	}
	return source.Location{Path: fsutil.Resolve(filepath.Dir(file.Path), relative), Library: file.Library}
}

func pathBeside(c *eval.Call) (starlark.Value, error) {
	relative := c.Text("relative")
	at := beside(c, relative)
	if filepath.IsAbs(relative) || strings.HasPrefix(relative, "~") {
		return deferred.Path(at.Path), nil
	}
	noteNearby(c.Eval, at)
	return deferred.Path(at.Path), at.CheckInside()
}

func noteNearby(e *eval.Evaluation, at source.Location) {
	known := seenBy(e)
	if _, inside := fsutil.Within(e.Project.Files.Dir, at.Path); !inside && at.Library == nil && !known.nearby[at.Path] {
		known.nearby[at.Path] = true
		e.Declared.NearbyPaths = append(e.Declared.NearbyPaths, at.Path)
	}
}

// seen holds the files that one evaluation has met, by their paths.
type seen struct {
	texts  map[string]*textFile
	absent map[string]bool // where a Jinja template's include was looked for in vain
	nearby map[string]bool // the declared NearbyPaths
}

func seenBy(e *eval.Evaluation) *seen {
	known := eval.Local[seen](e)
	if known.texts == nil {
		*known = seen{texts: map[string]*textFile{}, absent: map[string]bool{}, nearby: map[string]bool{}}
	}
	return known
}

// textFile is a file that read_file, template or jinja has read.
type textFile struct {
	at               source.Location
	name, text, hash string
	template         *render.Template // once it has been parsed
	jinja            *jinja.File
}

func (f *textFile) asJinja() *jinja.File {
	if f.jinja == nil {
		f.jinja = jinja.NewFile(f.name, f.text)
	}
	return f.jinja
}

// readAt reads a file, once, and adds it to the sources.
func readAt(e *eval.Evaluation, at source.Location) (*textFile, *deferred.Problem) {
	if file := seenBy(e).texts[at.Path]; file != nil {
		return file, nil
	}
	text, problem := e.Project.Files.ReadText(at)
	if problem == nil {
		problem = e.CheckReadable(at)
	}
	if problem != nil {
		return nil, problem
	}
	file := &textFile{at: at, name: e.Project.Files.NameOf(at), text: text, hash: source.HashText(text)}
	seenBy(e).texts[at.Path] = file
	e.Sources[file.name] = runtime.Source{SHA256: file.hash}
	return file, nil
}

// readNow reads the file that the argument path names.
func readNow(c *eval.Call, missingHint string) (*textFile, error) {
	given := c.Text("path")
	at := c.Eval.Project.Files.Locate(given)
	if file := seenBy(c.Eval).texts[at.Path]; file != nil {
		return file, nil
	}
	file, problem := readAt(c.Eval, at)
	if problem == nil {
		return file, c.Engine.Reserve(len(file.text))
	}
	return nil, explainUnread(c, problem, missingHint)
}

// explainUnread places the problem of reading the argument path, and says where a missing file may be.
func explainUnread(c *eval.Call, problem *deferred.Problem, missingHint string) error {
	given := c.Text("path")
	if errors.Is(problem.Cause, fs.ErrNotExist) {
		if _, err := c.Eval.Project.Files.Read(beside(c, given), deferred.MaxSize); err == nil {
			problem = problem.Hint(fmt.Sprintf("a relative path starts at the main script's folder; for the one beside this file, write path(%q)", given))
		}
		problem = problem.Hint(cmp.Or(problem.Diagnostic.Hint, missingHint))
	}
	return problem.At(c.PosOf("path"))
}

func glob(c *eval.Call) (starlark.Value, error) {
	given := c.Text("pattern")
	at, root := c.Eval.Project.Files.Locate(given), c.Eval.Project.Files.Dir
	if at.Library != nil {
		root = at.Library.Dir
	}
	relative, _ := fsutil.Within(root, at.Path) // so that no character of root counts as a wildcard
	base, pattern := doublestar.SplitPattern(relative)
	start := source.Location{Path: fsutil.Resolve(root, base), Library: at.Library}
	var matches []string
	err := doublestar.GlobWalk(start.Folder(), pattern, func(match string, _ fs.DirEntry) error {
		if !slices.Contains(strings.Split(match, "/"), fsutil.OwnFolder) {
			matches = append(matches, match)
		}
		return cmp.Or(c.Engine.Charge(100), c.Engine.Context().Err())
	}, doublestar.WithFailOnIOErrors(), doublestar.WithNoFollow())
	if errors.Is(err, doublestar.ErrBadPattern) {
		return nil, c.Errorf("pattern", "%q is not a pattern", given).Hint("close each [ and {")
	} else if err != nil {
		return nil, err
	}
	slices.Sort(matches)
	// A saved plan is bound to what was found, as to a file that was read.
	listed := source.Location{Path: filepath.Join(start.Path, pattern), Library: at.Library}
	c.Eval.Sources["what matches "+c.Eval.Project.Files.NameOf(listed)] = runtime.Source{SHA256: source.HashText(strings.Join(matches, "\x00"))}
	items := make([]starlark.Value, len(matches))
	for i, match := range matches {
		found := source.Location{Path: filepath.Join(start.Path, match), Library: at.Library}
		if problem := c.Eval.CheckReadable(found); problem != nil {
			return nil, problem
		}
		items[i] = deferred.Path(found.Path)
		if !filepath.IsAbs(given) && !strings.HasPrefix(given, "~") {
			items[i] = starlark.String(path.Join(base, match))
		}
	}
	return starlark.NewList(items), nil
}
