package files

import (
	"cmp"
	"io/fs"
	"path/filepath"
	"slices"
	"strings"

	"github.com/bmatcuk/doublestar/v4"
	"go.starlark.net/starlark"

	"github.com/starprov/starprov/internal/fsutil"
	"github.com/starprov/starprov/runtime"
	"github.com/starprov/starprov/starlarkapi/internal/deferred"
	"github.com/starprov/starprov/starlarkapi/internal/eval"
	"github.com/starprov/starprov/starlarkapi/internal/jinja"
	"github.com/starprov/starprov/starlarkapi/internal/source"
)

// Matching returns what a function at from may mean by a name, in which "*" is any text. With
// besideFile the name starts as that of path(...) does. One without a "*" need not exist.
func Matching(e *eval.Evaluation, from runtime.Pos, pattern string, besideFile bool) ([]source.Location, error) {
	base, rest := pattern, ""
	if strings.Contains(pattern, "*") {
		base, rest = doublestar.SplitPattern(pattern)
	}
	start := e.Project.Files.Locate(base)
	if besideFile {
		start = beside(&eval.Call{Eval: e, Pos: from}, base)
		if !filepath.IsAbs(base) && !strings.HasPrefix(base, "~") {
			noteNearby(e, start)
		}
	}
	if rest == "" {
		return []source.Location{start}, nil
	}
	var found []source.Location
	err := doublestar.GlobWalk(start.Folder(), rest, func(match string, _ fs.DirEntry) error {
		if !slices.Contains(strings.Split(match, "/"), fsutil.OwnFolder) {
			found = append(found, source.Location{Path: filepath.Join(start.Path, match), Library: start.Library})
		}
		return cmp.Or(e.Engine.Charge(100), e.Engine.Context().Err())
	}, doublestar.WithNoFollow())
	return found, err
}

// includes holds what each template that an operation reaches may load, by its path.
type includes struct{ of map[string][]source.Location }

// JinjaIncludes returns the files that any of these would load as Jinja templates, by a name that they write out.
func JinjaIncludes(e *eval.Evaluation, templates []source.Location) (all []source.Location) {
	known := eval.Local[includes](e)
	if known.of == nil {
		known.of = map[string][]source.Location{}
	}
	for _, at := range templates {
		found, ok := known.of[at.Path]
		if !ok {
			found = includedBy(e, at)
			known.of[at.Path] = found
		}
		all = append(all, found...)
	}
	return all
}

func includedBy(e *eval.Evaluation, at source.Location) (found []source.Location) {
	content, err := e.Project.Files.Read(at, source.MaxScriptSize)
	if err != nil {
		return nil
	}
	loader := newJinjaLoader(e, at)
	unknown := func(string) (starlark.Value, error) { return nil, deferred.Errorf("it is not known yet") }
	// If it is no template, or a faulty one, that shows when it is rendered.
	_, _ = jinja.Preload(jinja.NewFile(e.Project.Files.NameOf(at), string(content)), jinja.Environment{Meter: e.Engine, Load: loader.load, Lookup: unknown})
	return loader.places
}
