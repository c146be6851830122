package engine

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
	"github.com/starprov/starprov/runtime/diag"
	"github.com/starprov/starprov/runtime/internal/problem"
	"github.com/starprov/starprov/runtime/internal/sources"
	"github.com/starprov/starprov/runtime/internal/steps"
	"github.com/starprov/starprov/runtime/internal/values"
	"github.com/starprov/starprov/runtime/program"
	"github.com/starprov/starprov/runtime/value"
)

// incidental lists the arguments that do not change what a step does.
var incidental = []string{"name", "timeout", "retries", "retry_delay", "on_failure", "secret"}

// essentials returns what a step does, sorted by name, with defaults left out and with one spelling
// for each meaning. Only a change in these runs the step again.
func (s *session) essentials(st *step) []value.Field {
	var fields []value.Field
	for name, v := range st.arguments.Fields() {
		if v = s.canonical(st, name, v); !slices.Contains(incidental, name) && !isDefault(name, v) {
			fields = append(fields, value.Field{Key: name, Value: v})
		}
	}
	if upload, ok := st.run.Action.(*steps.Upload); ok && upload.Mode != nil && st.arguments.Get("mode").IsNull() {
		fields = append(fields, value.Field{Key: "mode", Value: value.Int(privateMode)})
	}
	slices.SortFunc(fields, func(a, b value.Field) int { return cmp.Compare(a.Key, b.Key) })
	return fields
}

func isDefault(name string, v value.Value) bool {
	return values.IsEmpty(v) || v.Kind() == value.KindBool && !v.AsBool() || name == "ok_codes" && v.Equal(value.List(value.Int(0)))
}

func (s *session) canonical(st *step, name string, v value.Value) value.Value {
	if v.Kind() == value.KindUnknown || v.IsNull() {
		return v
	}
	a := arguments{Value: st.arguments}
	switch {
	case name == "commands", name == "command", name == "interpreter", name == "exclude", name == "ok_codes":
		v = value.List(a.items(name)...)
	case name == "env":
		v = withoutNulls(v)
	case name == "sudo" && v.AsBool():
		return value.String("root")
	case name == "mode":
		return value.Int(int64(*a.mode()))
	case isLocalPath(st.kind, name) && startsAtHome(v.AsString()):
		return v
	case isLocalPath(st.kind, name):
		return value.String(st.folders.portable(s.program.Dir, s.localPath(v.AsString()))).SecretLike(v)
	case name == "destination" && len(v.AsString()) > 1:
		return value.String(strings.TrimRight(v.AsString(), `/\`)).SecretLike(v)
	}
	if st.kind == program.LocalExec {
		return values.MapText(v, st.folders.named)
	}
	return v
}

func isLocalPath(kind program.StepKind, argument string) bool {
	return argument == "script" || argument == "source" && kind == program.File || argument == "destination" && kind == program.Download
}

func withoutNulls(fields value.Value) value.Value {
	var kept []value.Field
	for key, v := range fields.Fields() {
		if !v.IsNull() {
			kept = append(kept, value.Field{Key: key, Value: v})
		}
	}
	return value.Marked(value.Map(kept...), value.SecrecyOf(fields))
}

// fingerprint sets a step's digest, if all that it does is known. A source counts by its content.
func (s *session) fingerprint(st *step) {
	fields := append(s.essentials(st), value.Field{Key: "kind", Value: value.String(string(st.kind))})
	for i, field := range fields {
		if field.Key == "commands" && st.standard != "" {
			fields[i] = value.Field{Key: "standard", Value: value.String(st.standard)}
		} else if field.Key == "script" || field.Key == "source" && st.kind == program.File {
			if fields[i].Value = value.Unknown(); st.tree != nil {
				fields[i].Value = value.String(string(st.tree.Digest[:]))
			}
		}
	}
	if st.digest = ""; st.arguments.Kind() != value.KindUnknown {
		st.digest = s.newTrigger("", value.Map(fields...)).digest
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
		return problem.Locate(s.fileError(st.source, err), "", st.pos, nil)
	}
	if script := tree.Entries[0]; st.kind != program.File && (!script.Mode.IsRegular() || script.Size > maxScriptSize) {
		return problem.New(st.pos, "script %s must be a file of at most %d MiB", s.portablePath(st.source), maxScriptSize>>20).
			WithHint("upload it with file(...), and run it from there")
	}
	if st.tree = tree; st.onDestroy {
		return checkDestroyFiles(st)
	}
	return nil
}

func (s *session) fileError(path string, err error) error {
	d, ok := errors.AsType[*fs.PathError](err)
	if !ok {
		return err
	} else if !errors.Is(err, fs.ErrNotExist) {
		return &diag.Diagnostic{Summary: "cannot read " + s.portablePath(d.Path) + ": " + d.Err.Error(), Hint: comm.Hint(err), Cause: err}
	}
	var neighbours []string
	entries, _ := os.ReadDir(filepath.Dir(path)) // only for the hint
	for _, entry := range entries {
		neighbours = append(neighbours, entry.Name())
	}
	return &diag.Diagnostic{
		Summary: s.portablePath(path) + " does not exist", Cause: err,
		Hint: cmp.Or(diag.DidYouMean(filepath.Base(path), neighbours), "a relative path starts at the main script's folder, and path(...) beside the calling file;\n"+
			"if a task makes it, name that task in depends_on, or run that again with --replace"),
	}
}
