package cli

import (
	"context"
	"errors"
	"fmt"
	"os"
	"sync"
	"time"

	"github.com/starprov/starprov/cmd/starprov/internal/progress"
	"github.com/starprov/starprov/cmd/starprov/internal/render"
	"github.com/starprov/starprov/cmd/starprov/internal/terminal"
	"github.com/starprov/starprov/runtime"
)

// watcher shows a run of apply, destroy or exec, and then how it ended.
type watcher struct {
	env           *environment
	asJSON, plain bool
	parallelism   int
	// outputOnly shows what commands print, and no summary.
	outputOnly  bool
	nothingToDo bool

	display *progress.Display
	logs    *progress.Logs
	imports render.Imports
	// warned holds the text of each warning of a plan that has been shown.
	warned map[string]bool
}

// start opens the display, which stop closes.
func (w *watcher) start(ctx context.Context, s *script, program *runtime.Program) (stop func()) {
	surviveClosedOutput()
	views := []progress.View{w.view(program)}
	if !w.outputOnly { // a look at the machines must not push the logs of applies out
		w.logs = progress.NewLogs(s.makeLogFolder)
		views = append(views, w.logs)
	}
	w.display = progress.Start(views...)
	s.display.Store(w.display)
	forget := context.AfterFunc(ctx, func() {
		w.display.Event(runtime.Event{Kind: runtime.Warning, Time: time.Now(), Diagnostic: &runtime.Diagnostic{
			Summary: "stopping, and recording what was done; Ctrl-C again quits at once",
		}})
	})
	return func() {
		forget()
		s.display.Store(nil)
		w.display.Close()
	}
}

func (w *watcher) view(program *runtime.Program) progress.View {
	w.imports = render.Imports{}
	switch {
	case w.asJSON:
		return progress.JSON(w.env.stdout)
	case w.plain || w.outputOnly || os.Getenv("CI") != "" || !terminal.IsScreen(w.env.stdout):
		return progress.TellingImports(progress.Plain(w.env.stdout, w.env.stderr, w.outputOnly), w.imports)
	}
	return progress.TellingImports(progress.Live(w.env.stdout, dependencyLister(program), w.parallelism), w.imports)
}

// dependencyLister returns a function that lists what an address waits for. The graph is made only if a run
// lasts long enough for the question to come up.
func dependencyLister(program *runtime.Program) func(address string) []string {
	makeGraph := sync.OnceValues(func() (*runtime.Graph, error) { return runtime.MakeGraph(program) })
	known := map[string][]string{}
	return func(address string) []string {
		graph, err := makeGraph()
		if _, asked := known[address]; !asked && err == nil {
			known[address] = nil
			for _, wait := range graph.WaitsFor(address) {
				known[address] = append(known[address], wait.Address)
			}
		}
		return known[address]
	}
}

// report says how a run ended, and returns the command's error. result is nil if nothing was started.
func (w *watcher) report(ctx context.Context, result *runtime.Result, err error) error {
	if w.logs != nil && w.logs.Err() != nil {
		render.Warning(w.env.stderr, &runtime.Diagnostic{Summary: "the tasks' logs are not complete: " + w.logs.Err().Error()})
	}
	untold := unreportedErrors(ctx, result, err)
	switch {
	case w.asJSON:
		_ = render.ResultJSON(w.env.stdout, result, err == nil, untold) // a closed pipe does not undo the run
	case result == nil && errors.Is(err, runtime.ErrDeclined):
		fmt.Fprintln(w.env.stderr, "Nothing was done.")
	default:
		if result != nil {
			if !w.outputOnly && (!w.nothingToDo || len(result.Done) > 0) {
				render.Summary(w.env.stdout, result, w.imports, err == nil)
			}
			render.Failures(w.env.stderr, result, w.logOf)
		}
		render.FindingsText(w.env.stderr, untold)
	}
	if err != nil {
		return exitStatus(statusError)
	}
	return nil
}

func (w *watcher) logOf(address string) string {
	if w.logs == nil {
		return ""
	}
	return w.logs.Path(address)
}

// unreportedErrors returns the parts of a run's error that still have to be printed: those that are not a
// failure listed in its Result, nor the interruption.
func unreportedErrors(ctx context.Context, result *runtime.Result, err error) []render.Finding {
	if joined, ok := err.(interface{ Unwrap() []error }); ok {
		var findings []render.Finding
		for _, part := range joined.Unwrap() {
			findings = append(findings, unreportedErrors(ctx, result, part)...)
		}
		return findings
	}
	if result != nil && errors.Is(err, runtime.ErrIncomplete) || ctx.Err() != nil && errors.Is(err, context.Canceled) {
		return nil
	}
	return render.Findings(nil, err)
}

// event shows an event. Of a later round that nobody is asked about, it shows the warnings that are new.
func (w *watcher) event(e runtime.Event) {
	w.display.Event(e)
	if e.Kind != runtime.Planned || w.asJSON {
		return
	}
	for _, warning := range w.newWarnings(e.Plan) {
		w.display.Event(runtime.Event{Kind: runtime.Warning, Time: e.Time, Address: warning.Address, Diagnostic: warning})
	}
}

// newWarnings returns those of a plan that it has not returned before.
func (w *watcher) newWarnings(plan *runtime.Plan) (warnings []*runtime.Diagnostic) {
	if w.warned == nil {
		w.warned = map[string]bool{}
	}
	for _, warning := range plan.Warnings {
		if text := warning.Error(); !w.warned[text] {
			w.warned[text] = true
			warnings = append(warnings, warning)
		}
	}
	return warnings
}
