package files

import (
	"errors"
	"io/fs"
	"path/filepath"
	"syscall"

	"github.com/starprov/starprov/internal/fsutil"
	"github.com/starprov/starprov/starlarkapi/internal/deferred"
	"github.com/starprov/starprov/starlarkapi/internal/eval"
	"github.com/starprov/starprov/starlarkapi/internal/jinja"
	"github.com/starprov/starprov/starlarkapi/internal/source"
)

// jinjaLoader finds the files that one template names. Once closed, it gives only what it has found
// before, and is safe for concurrent use.
type jinjaLoader struct {
	evaluation *eval.Evaluation // nil once closed
	first      source.Location
	found      map[jinjaName]*jinja.File // nil for one that is not there
	places     []source.Location         // of those that are
}

type jinjaName struct {
	folder jinja.Folder
	name   string
}

func newJinjaLoader(e *eval.Evaluation, first source.Location) *jinjaLoader {
	return &jinjaLoader{evaluation: e, first: first, found: map[jinjaName]*jinja.File{}}
}

func (l *jinjaLoader) close() { l.evaluation = nil }

func (l *jinjaLoader) load(folder jinja.Folder, name string) (*jinja.File, error) {
	key := jinjaName{folder, name}
	file, known := l.found[key]
	if known {
		return file, nil
	}
	if l.evaluation == nil {
		return nil, deferred.Errorf("the name of this file must be known while the script is evaluated").Safe().Hint("write the name out")
	}
	file, err := l.search(folder, name)
	l.found[key] = file
	return file, err
}

func (l *jinjaLoader) search(folder jinja.Folder, name string) (*jinja.File, error) {
	e := l.evaluation
	for _, path := range l.candidates(folder, name) {
		at := e.Project.Files.Locate(path)
		if l.first.Library != nil {
			at.Library = l.first.Library
		}
		if err := at.CheckInside(); err != nil {
			return nil, err
		}
		if seenBy(e).absent[at.Path] {
			continue
		}
		file, problem := readAt(e, at)
		switch {
		case problem == nil:
			l.places = append(l.places, at)
			return file.asJinja(), nil
		case !errors.Is(problem.Cause, fs.ErrNotExist) && !errors.Is(problem.Cause, syscall.ENOTDIR):
			return nil, problem
		}
		seenBy(e).absent[at.Path] = true
	}
	return nil, nil
}

// candidates follows Ansible, which looks in the role, then beside the playbook, then beside the template.
func (l *jinjaLoader) candidates(folder jinja.Folder, name string) (paths []string) {
	if filepath.IsAbs(name) {
		return []string{name}
	}
	top := l.evaluation.Project.Files.Dir
	if l.first.Library != nil {
		top = l.first.Library.Dir
	}
	beside := filepath.Dir(l.first.Path)
	for _, dir := range []string{roleOf(beside, top), top, beside} {
		paths = append(paths, filepath.Join(dir, string(folder), name), filepath.Join(dir, name))
	}
	return paths
}

// roleOf returns the folder that has the nearest "templates" around dir, or else top. What is around top itself does not count.
func roleOf(dir, top string) string {
	for ; dir != filepath.Dir(dir); dir = filepath.Dir(dir) {
		if _, holdsTop := fsutil.Within(dir, top); holdsTop {
			break
		}
		if filepath.Base(dir) == string(jinja.Templates) {
			return filepath.Dir(dir)
		}
	}
	return top
}
