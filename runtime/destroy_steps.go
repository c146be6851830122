package runtime

import (
	"io/fs"
	"slices"
	"strings"

	"github.com/starprov/starprov/comm"
	"github.com/starprov/starprov/runtime/internal/sources"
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
	return stringList(parts).digest().short()
}

// destroyRecords records destroy steps with their files, less those whose files are still to be built.
func (s *session) destroyRecords(list []*step) ([]destroyRecord, error) {
	var stored []destroyRecord
	for _, st := range list {
		if st.source != "" && st.tree == nil {
			continue
		}
		record := destroyRecord{Kind: st.kind, Endpoint: s.endpointRecord(st.endpoint), Standard: st.standard}
		record.Arguments = s.codec.encode(mapLocalText(st.kind, st.arguments, func(text string) string {
			return s.folders.replace(text, record.noteFolder)
		}))
		if st.tree != nil {
			var err error
			record.Private = isPrivateFile(st.source)
			if record.Files, err = s.fileRecords(st); err != nil {
				return nil, locate(err, "", st.pos, nil)
			}
		}
		stored = append(stored, record)
	}
	return stored, nil
}

// mapLocalText rewrites the arguments of a step that may hold paths on this machine.
func mapLocalText(kind StepKind, arguments Value, rewrite func(string) string) Value {
	for name, value := range arguments.Fields() {
		if kind == LocalExec || isLocalPath(kind, name) {
			arguments = arguments.with(name, mapText(value, rewrite))
		}
	}
	return arguments
}

// noteFolder returns the marker of a folder that the step mentions.
func (r *destroyRecord) noteFolder(f folder) string {
	noted := folderRecord{Name: f.name}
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
		return diagnose(st.pos, "a destroy step's files are kept in state, and may take at most %d MiB; these take %d", maxDestroyFiles>>20, total>>20).
			hint("upload them in a step that runs at creation, and use them from there")
	}
	return nil
}

func (s *session) fileRecords(st *step) ([]fileRecord, error) {
	var files []fileRecord
	for _, entry := range st.tree.Entries {
		content := []byte(entry.Target)
		if entry.Mode.IsRegular() {
			var err error
			if content, err = readEntry(entry); err != nil {
				return nil, s.fileError(st.source, err)
			}
		}
		files = append(files, fileRecord{appendText(nil, entry.Path), uint32(entry.Mode), s.codec.encode(String(string(content)))})
	}
	return files, nil
}

// destroyTask is a task's recorded destroy steps.
type destroyTask struct {
	name  string
	steps []*step
}

// destroyTasks returns a life's destroy steps, its last task's first.
func (s *session) destroyTasks(l *life) ([]destroyTask, error) {
	var tasks []destroyTask
	for _, name := range slices.Backward(l.taskNames()) {
		task := destroyTask{name: name}
		for _, record := range l.tasks[name].Destroy {
			st, err := s.storedStep(record)
			if err != nil {
				d := *Diagnostics(err)[0]
				d.Summary = "the destroy steps of " + l.Address + ":" + name + " cannot be read: " + d.Summary
				d.Hint = strings.TrimSpace(d.Hint + "\nto go on without them: starprov state rm " + l.Address + ":" + name)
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

func (s *session) storedStep(record destroyRecord) (*step, error) {
	arguments, err := s.codec.decode(record.Arguments)
	if err != nil {
		return nil, err
	}
	s.vault.hide(arguments)
	mentioned := []folder{{s.program.Dir, "."}}
	for _, noted := range record.Folders {
		mentioned = append(mentioned, s.relocated(folder{noted.Path, noted.Name}))
	}
	for _, f := range mentioned {
		arguments = mapLocalText(record.Kind, arguments, func(text string) string { return strings.ReplaceAll(text, f.marker(), f.path) })
	}
	st, err := s.decodeStep(record.Kind, Pos{}, arguments)
	if err != nil {
		return nil, err
	}
	st.folders, st.private = st.folders.with(mentioned), record.Private
	if st.onDestroy, st.standard = true, record.Standard; len(record.Files) > 0 {
		if st.tree, err = s.storedTree(record.Files); err != nil {
			return nil, err
		}
	}
	st.endpoint, err = s.storedEndpoint(record.Endpoint)
	return st, err
}

func (s *session) storedTree(files []fileRecord) (*sources.Tree, error) {
	entries := make([]comm.Entry, len(files))
	for i, file := range files {
		content, err := s.codec.decode(file.Content)
		if err != nil {
			return nil, err
		}
		if mode := fs.FileMode(file.Mode); mode.IsRegular() {
			entries[i] = comm.Bytes([]byte(content.AsString()))[0]
		} else {
			entries[i].Target = content.AsString()
		}
		entries[i].Path, entries[i].Mode = s.codec.show(file.Path).AsString(), fs.FileMode(file.Mode)
	}
	return sources.NewTree(entries), nil
}
