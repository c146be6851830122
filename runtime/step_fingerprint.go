package runtime

import (
	"cmp"
	"context"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/starprov/starprov/comm"
	"github.com/starprov/starprov/runtime/internal/sources"
	"github.com/starprov/starprov/runtime/internal/steps"
)

// incidental lists the arguments that do not change what a step does.
var incidental = []string{"name", "timeout", "retries", "retry_delay", "on_failure", "secret"}

// essentials returns what a step does, sorted by name, with defaults left out and with one spelling
// for each meaning. Only a change in these runs the step again.
func (s *session) essentials(st *step) []Field {
	var fields []Field
	for name, value := range st.arguments.Fields() {
		if value = s.canonical(st, name, value); !slices.Contains(incidental, name) && !isDefault(name, value) {
			fields = append(fields, Field{name, value})
		}
	}
	if upload, ok := st.run.Action.(*steps.Upload); ok && upload.Mode != nil && st.arguments.Get("mode").IsNull() {
		fields = append(fields, Field{"mode", Int(privateMode)})
	}
	slices.SortFunc(fields, func(a, b Field) int { return cmp.Compare(a.Key, b.Key) })
	return fields
}

func isDefault(name string, v Value) bool {
	return isEmpty(v) || v.Kind() == KindBool && !v.AsBool() || name == "ok_codes" && v.Equal(List(Int(0)))
}

func (s *session) canonical(st *step, name string, v Value) Value {
	if v.Kind() == KindUnknown || v.IsNull() {
		return v
	}
	a := arguments{Value: st.arguments}
	switch {
	case name == "commands", name == "command", name == "interpreter", name == "exclude", name == "ok_codes":
		v = List(a.items(name)...)
	case name == "env":
		v = withoutNulls(v)
	case name == "sudo" && v.AsBool():
		return String("root")
	case name == "mode":
		return Int(int64(*a.mode()))
	case isLocalPath(st.kind, name) && startsAtHome(v.AsString()):
		return v
	case isLocalPath(st.kind, name):
		return String(st.folders.portable(s.program.Dir, s.localPath(v.AsString()))).SecretLike(v)
	case name == "destination" && len(v.AsString()) > 1:
		return String(strings.TrimRight(v.AsString(), `/\`)).SecretLike(v)
	}
	if st.kind == LocalExec {
		return mapText(v, st.folders.named)
	}
	return v
}

func isLocalPath(kind StepKind, argument string) bool {
	return argument == "script" || argument == "source" && kind == File || argument == "destination" && kind == Download
}

func withoutNulls(fields Value) Value {
	var kept []Field
	for key, value := range fields.Fields() {
		if !value.IsNull() {
			kept = append(kept, Field{key, value})
		}
	}
	return Map(kept...).marked(fields.secrecy)
}

// mapText rewrites the strings and paths in v, which all become strings.
func mapText(v Value, rewrite func(string) string) Value {
	if v.Kind() != KindString && v.Kind() != KindPath {
		v, _ = v.mapItems(func(item Value) (Value, error) { return mapText(item, rewrite), nil })
	} else if text := rewrite(v.AsString()); text != v.AsString() || v.Kind() == KindPath {
		return String(text).SecretLike(v)
	}
	return v
}

// fingerprint sets a step's digest, if all that it does is known. A source counts by its content.
func (s *session) fingerprint(st *step) {
	fields := append(s.essentials(st), Field{"kind", String(string(st.kind))})
	for i, field := range fields {
		if field.Key == "commands" && st.standard != "" {
			fields[i] = Field{"standard", String(st.standard)}
		} else if field.Key == "script" || field.Key == "source" && st.kind == File {
			if fields[i].Value = Unknown(); st.tree != nil {
				fields[i].Value = String(string(st.tree.Digest[:]))
			}
		}
	}
	if st.digest = ""; st.arguments.Kind() != KindUnknown {
		st.digest = s.newTrigger("", Map(fields...)).digest
	}
}

type scanner func(ctx context.Context, root string, exclude []string) (*sources.Tree, error)

// findSource lists and hashes what a step sends or runs.
func (s *session) findSource(ctx context.Context, st *step, scan scanner) error {
	if st.source == "" || !st.arguments.Get("exclude").IsKnown() {
		return nil
	}
	tree, err := scan(ctx, st.source, st.exclude)
	if err != nil {
		return locate(s.fileError(st.source, err), "", st.pos, nil)
	}
	if script := tree.Entries[0]; st.kind != File && (!script.Mode.IsRegular() || script.Size > maxScriptSize) {
		return diagnose(st.pos, "script %s must be a file of at most %d MiB", s.portablePath(st.source), maxScriptSize>>20).
			hint("upload it with file(...), and run it from there")
	}
	if st.tree = tree; st.onDestroy {
		return checkDestroyFiles(st)
	}
	return nil
}

func (s *session) fileError(path string, err error) error {
	problem, ok := errors.AsType[*fs.PathError](err)
	if !ok {
		return err
	} else if !errors.Is(err, fs.ErrNotExist) {
		return &Diagnostic{Summary: "cannot read " + s.portablePath(problem.Path) + ": " + problem.Err.Error(), Hint: comm.Hint(err), Cause: err}
	}
	var neighbours []string
	entries, _ := os.ReadDir(filepath.Dir(path)) // only for the hint
	for _, entry := range entries {
		neighbours = append(neighbours, entry.Name())
	}
	return &Diagnostic{
		Summary: s.portablePath(path) + " does not exist", Cause: err,
		Hint: cmp.Or(DidYouMean(filepath.Base(path), neighbours), "a relative path starts at the main script's folder, and path(...) beside the calling file;\n"+
			"if a task makes it, name that task in depends_on, or run that again with --replace"),
	}
}
