package engine

import (
	"io/fs"
	"slices"
	"strings"

	"github.com/starprov/starprov/comm"
	"github.com/starprov/starprov/runtime/diag"
	"github.com/starprov/starprov/runtime/internal/codec"
	"github.com/starprov/starprov/runtime/internal/connect"
	"github.com/starprov/starprov/runtime/internal/folders"
	"github.com/starprov/starprov/runtime/internal/problem"
	"github.com/starprov/starprov/runtime/internal/record"
	"github.com/starprov/starprov/runtime/internal/sources"
	"github.com/starprov/starprov/runtime/internal/steps"
	"github.com/starprov/starprov/runtime/internal/values"
	"github.com/starprov/starprov/runtime/value"
)

// destroyDigest covers what a task's destroy steps do, and where.
func destroyDigest(list []*steps.Step) string {
	if len(list) == 0 {
		return ""
	}
	var parts []string
	for _, st := range list {
		parts = append(parts, st.Digest, st.Machine)
	}
	return value.DigestOf(values.Strings(parts)).Short()
}

// destroyRecords records destroy steps with their files, less those whose files are still to be built.
func (s *session) destroyRecords(list []*steps.Step) ([]record.Destroy, error) {
	var stored []record.Destroy
	for _, st := range list {
		if st.Source != "" && st.Tree == nil {
			continue
		}
		rec := record.Destroy{Kind: st.Kind.Name, Endpoint: st.Endpoint.Record(s.codec, s.program.Dir), Standard: st.Standard}
		rec.Arguments = s.codec.Encode(st.Kind.MapLocalText(st.Arguments, func(text string) string {
			return s.folders.Replace(text, func(f folders.Folder) string { return noteFolder(&rec, f) })
		}))
		if st.Tree != nil {
			var err error
			rec.Private = steps.IsPrivateFile(st.Source)
			if rec.Files, err = s.fileRecords(st); err != nil {
				return nil, problem.Locate(err, "", st.Pos, nil)
			}
		}
		stored = append(stored, rec)
	}
	return stored, nil
}

// noteFolder returns the marker of a folder that the step mentions.
func noteFolder(r *record.Destroy, f folders.Folder) string {
	noted := record.Folder{Name: f.Name}
	if f.IsLibrary() {
		noted.Path = f.Path
	}
	if f.Name != "." && !slices.Contains(r.Folders, noted) {
		r.Folders = append(r.Folders, noted)
	}
	return f.Marker()
}

func (s *session) fileRecords(st *steps.Step) ([]record.File, error) {
	var files []record.File
	for _, entry := range st.Tree.Entries {
		content := []byte(entry.Target)
		if entry.Mode.IsRegular() {
			var err error
			if content, err = steps.ReadEntry(entry); err != nil {
				return nil, s.folders.ReadError(st.Source, err)
			}
		}
		files = append(files, record.File{Path: codec.AppendText(nil, entry.Path), Mode: uint32(entry.Mode), Content: s.codec.Encode(value.String(string(content)))})
	}
	return files, nil
}

// destroyTask is a task's recorded destroy steps.
type destroyTask struct {
	name  string
	steps []*steps.Step
}

// destroyTasks returns a life's destroy steps, its last task's first.
func (s *session) destroyTasks(l *record.Life) ([]destroyTask, error) {
	var tasks []destroyTask
	for _, name := range slices.Backward(l.TaskNames()) {
		task := destroyTask{name: name}
		for _, rec := range l.Tasks[name].Destroy {
			st, err := s.storedStep(rec)
			if err != nil {
				d := *diag.Diagnostics(err)[0]
				d.Summary = "the destroy steps of " + l.Address.Task(name).String() + " cannot be read: " + d.Summary
				d.Hint = strings.TrimSpace(d.Hint + "\nto go on without them: starprov state rm " + l.Address.Task(name).String())
				return nil, &d
			}
			task.steps = append(task.steps, st)
		}
		if len(task.steps) > 0 {
			tasks = append(tasks, task)
		}
	}
	return tasks, nil
}

func (s *session) storedStep(rec record.Destroy) (*steps.Step, error) {
	kind, err := s.stepKinds.Find(rec.Kind, diag.Pos{})
	if err != nil {
		return nil, err
	}
	arguments, err := s.codec.Decode(rec.Arguments)
	if err != nil {
		return nil, err
	}
	s.vault.Hide(arguments)
	mentioned := []folders.Folder{{Path: s.program.Dir, Name: "."}}
	for _, noted := range rec.Folders {
		mentioned = append(mentioned, s.folders.Relocated(folders.Folder{Path: noted.Path, Name: noted.Name}))
	}
	for _, f := range mentioned {
		arguments = kind.MapLocalText(arguments, func(text string) string { return strings.ReplaceAll(text, f.Marker(), f.Path) })
	}
	st, err := kind.Decode(diag.Pos{}, arguments, s.folders.With(mentioned))
	if err != nil {
		return nil, err
	}
	st.Private = rec.Private
	if st.OnDestroy, st.Standard = true, rec.Standard; len(rec.Files) > 0 {
		if st.Tree, err = s.storedTree(rec.Files); err != nil {
			return nil, err
		}
	}
	st.Endpoint, err = connect.FromRecord(rec.Endpoint, s.codec, s.vault, s.records)
	return st, err
}

func (s *session) storedTree(files []record.File) (*sources.Tree, error) {
	entries := make([]comm.Entry, len(files))
	for i, file := range files {
		content, err := s.codec.Decode(file.Content)
		if err != nil {
			return nil, err
		}
		if mode := fs.FileMode(file.Mode); mode.IsRegular() {
			entries[i] = comm.Bytes([]byte(content.AsString()))[0]
		} else {
			entries[i].Target = content.AsString()
		}
		entries[i].Path, entries[i].Mode = s.codec.Show(file.Path).AsString(), fs.FileMode(file.Mode)
	}
	return sources.NewTree(entries), nil
}
