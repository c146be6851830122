package render

import (
	"cmp"
	"fmt"
	"io"
	"strings"

	"github.com/starprov/starprov/cmd/starprov/internal/terminal"
	"github.com/starprov/starprov/internal/lazyre"
	"github.com/starprov/starprov/runtime"
)

// namesInReport bounds each list of addresses in a report.
const namesInReport = 10

// Summary writes what an apply changed, and the outputs if it did all that it had to.
func Summary(w io.Writer, result *runtime.Result, imports Imports, complete bool) {
	counts := map[runtime.Action]int{}
	for _, outcome := range result.Done {
		counts[imports.Action(outcome.Address, outcome.Action)]++
	}
	changed := tally(counts, func(w Wording) string { return w.Done })
	palette := terminal.PaletteFor(w)
	fmt.Fprintln(w)
	if steps := StepTally(result.Steps); steps != "" {
		fmt.Fprintf(w, "Steps: %s.\n", steps)
	}
	if !complete {
		// A task that failed may have changed much, so "nothing changed" would be false.
		fmt.Fprintf(w, "%s\n", palette.Paint(terminal.Yellow, "Applied in part: "+cmp.Or(changed, "nothing was completed")+"."))
		return
	}
	fmt.Fprintf(w, "%s\n", palette.Paint(terminal.Green, "Applied: "+cmp.Or(changed, "no resource changed, and no task ran")+"."))
	if len(result.Outputs) > 0 {
		fmt.Fprint(w, "\nOutputs:\n")
	}
	for _, output := range result.Outputs {
		fmt.Fprintf(w, "  %s = %s\n", terminal.Escape(output.Key), terminal.Escape(brief(output.Value, reportedBytes)))
	}
}

// Failures writes what a run left undone, and why. logOf gives the path of an address's log, or "".
func Failures(w io.Writer, result *runtime.Result, logOf func(address string) string) {
	out := newLineWriter(w)
	defer out.Flush()
	if len(result.NotStarted) > 0 {
		fmt.Fprintf(out, "\nnot started: %s\n", out.list(len("not started: "), result.NotStarted))
	}
	if len(result.LeftOver) > 0 {
		out.WriteString("\nThis work was not approved, or waits for work that was not done, and is left for the next plan:\n")
		layout := newLayout(false)
		for _, change := range result.LeftOver {
			out.write(layout.heading(change))
		}
	}
	heldBack := map[string]bool{}
	for _, alike := range GroupByText(result.Failed, failureText) {
		out.failure(alike, logOf)
		for _, address := range heldBackBy(alike) {
			heldBack[address] = true
		}
	}
	if len(result.Failed) > 0 {
		fmt.Fprintf(out, "\n%s\n", out.palette.Paint(terminal.Red, fmt.Sprintf("%d failed, %d held back.", len(result.Failed), len(heldBack))))
	}
}

func (w lineWriter) failure(alike []runtime.Failure, logOf func(address string) string) {
	first := alike[0]
	addresses := convert(alike, func(f runtime.Failure) string { return f.Address })
	fmt.Fprintf(w, "\n%s %s\n", w.palette.Paint(terminal.Red, "failed:"), w.list(len("failed: "), addresses))
	if len(alike) > 1 {
		fmt.Fprintf(w, "  (these %d failed in the same way; the first is shown)\n", len(alike))
	}
	fmt.Fprintf(w, "  %s\n", strings.ReplaceAll(terminal.EscapeLines(first.Diagnostic.Error()), "\n", "\n  "))
	if len(first.Output) > 0 {
		w.WriteString("  its output ended with:\n")
	}
	for _, text := range first.Output {
		fmt.Fprintf(w, "    | %s\n", terminal.Fit(terminal.Sanitize(text), reportedBytes))
	}
	if heldBack := heldBackBy(alike); len(heldBack) > 0 {
		fmt.Fprintf(w, "  held back: %s\n", w.list(len("  held back: "), heldBack))
	}
	if path := logOf(first.Address); path != "" {
		fmt.Fprintf(w, "  log: %s\n", path)
	}
}

// list gives addresses that start at a column. On a screen, no address is broken across lines.
func (w lineWriter) list(column int, addresses []string) string {
	items := strings.SplitAfter(terminal.Escape(ListNames(addresses, namesInReport)), ", ")
	used := column
	for i, item := range items {
		used += terminal.Width(item)
		if w.columns > 0 && used > w.columns && i > 0 {
			items[i], used = "\n"+strings.Repeat(" ", column)+item, column+terminal.Width(item)
		}
	}
	return strings.Join(items, "")
}

func heldBackBy(failures []runtime.Failure) []string {
	var addresses []string
	seen := map[string]bool{}
	for _, failure := range failures {
		for _, address := range failure.HeldBack {
			if !seen[address] {
				seen[address] = true
				addresses = append(addresses, address)
			}
		}
	}
	return addresses
}

// endpoint matches what makes one failure read differently on each host: an IP address, or a
// host's name before a port.
var endpoint = lazyre.New(`\b\d{1,3}(\.\d{1,3}){3}(:\d+)?\b|\[[0-9a-f:]+\]:\d+|\b[\w.-]+:(22|5985|5986)\b`)

// namedHost matches a host where a connection's error names it: with any other port, or by its alias
// in ~/.ssh/config.
var namedHost = lazyre.New(`(cannot connect to|cannot log in to|host key of) [\w.-]+(?:(:\d+)| \([^)\s]*\))`)

// GroupByText groups the items whose texts differ only in their hosts' addresses.
func GroupByText[T any](items []T, text func(T) string) [][]T {
	var groups [][]T
	places := map[string]int{}
	exact := map[string]int{}
	for _, item := range items {
		whole := text(item)
		place, seen := exact[whole] // thousands may wait for one reason, ten times a second
		if !seen {
			key := namedHost().ReplaceAllString(endpoint().ReplaceAllString(whole, ""), "$1 $2")
			place, seen = places[key]
			if !seen {
				place = len(groups)
				places[key] = len(groups)
				groups = append(groups, nil)
			}
			exact[whole] = place
		}
		groups[place] = append(groups[place], item)
	}
	return groups
}

func failureText(failure runtime.Failure) string {
	// The line is spelt apart, since "main.star:22" reads like a host and its port.
	return fmt.Sprintln(failure.Diagnostic.Pos.File, failure.Diagnostic.Pos.Line, failure.Diagnostic, failure.Output)
}
