package render

import (
	"bufio"
	"fmt"
	"io"
	"strings"

	"github.com/starprov/starprov/cmd/starprov/internal/terminal"
	"github.com/starprov/starprov/runtime"
)

// PlanText writes a plan for a person, without its warnings. It cuts nothing. Unless full is set,
// what is repeated is shown once.
func PlanText(w io.Writer, plan *runtime.Plan, full bool) error {
	out := newLineWriter(w)
	layout := newLayout(full)
	if plan.FollowUp {
		out.WriteString("The deferred work turned out to be this:\n\n")
	}
	for _, e := range layout.entries(plan.Changes) {
		out.write(layout.entryHead(e)...)
		out.write(layout.entryBody(e)...)
	}
	out.write(layout.groups(plan)...)
	if len(plan.Outputs) > 0 && len(plan.Changes) > 0 {
		out.write(outputsHeading...)
	} else if len(plan.Outputs) > 0 {
		out.write(outputsHeading[1:]...)
	}
	for _, output := range plan.Outputs {
		out.write(layout.output(output, nil)...)
	}
	if !plan.Empty() {
		out.WriteByte('\n')
	}
	fmt.Fprintln(out, out.palette.Paint(terminal.Bold, planSummary(plan)))
	if summary := liveSummary(plan); summary != "" {
		fmt.Fprintln(out, summary)
	}
	return out.Flush()
}

type lineWriter struct {
	*bufio.Writer
	palette terminal.Palette
	// columns is 0 unless the lines go to a screen.
	columns int
}

func newLineWriter(w io.Writer) lineWriter {
	out := lineWriter{Writer: bufio.NewWriterSize(w, 64<<10), palette: terminal.PaletteFor(w)}
	if terminal.IsScreen(w) {
		out.columns, _ = terminal.Size(w)
	}
	return out
}

func (w lineWriter) write(lines ...line) {
	for _, line := range lines {
		if line.block != nil {
			w.write(line.block.lines...)
			continue
		}
		w.WriteString(indent(line.depth))
		if line.depth > 0 || line.mark != ' ' {
			line.text = string(line.mark) + " " + line.text
		}
		w.WriteString(w.palette.Paint(markColours[line.mark], line.text))
		w.WriteByte('\n')
	}
}

func indent(depth int) string { return strings.Repeat("  ", depth) }

func countActions(changes []*runtime.Change) map[runtime.Action]int {
	counts := map[runtime.Action]int{}
	for _, change := range changes {
		counts[change.Action]++
	}
	return counts
}

func planSummary(plan *runtime.Plan) string {
	counts := map[runtime.Action]int{}
	for _, change := range plan.Changes {
		counts[shownAction(change)]++
	}
	var summary string
	switch {
	case plan.Empty() && len(plan.Errors) > 0:
		summary = "Nothing to do on the hosts that were looked at."
	case plan.Empty() && plan.LeftOut != nil:
		summary = "No changes in what was chosen."
	case plan.Empty():
		summary = "No changes."
	case len(plan.Changes) == 0:
		summary = "Plan: " + Count(len(plan.Outputs), "output") + " to change."
	default:
		summary = "Plan: " + tally(counts, func(w Wording) string { return w.Planned }) + "."
	}
	return summary + leftOutSummary(plan.LeftOut)
}

func leftOutSummary(leftOut *runtime.LeftOut) string {
	switch {
	case leftOut == nil:
		return ""
	case leftOut.AtLeast:
		return " At least " + Count(leftOut.Changes, "change") + " left out; some of that could not be planned."
	}
	return " " + Count(leftOut.Changes, "change") + " left out."
}
