package modeltest

import (
	"fmt"
	"slices"
	"strings"

	"github.com/starprov/starprov/runtime"
)

// story tells what happened in each command: its script if that changed, its plans and its journal.
func story(outcomes []*outcome) string {
	var text strings.Builder
	previous := ""
	for n, o := range outcomes {
		fmt.Fprintf(&text, "--- %d: %s\n", n+1, o.commandLine())
		o.tellScript(&text, previous)
		previous = o.text
		o.tell(&text)
	}
	return text.String()
}

// tellScript marks the lines that the script before did not have.
func (o *outcome) tellScript(text *strings.Builder, previous string) {
	if o.text == previous {
		return
	}
	for line := range strings.Lines(o.text) {
		mark := "| "
		if previous != "" && !strings.Contains(previous, line) {
			mark = "|*"
		}
		text.WriteString(mark + line)
	}
}

func (o *outcome) commandLine() string {
	c := o.command
	words := []string{"apply"}
	if c.destroy {
		words[0] = "destroy"
	}
	add := func(applies bool, format string, arguments ...any) {
		if applies {
			words = append(words, fmt.Sprintf(format, arguments...))
		}
	}
	add(c.target != 0, "--target %s", o.flags.Targets)
	add(c.exclude != 0, "--exclude %s", o.flags.Excludes)
	add(o.flags.Limit != "", "--limit %s", o.flags.Limit)
	add(c.limit.only != 0, "--only %s", o.flags.Only)
	add(c.limit.skip != 0, "--skip %s", o.flags.Skip)
	add(c.replace != 0, "--replace %s", o.flags.Replace)
	add(c.saved, "--plan")
	add(o.yields, "(concurrent)")
	add(c.lose != 0, "(box %d is lost)", c.lose)
	add(c.touch != 0, "(%s is edited before)", fileName(c.touch))
	add(c.tamper != 0, "(%s is edited after the plan)", fileName(c.tamper))
	add(len(c.faults) > 0, "(failing: %v)", c.faults)
	add(c.killsInChange, "(killed once a step has changed a file)")
	add(o.killed && c.killAt != 0, "(killed in commit %d, which lands: %v)", c.killAt, c.killLands)
	return strings.Join(words, " ")
}

func (o *outcome) tell(text *strings.Builder) {
	for _, plan := range o.declined {
		tellPlan(text, "declined", plan)
	}
	round := 0
	tellRounds := func(until int) {
		for ; round < until; round++ {
			title := "round"
			if round == 0 || slices.Contains(o.approved, o.rounds[round]) {
				title = "approved round"
			}
			tellPlan(text, title, o.rounds[round])
		}
	}
	for _, e := range o.journal {
		tellRounds(e.round)
		fmt.Fprintf(text, "    %s\n", e)
	}
	tellRounds(len(o.rounds))
	if o.err != nil {
		fmt.Fprintf(text, "  error: %v\n", o.err)
	}
	for _, v := range o.violations {
		fmt.Fprintf(text, "  BROKEN %s: %s\n", v.check, v.text)
	}
}

func tellPlan(text *strings.Builder, title string, plan *runtime.Plan) {
	fmt.Fprintf(text, "  %s:\n", title)
	for _, change := range plan.Changes {
		action := string(change.Action)
		if uncertain(change) {
			action = "may " + action
		}
		if change.CreateFirst {
			action += " (create first)"
		}
		fmt.Fprintf(text, "    > %s %s: %s\n", action, change.Address, change.Reason)
	}
	for _, warning := range plan.Warnings {
		fmt.Fprintf(text, "    > warning: %s\n", warning.Summary)
	}
}

func (e entry) String() string {
	if e.op == reported {
		return fmt.Sprintf("  (%s %s %s)", e.event, e.action, e.text)
	}
	line := fmt.Sprintf("%s %s", strings.ToUpper(string(e.op)), e.life)
	if e.host != "" {
		line = fmt.Sprintf("%s %q on %s for %s", strings.ToUpper(string(e.op)), e.text, e.host, e.life)
	}
	if e.failed {
		line += " FAILS"
	}
	return line
}
