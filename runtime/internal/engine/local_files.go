package engine

import (
	"context"
	"encoding/hex"
	"errors"
	"io/fs"
	"os"

	"github.com/starprov/starprov/runtime/internal/folders"
	"github.com/starprov/starprov/runtime/internal/localfs"
	"github.com/starprov/starprov/runtime/internal/problem"
	"github.com/starprov/starprov/runtime/internal/steps"
	"github.com/starprov/starprov/runtime/value"
)

// localFiles is the local files as one vertex finds them. A plan shows each source to the session's
// guard, and an apply has the guard check it.
type localFiles struct {
	session *session
	mode    mode
	// writers ranks the work upstream that is still to run, and wrote what has run.
	writers, wrote localfs.Writers
}

func (w *walk) filesAt(m *mark) localFiles { return localFiles{w.session, w.mode, m.writers, m.wrote} }

func (f localFiles) scan(ctx context.Context, root string, exclude []string) (*localfs.Tree, error) {
	if f.wrote != localfs.NoWriter {
		return f.session.files.Scan(ctx, root, exclude)
	}
	return f.session.files.Recent(ctx, root, exclude)
}

func (f localFiles) sourceAt(path string) localfs.Source {
	path = f.session.folders.Absolute(path)
	return localfs.Source{Path: path, Name: f.session.folders.Portable(path)}
}

// showAsItIs binds the plan to a source that is not read yet, or to its absence.
func (f localFiles) showAsItIs(ctx context.Context, source localfs.Source) {
	if !f.mode.isOffline() {
		tree, _ := f.scan(ctx, source.Path, nil) // whoever reads it says what is wrong
		f.session.guard.Show(source, tree, f.writers)
	}
}

// use takes up a source that nothing is still to write.
func (f localFiles) use(source localfs.Source, tree *localfs.Tree) error {
	if !f.session.hasActed {
		f.session.guard.Show(source, tree, f.writers)
		return nil
	}
	return f.session.guard.Check(source, tree, f.wrote)
}

// useFile binds or checks a file that the script reads, as with read_file. If the file is missing, the
// builtin reports that.
func (f localFiles) useFile(ctx context.Context, path string) error {
	source := f.sourceAt(path)
	info, err := os.Stat(source.Path)
	if f.mode.isOffline() || err != nil || !info.Mode().IsRegular() {
		return nil
	}
	tree, err := f.scan(ctx, source.Path, nil)
	if err != nil {
		return f.session.folders.ReadError(source.Path, err)
	}
	return f.use(source, tree)
}

// mayRead reports whether a ReadFiles can read now. Its first input names its file.
func (f localFiles) mayRead(ctx context.Context, inputs []value.Value) (bool, error) {
	switch {
	case !value.List(inputs...).IsKnown():
		f.session.guard.ShowUnnamed()
		return false, nil
	case len(inputs) == 0 || inputs[0].AsString() == "":
		return f.writers == localfs.NoWriter, nil
	case f.writers != localfs.NoWriter:
		f.showAsItIs(ctx, f.sourceAt(inputs[0].AsString()))
		return false, nil
	}
	return true, f.useFile(ctx, inputs[0].AsString())
}

// withContent replaces each path in a trigger's value by a hash of what is there.
func (f localFiles) withContent(ctx context.Context, v value.Value) (value.Value, error) {
	switch {
	case !value.HasPath(v):
		return v, nil
	case v.Kind() != value.KindPath:
		return value.MapItems(v, func(item value.Value) (value.Value, error) { return f.withContent(ctx, item) })
	}
	source := f.sourceAt(v.AsString())
	if f.writers == localfs.LocalWork || f.writers == localfs.RemoteWork && !folders.IsMissing(source.Path) {
		f.showAsItIs(ctx, source)
		return value.Unknown(), nil
	}
	tree, err := f.scan(ctx, source.Path, nil)
	if err != nil {
		return value.Value{}, f.session.folders.ReadError(source.Path, err)
	}
	sum := tree.Digest
	if only := tree.Entries[0]; only.Mode.IsRegular() {
		sum = only.SHA256
	}
	return value.String("sha256:" + hex.EncodeToString(sum[:])).SecretLike(v), f.use(source, tree)
}

// completeStep finds a step's source and fingerprints the step. isLiteral says that the script names the source outright.
func (f localFiles) completeStep(ctx context.Context, st *steps.Step, isLiteral bool) error {
	s := f.session
	if st.Operation != nil {
		return f.completeOperation(ctx, st)
	}
	if st.Kind.SourceArgument != "" && (!st.Arguments.Get(st.Kind.SourceArgument).IsKnown() || !st.Arguments.Get("exclude").IsKnown()) {
		s.guard.ShowUnnamed()
	}
	if st.Source == "" {
		st.Fingerprint(s.secrets)
		return nil
	}
	st.Writers = f.writers
	if f.mode == acting {
		st.Writers = f.wrote
	}
	if f.mayBeRewritten(st, isLiteral) {
		st.Fingerprint(s.secrets) // before it has a source, so that it has no digest
		if !f.mode.isOffline() {
			_ = st.FindSource(ctx, f.scan) // the plan shows it as it is, if it can
			s.guard.Show(st.LocalSource(), st.Tree, f.writers)
		}
		return nil
	}
	err := st.FindSource(ctx, f.scan)
	st.Fingerprint(s.secrets)
	if st.Built && errors.Is(err, fs.ErrNotExist) {
		err = nil
	}
	switch {
	case err != nil:
		return err
	case f.mode != acting && st.Built:
		s.guard.Show(st.LocalSource(), st.Tree, localfs.LocalWork)
	case f.mode != acting:
		s.guard.Show(st.LocalSource(), st.Tree, f.writers)
	case !st.Built && st.Tree != nil:
		// Before the task's first step, so that a refusal leaves nothing half done.
		return problem.Locate(s.guard.Check(st.LocalSource(), st.Tree, f.wrote), "", st.Pos, nil)
	}
	return nil
}

// mayBeRewritten reports whether earlier work may still write a step's source. Local work may. Remote
// work hardly ever does, so after it a source that exists counts as it is. One that is missing is then
// an error at once if the script spells out its path, and is waited for if the path is computed.
func (f localFiles) mayBeRewritten(st *steps.Step, isLiteral bool) bool {
	if f.writers != localfs.RemoteWork {
		return f.writers == localfs.LocalWork
	}
	if folders.IsMissing(st.Source) {
		return !isLiteral
	}
	return st.OnDestroy
}
