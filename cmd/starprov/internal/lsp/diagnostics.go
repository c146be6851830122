package lsp

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/sourcegraph/jsonrpc2"
	protocol "github.com/tliron/glsp/protocol_3_16"

	"github.com/starprov/starprov/runtime"
	"github.com/starprov/starprov/runtime/lockfile"
	"github.com/starprov/starprov/runtime/tfplugin"
	"github.com/starprov/starprov/starlarkapi"
)

const (
	typingPause  = 150 * time.Millisecond
	checkTimeout = time.Minute
	// loaderName is a script that exists only in memory. See checkAs.
	loaderName = "(editor).star"
)

// checkAll checks every open script in the background, since any of them may load the changed one.
// A library's copy is only there to be read, so it is not checked.
func (s *server) checkAll(ctx context.Context, changed string, open map[string]*document) {
	s.stopChecking()
	ctx, s.stopChecking = context.WithCancel(ctx)
	s.checking.Go(func() {
		select {
		case <-time.After(typingPause):
		case <-ctx.Done():
			return
		}
		overlay := map[string][]byte{}
		for _, doc := range open {
			overlay[doc.path] = []byte(doc.text)
		}
		others := slices.DeleteFunc(slices.Sorted(maps.Keys(open)), func(uri string) bool { return uri == changed })
		for _, uri := range append([]string{changed}, others...) {
			if doc := open[uri]; doc != nil && doc.library == "" && ctx.Err() == nil {
				if found := s.check(ctx, doc, overlay); ctx.Err() == nil {
					s.publish(doc, found)
				}
			}
		}
	})
}

func (s *server) publish(doc *document, found []protocol.Diagnostic) {
	params := protocol.PublishDiagnosticsParams{URI: doc.uri, Diagnostics: append([]protocol.Diagnostic{}, found...)}
	if doc.version > 0 {
		params.Version = new(protocol.UInteger(doc.version))
	}
	notification := &jsonrpc2.Request{Method: protocol.ServerTextDocumentPublishDiagnostics, Notif: true}
	_ = notification.SetParams(params) // the protocol's types always have a JSON form
	s.conn.send(notification)
}

// check does what `starprov check` does, with what is already in the caches.
func (s *server) check(ctx context.Context, doc *document, overlay map[string][]byte) (found []protocol.Diagnostic) {
	ctx, cancel := context.WithTimeout(ctx, checkTimeout)
	defer cancel()
	defer func() {
		if fault := recover(); fault != nil {
			found = append(found, protocol.Diagnostic{Severity: new(protocol.DiagnosticSeverityError), Source: new("starprov"), Message: fmt.Sprint("internal error: ", fault)})
		}
	}()
	asModule := mayBeModule(doc) && (strings.Contains(doc.text, `"//`) || strings.Contains(doc.text, `"git::`))
	found, lacksFile := s.checkAs(ctx, doc, overlay, asModule)
	// Nothing marks a script as main or as loaded, yet its paths start elsewhere in each case.
	if lacksFile && mayBeModule(doc) {
		if other, lacksFile := s.checkAs(ctx, doc, overlay, !asModule); !lacksFile {
			return other
		}
	}
	return found
}

// mayBeModule reports whether doc is below the main script's folder, and is no test.
func mayBeModule(doc *document) bool {
	return doc.root() != filepath.Dir(doc.path) && !strings.HasSuffix(doc.path, "_test.star")
}

// checkAs checks doc as a main script, or as a module that a script in the main script's folder loads.
// lacksFile says that a file to load or read is not there; one that a step names does not count.
func (s *server) checkAs(ctx context.Context, doc *document, overlay map[string][]byte, module bool) (found []protocol.Diagnostic, lacksFile bool) {
	script, name := doc.path, filepath.Base(doc.path)
	if relative, err := filepath.Rel(doc.root(), doc.path); module && err == nil {
		script = filepath.Join(doc.root(), loaderName)
		name = filepath.ToSlash(relative)
		overlay = maps.Clone(overlay)
		overlay[script] = fmt.Appendf(nil, "load(%q, \"anything\")", "//"+name)
	}
	dir := filepath.Dir(script)
	if strings.HasSuffix(script, "_test.star") {
		dir = doc.root()
	}
	lock := lockfile.Open(dir, lockfile.Record)
	options := s.extensions.Runtime
	options.Plugins = tfplugin.Factory(tfplugin.Options{Lock: lock, Offline: true})
	options.Events = func(event runtime.Event) {
		if event.Kind == runtime.Warning && event.Diagnostic != nil {
			found = append(found, place(doc, name, event.Diagnostic, protocol.DiagnosticSeverityWarning))
		}
	}
	var checked error
	_, err := starlarkapi.Evaluate(ctx, script, starlarkapi.Options{
		Overlay: overlay, UnknownInputs: true, Libraries: starlarkapi.CachedLibraries(lock), Builtins: s.extensions.Builtins,
		Check: func(program *runtime.Program) error {
			checked = runtime.Check(ctx, program, options)
			return checked
		},
	})
	for _, problem := range runtime.Diagnostics(err) {
		if problem.Pos.File != loaderName {
			found = append(found, place(doc, name, problem, protocol.DiagnosticSeverityError))
		}
	}
	return found, errors.Is(err, fs.ErrNotExist) && !errors.Is(checked, fs.ErrNotExist)
}

// place shows a problem in another file at the line of doc that leads there.
func place(doc *document, name string, problem *runtime.Diagnostic, severity protocol.DiagnosticSeverity) protocol.Diagnostic {
	shown, pos := *problem, problem.Pos
	shown.Source = ""
	if pos.File == name {
		shown.Pos = runtime.Pos{}
	} else if i := slices.IndexFunc(problem.Notes, func(note runtime.Note) bool { return note.Pos.File == name }); i >= 0 {
		pos = problem.Notes[i].Pos
	} else if pos.File != "" {
		pos = runtime.Pos{Line: 1 + strings.Count(doc.text[:max(0, strings.Index(doc.text, filepath.Base(pos.File)))], "\n")}
	}
	shown.Notes = slices.DeleteFunc(slices.Clone(shown.Notes), func(note runtime.Note) bool { return note.Pos.File == loaderName })
	offset := doc.at(cmp.Or(pos.Line, 1), cmp.Or(pos.Column, 1))
	return protocol.Diagnostic{Range: doc.token(offset), Severity: &severity, Source: new("starprov"), Message: shown.Error()}
}
