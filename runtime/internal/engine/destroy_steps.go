package engine

import (
	"io/fs"
	"slices"
	"strings"

	"github.com/starprov/starprov/comm"
	"github.com/starprov/starprov/runtime/diag"
	"github.com/starprov/starprov/runtime/internal/codec"
	"github.com/starprov/starprov/runtime/internal/problem"
	"github.com/starprov/starprov/runtime/internal/record"
	"github.com/starprov/starprov/runtime/internal/sources"
	"github.com/starprov/starprov/runtime/internal/values"
	"github.com/starprov/starprov/runtime/program"
	"github.com/starprov/starprov/runtime/value"
)

// maxDestroyFiles bounds the files of one destroy step, since state holds them.
const maxDestroyFiles = 32 << 20

// destroyDigest covers what a task's destroy steps do, and where.
func destroyDigest(list []*step) string {
	if len(list) == 0 {
		return ""
	}
	var parts []string
	for _, st := range list {
		parts = append(parts, st.digest, st.machine)
	}
	return value.DigestOf(values.Strings(parts)).Short()
}

// destroyRecords records destroy steps with their files, less those whose files are still to be built.
func (s *session) destroyRecords(list []*step) ([]record.Destroy, error) {
	var stored []record.Destroy
	for _, st := range list {
		if st.source != "" && st.tree == nil {
			continue
		}
		rec := record.Destroy{Kind: st.kind, Endpoint: s.endpointRecord(st.endpoint), Standard: st.standard}
		rec.Arguments = s.codec.Encode(mapLocalText(st.kind, st.arguments, func(text string) string {
			return s.folders.replace(text, func(f folder) string { return noteFolder(&rec, f) })
		}))
		if st.tree != nil {
			var err error
			rec.Private = isPrivateFile(st.source)
			if rec.Files, err = s.fileRecords(st); err != nil {
				return nil, problem.Locate(err, "", st.pos, nil)
			}
		}
		stored = append(stored, rec)
	}
	return stored, nil
}

// mapLocalText rewrites the arguments of a step that may hold paths on this machine.
func mapLocalText(kind program.StepKind, arguments value.Value, rewrite func(string) string) value.Value {
	for name, v := range arguments.Fields() {
		if kind == program.LocalExec || isLocalPath(kind, name) {
			arguments = value.With(arguments, name, values.MapText(v, rewrite))
		}
	}
	return arguments
}

// noteFolder returns the marker of a folder that the step mentions.
func noteFolder(r *record.Destroy, f folder) string {
	noted := record.Folder{Name: f.name}
	if f.isLibrary() {
		noted.Path = f.path
	}
	if f.name != "." && !slices.Contains(r.Folders, noted) {
		r.Folders = append(r.Folders, noted)
	}
	return f.marker()
}

// checkDestroyFiles refuses a destroy step whose files state should not hold.
func checkDestroyFiles(st *step) error {
	var total int64
	for _, entry := range st.tree.Entries {
		total += entry.Size
	}
	if total > maxDestroyFiles {
		return problem.New(st.pos, "a destroy step's files are kept in state, and may take at most %d MiB; these take %d", maxDestroyFiles>>20, total>>20).
			WithHint("upload them in a step that runs at creation, and use them from there")
	}
	return nil
}

func (s *session) fileRecords(st *step) ([]record.File, error) {
	var files []record.File
	for _, entry := range st.tree.Entries {
		content := []byte(entry.Target)
		if entry.Mode.IsRegular() {
			var err error
			if content, err = readEntry(entry); err != nil {
				return nil, s.fileError(st.source, err)
			}
		}
		files = append(files, record.File{Path: codec.AppendText(nil, entry.Path), Mode: uint32(entry.Mode), Content: s.codec.Encode(value.String(string(content)))})
	}
	return files, nil
}

// destroyTask is a task's recorded destroy steps.
type destroyTask struct {
	name  string
	steps []*step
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

func (s *session) storedStep(rec record.Destroy) (*step, error) {
	arguments, err := s.codec.Decode(rec.Arguments)
	if err != nil {
		return nil, err
	}
	s.vault.Hide(arguments)
	mentioned := []folder{{s.program.Dir, "."}}
	for _, noted := range rec.Folders {
		mentioned = append(mentioned, s.relocated(folder{noted.Path, noted.Name}))
	}
	for _, f := range mentioned {
		arguments = mapLocalText(rec.Kind, arguments, func(text string) string { return strings.ReplaceAll(text, f.marker(), f.path) })
	}
	st, err := s.decodeStep(rec.Kind, diag.Pos{}, arguments)
	if err != nil {
		return nil, err
	}
	st.folders, st.private = st.folders.with(mentioned), rec.Private
	if st.onDestroy, st.standard = true, rec.Standard; len(rec.Files) > 0 {
		if st.tree, err = s.storedTree(rec.Files); err != nil {
			return nil, err
		}
	}
	st.endpoint, err = s.storedEndpoint(rec.Endpoint)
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
