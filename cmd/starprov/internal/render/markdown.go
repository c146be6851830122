package render

import (
	"cmp"
	"fmt"
	"io"
	"slices"
	"strings"

	"github.com/starprov/starprov/runtime"
)

const (
	// commentLimit is GitHub's, in characters. Counting bytes stays on the safe side of it.
	commentLimit = 65536
	// commentFrame is kept for the text around the plan, and for a line or two of the poster's own.
	commentFrame = 1536
	// closingShare bounds warnings, groups and outputs, so that they cannot crowd out the changes.
	closingShare = 8 << 10
	// openLines is the length up to which a plan is shown without a click.
	openLines = 40
)

// PlanMarkdown writes a plan as a pull-request comment. All of the user's text is in one code block,
// where no line starts with it, so none of it can end the block, mention anybody or be markup.
//
// When not everything fits, details go first; then changes do, those that destroy last of all.
func PlanMarkdown(w io.Writer, plan *runtime.Plan) error {
	var text strings.Builder
	fmt.Fprintf(&text, "### %s\n", planSummary(plan))
	if summary := liveSummary(plan); summary != "" {
		fmt.Fprintf(&text, "\n%s\n", summary)
	}
	if warning := harmWarning(plan.Changes); warning != "" {
		fmt.Fprintf(&text, "\n> [!WARNING]\n> This plan %s.\n", warning)
	}
	if block, omission := planBlock(plan); block != "" {
		open := ""
		if strings.Count(block, "\n") <= openLines {
			open = " open"
		}
		fmt.Fprintf(&text, "\n<details%s><summary>Details</summary>\n\n```diff\n%s```\n\n</details>\n", open, block)
		if omission != "" {
			fmt.Fprintf(&text, "\n**%s** to fit a comment; `starprov plan` shows everything.\n", omission)
		}
	}
	_, err := io.WriteString(w, text.String())
	return err
}

// planBlock returns the content of the code block, and says what it lacks.
func planBlock(plan *runtime.Plan) (block, omission string) {
	layout := newLayout(false)
	for _, problem := range plan.Errors {
		for text := range strings.SplitSeq("error: "+problem.Error(), "\n") {
			layout.add(0, '!', text)
		}
	}
	for _, warning := range plan.Warnings {
		for text := range strings.SplitSeq("warning: "+warning.Error(), "\n") {
			layout.add(0, '#', text)
		}
	}
	closingRoom := budget{left: closingShare}
	closing := closingRoom.spend(layout.closing(plan)...)

	changes := plan.Changes
	headings, room := fitHeadings(layout, changes, len(closing))
	if len(headings) < len(changes) {
		changes = slices.SortedStableFunc(slices.Values(changes), func(a, b *runtime.Change) int {
			return cmp.Compare(harm(b), harm(a))
		})
		headings, room = fitHeadings(layout, changes, len(closing))
	}
	var text strings.Builder
	for i, heading := range headings {
		text.WriteString(heading)
		if !room.exceeded {
			text.WriteString(room.spend(layout.body(changes[i])...))
		}
	}
	switch {
	case len(headings) < len(changes):
		omission = "All details and " + Count(len(changes)-len(headings), "change") + " were left out"
	case room.exceeded || closingRoom.exceeded:
		omission = "Some details were left out"
	}
	return text.String() + closing, omission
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

func fitHeadings(layout *layout, changes []*runtime.Change, taken int) ([]string, budget) {
	room := budget{left: commentLimit - commentFrame - taken}
	var headings []string
	for _, change := range changes {
		heading := room.spend(layout.heading(change))
		if room.exceeded {
			break
		}
		headings = append(headings, heading)
	}
	return headings, room
}

// budget counts the bytes that are left for lines.
type budget struct {
	left     int
	exceeded bool
}

// spend returns as many of the lines as fit, with their marks in the first column, where a diff
// block colours them.
func (b *budget) spend(lines ...line) string {
	var text strings.Builder
	for _, line := range lines {
		shown := strings.TrimRight(string(line.mark)+" "+indent(line.depth)+line.text, " ") + "\n"
		b.exceeded = b.exceeded || len(shown) > b.left
		if b.exceeded {
			break
		}
		b.left -= len(shown)
		text.WriteString(shown)
	}
	return text.String()
}
