package lives

import (
	"io/fs"
	"slices"
	"strings"

	"github.com/starprov/starprov/comm"
	"github.com/starprov/starprov/runtime/diag"
	"github.com/starprov/starprov/runtime/internal/codec"
	"github.com/starprov/starprov/runtime/internal/connect"
	"github.com/starprov/starprov/runtime/internal/folders"
	"github.com/starprov/starprov/runtime/internal/localfs"
	"github.com/starprov/starprov/runtime/internal/problem"
	"github.com/starprov/starprov/runtime/internal/record"
	"github.com/starprov/starprov/runtime/internal/steps"
	"github.com/starprov/starprov/runtime/internal/values"
	"github.com/starprov/starprov/runtime/value"
)

// Script is what destroy steps need of the script that is being applied.
type Script struct {
	Dir     string
	Folders folders.Set
	Kinds   steps.Table
}

// DestroyDigest covers what a task's destroy steps do, and where.
func DestroyDigest(list []*steps.Step) string {
	if len(list) == 0 {
		return ""
	}
	var parts []string
	for _, st := range list {
		parts = append(parts, st.Digest, st.Machine)
	}
	return value.DigestOf(values.Strings(parts)).Short()
}

// DestroyRecords records destroy steps with their files, less those whose files are still to be built.
func (s *Store) DestroyRecords(list []*steps.Step, script Script) ([]record.Destroy, error) {
	var stored []record.Destroy
	for _, st := range list {
		if st.Source != "" && st.Tree == nil {
			continue
		}
		rec := record.Destroy{Kind: st.Kind.Name, Endpoint: st.Endpoint.Record(s.Codec, script.Dir), Standard: st.Standard}
		rec.Tunnels = s.Tunnels.Record(st.Arguments)
		rec.Arguments = s.Codec.Encode(st.Kind.MapLocalText(st.Arguments, func(text string) string {
			return script.Folders.Replace(text, func(f folders.Folder) string { return noteFolder(&rec, f) })
		}))
		if inner := s.Secrets.InnerSecrets(st.Arguments); len(inner) > 0 {
			rec.Secrets = s.Codec.Encode(value.List(inner...))
		}
		if st.Tree != nil {
			var err error
			rec.Private = steps.IsPrivateFile(st.Source)
			rec.Files, err = s.fileRecords(st)
			if err != nil {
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

func (s *Store) fileRecords(st *steps.Step) ([]record.File, error) {
	var files []record.File
	for _, entry := range st.Tree.Entries {
		content := []byte(entry.Target)
		if entry.Mode.IsRegular() {
			var err error
			content, err = steps.ReadEntry(entry)
			if err != nil {
				return nil, st.Folders.ReadError(st.Source, err)
			}
		}
		files = append(files, record.File{Path: codec.AppendText(nil, entry.Path), Mode: uint32(entry.Mode), Content: s.Codec.Encode(value.String(string(content)))})
	}
	return files, nil
}

// DestroyTask is a task's recorded destroy steps.
type DestroyTask struct {
	Name  string
	Steps []*steps.Step
}

// DestroyTasks returns a life's destroy steps, its last task's first.
func (s *Store) DestroyTasks(l *record.Life, script Script) ([]DestroyTask, error) {
	var tasks []DestroyTask
	for _, name := range slices.Backward(l.TaskNames()) {
		task := DestroyTask{Name: name}
		for _, rec := range l.Tasks[name].Destroy {
			st, err := s.StoredStep(rec, script)
			if err != nil {
				d := *diag.Diagnostics(err)[0]
				d.Summary = "the destroy steps of " + l.Address.Task(name).String() + " cannot be read: " + d.Summary
				d.Hint = strings.TrimSpace(d.Hint + "\nto go on without them: starprov state rm " + l.Address.Task(name).String())
				return nil, &d
			}
			task.Steps = append(task.Steps, st)
		}
		if len(task.Steps) > 0 {
			tasks = append(tasks, task)
		}
	}
	return tasks, nil
}

// StoredStep reads one step that DestroyRecords wrote.
func (s *Store) StoredStep(rec record.Destroy, script Script) (*steps.Step, error) {
	kind, err := script.Kinds.Find(rec.Kind, diag.Pos{})
	if err != nil {
		return nil, err
	}
	arguments, err := s.Codec.Decode(rec.Arguments)
	if err != nil {
		return nil, err
	}
	s.Secrets.Hide(s.Codec.Show(rec.Secrets).Secret())
	s.Secrets.Hide(arguments)
	if err := s.Tunnels.Restore(rec.Tunnels); err != nil {
		return nil, err
	}
	mentioned := []folders.Folder{{Path: script.Dir, Name: "."}}
	for _, noted := range rec.Folders {
		mentioned = append(mentioned, script.Folders.Relocated(folders.Folder{Path: noted.Path, Name: noted.Name}))
	}
	for _, f := range mentioned {
		arguments = kind.MapLocalText(arguments, func(text string) string { return strings.ReplaceAll(text, f.Marker(), f.Path) })
	}
	st, err := kind.Decode(diag.Pos{}, arguments, script.Folders.With(mentioned))
	if err != nil {
		return nil, err
	}
	st.Private = rec.Private
	st.OnDestroy = true
	st.Standard = rec.Standard
	if len(rec.Files) > 0 {
		st.Tree, err = s.storedTree(rec.Files)
		if err != nil {
			return nil, err
		}
	}
	st.Endpoint, err = connect.FromRecord(rec.Endpoint, s.Codec, s.Secrets, s.Records)
	return st, err
}

func (s *Store) storedTree(files []record.File) (*localfs.Tree, error) {
	entries := make([]comm.Entry, len(files))
	for i, file := range files {
		content, err := s.Codec.Decode(file.Content)
		if err != nil {
			return nil, err
		}
		if mode := fs.FileMode(file.Mode); mode.IsRegular() {
			entries[i] = comm.Bytes([]byte(content.AsString()))[0]
		} else {
			entries[i].Target = content.AsString()
		}
		entries[i].Path, entries[i].Mode = s.Codec.Show(file.Path).AsString(), fs.FileMode(file.Mode)
	}
	return localfs.NewTree(entries), nil
}
