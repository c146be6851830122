package render

import (
	"fmt"
	"io"
	"slices"
	"strings"

	"github.com/starprov/starprov/cmd/starprov/internal/terminal"
	"github.com/starprov/starprov/runtime"
)

const (
	// commentLimit is GitHub's, in characters. Counting bytes stays on the safe side of it.
	commentLimit = 65536
	// commentFrame is kept for the text around the code block, and for a line or two of the poster's own.
	commentFrame = 1536
	// maxSubject bounds a title, and the name of a script or a state.
	maxSubject = 300
	// openLines is the length up to which a plan is shown without a click.
	openLines = 40
)

// Subject says what a plan is of. A Title takes the place of the rest.
type Subject struct {
	Title, Script, State string
}

// PlanMarkdown writes a plan as a pull-request comment. All of the user's text is in one code block,
// where no line starts with it, or in a code span, so none of it can end those, mention anybody or be markup.
//
// When not everything fits, details go first; then changes do, those that destroy last of all. Each
// address that loses anything is named.
func PlanMarkdown(w io.Writer, plan *runtime.Plan, subject Subject) error {
	var text strings.Builder
	if subject.Title != "" {
		fmt.Fprintf(&text, "### %s %s\n", codeSpan(subject.Title), planSummary(plan))
	} else {
		fmt.Fprintf(&text, "### %s\n", planSummary(plan))
	}
	if subject.Title == "" && subject.Script != "" {
		fmt.Fprintf(&text, "\nScript %s, state %s.\n", codeSpan(subject.Script), codeSpan(subject.State))
	}
	if summary := liveSummary(plan); summary != "" {
		fmt.Fprintf(&text, "\n%s\n", summary)
	}
	if warning := harmWarning(plan.Changes); warning != "" {
		fmt.Fprintf(&text, "\n> [!WARNING]\n> This plan %s.\n", warning)
	}
	if block, omission := planBlock(plan, commentLimit-commentFrame-text.Len()); block != "" {
		open := ""
		if strings.Count(block, "\n") <= openLines {
			open = " open"
		}
		fmt.Fprintf(&text, "\n<details%s><summary>Details</summary>\n\n```diff\n%s```\n\n</details>\n", open, block)
		if omission != "" {
			fmt.Fprintf(&text, "\n**%s** to fit a comment; the plan as text or JSON has everything.\n", omission)
		}
	}
	_, err := io.WriteString(w, text.String())
	return err
}

// codeSpan returns text as Markdown that shows it as it is, on one line.
func codeSpan(text string) string {
	text = terminal.Escape(text)
	if shown := head(text, maxSubject); len(shown) < len(text) {
		text = shown + "..."
	}
	fence := "`"
	for strings.Contains(text, fence) {
		fence += "`"
	}
	if len(fence) > 1 {
		text = " " + text + " "
	}
	return fence + text + fence
}

// harmWarning says what changes destroy, or returns "".
func harmWarning(changes []*runtime.Change) string {
	var certain, uncertain, undone, pruned int
	for _, change := range changes {
		pruned += countRemovals(change)
		switch destroys := change.Action == runtime.Delete || change.Action == runtime.Replace; {
		case destroys && change.Uncertain:
			uncertain++
		case destroys:
			certain++
		case change.Action == runtime.Forget && len(change.Steps) > 0:
			undone++
		}
	}
	var parts []string
	if certain > 0 {
		parts = append(parts, "deletes or replaces "+Count(certain, "thing"))
	}
	if uncertain > 0 {
		parts = append(parts, "may delete or replace "+Count(uncertain, "thing"))
	}
	if pruned > 0 {
		parts = append(parts, "removes up to "+Count(pruned, "thing")+" from machines")
	}
	if undone > 0 {
		parts = append(parts, "runs the destroy steps of "+Count(undone, "thing")+" that it then forgets")
	}
	return strings.Join(parts, ", and ")
}

func harm(change *runtime.Change) int {
	return slices.Index([]runtime.Action{runtime.Update, runtime.Forget, runtime.Prune, runtime.Replace, runtime.Delete}, change.Action)
}
