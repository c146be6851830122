package render

import (
	"cmp"
	"fmt"
	"math"
	"slices"
	"strings"

	"github.com/aymanbagabas/go-udiff"

	"github.com/starprov/starprov/cmd/starprov/internal/terminal"
	"github.com/starprov/starprov/runtime"
)

// line is one line of a plan. Its mark, if not a space, says what happens to what it shows.
type line struct {
	depth int
	mark  byte
	text  string
}

// limits says how much of large things a plan shows.
type limits struct {
	valueBytes, lineBytes, textLines, names int
}

var (
	usualLimits = limits{valueBytes: 160, lineBytes: 1000, textLines: 200, names: 6}
	noLimits    = limits{math.MaxInt32 / 4, math.MaxInt32, math.MaxInt32, math.MaxInt32}
)

const (
	// foldedLines is the length from which a step that was already shown is only referred to.
	foldedLines = 2
	// routineLines is the length from which a text that is no news is left out.
	routineLines = 5
)

// layout turns changes into lines, for the text and the Markdown form alike. Since hundreds of hosts
// often get the same steps, it remembers what it has shown.
type layout struct {
	limits limits
	// shownSteps maps each long step to where it was first shown. It is nil if nothing is folded.
	shownSteps map[stepKey]string
	// shownTexts does the same for long texts, which a library function gives with many options.
	shownTexts map[string]string
	previous   *runtime.Change
	lines      []line
}

type stepKey struct {
	kind                                              runtime.StepKind
	title, text, before, options, optionsBefore, live string
	changed, removed, pruned, onDestroy, owed         bool
	role                                              runtime.StepRole
}

func keyOf(s runtime.StepChange) stepKey {
	return stepKey{
		s.Kind, s.Title, s.Text, s.Before, strings.Join(s.Options, "\n"), strings.Join(s.OptionsBefore, "\n"), forecastKey(s.Live),
		s.Changed, s.Removed, s.Pruned, s.OnDestroy, s.Owed, s.Role,
	}
}

func newLayout(full bool) *layout {
	if full {
		return &layout{limits: noLimits}
	}
	return &layout{limits: usualLimits, shownSteps: map[stepKey]string{}, shownTexts: map[string]string{}}
}

func (l *layout) line(depth int, mark byte, text string) line {
	if shown := head(text, l.limits.lineBytes); len(shown) < len(text) {
		text = fmt.Sprintf("%s... (%d more bytes)", shown, len(text)-len(shown))
	}
	return line{depth, mark, terminal.Escape(text)}
}

func (l *layout) add(depth int, mark byte, text string) {
	l.lines = append(l.lines, l.line(depth, mark, text))
}

// take returns the lines added since the last call. They are good until the next line is added.
func (l *layout) take() []line {
	lines := l.lines
	l.lines = l.lines[:0]
	return lines
}

// heading gives the line that says what happens to an address, and why.
func (l *layout) heading(change *runtime.Change) line {
	wording := wordings[shownAction(change)]
	text := wording.Verb + " " + change.Address
	if host := cmp.Or(removalHost(change.Removals), sharedHost(change.Steps)); host != "" {
		text += " on " + host
	}
	if change.Reason != "" {
		text += ": " + change.Reason
	}
	if change.Pos.File != "" {
		text += " (" + runtime.Pos{File: change.Pos.File, Line: change.Pos.Line}.String() + ")"
	}
	return l.line(0, wording.Mark, text)
}

// sharedHost returns the host of all the remote steps, or "" if they have several.
func sharedHost(steps []runtime.StepChange) string {
	host := ""
	for _, step := range steps {
		if host == "" {
			host = step.Host
		} else if step.Host != "" && step.Host != host {
			return ""
		}
	}
	return host
}

// body gives the lines under a change's heading.
func (l *layout) body(change *runtime.Change) []line {
	if change.MovedFrom != "" && !strings.Contains(change.Reason, change.MovedFrom) {
		l.add(1, ' ', "moved from "+change.MovedFrom)
	}
	if change.ImportID != "" && !strings.Contains(change.Reason, change.ImportID) {
		l.add(1, ' ', "adopts the existing object "+change.ImportID)
	}
	if change.CreateFirst {
		l.add(1, ' ', "the new one is created before the old one is deleted")
	}
	for _, attribute := range change.Attributes {
		l.attribute(attribute)
	}
	if change.Action == runtime.Prune {
		l.removals(change.Removals)
	}
	if len(change.Steps) > 0 {
		l.steps(change)
	}
	if change.Action != runtime.Prune {
		l.removals(change.Removals)
	}
	return l.take()
}

func (l *layout) attribute(a runtime.AttributeChange) {
	note := ""
	if a.ForcesReplace {
		note = "  # forces replacement"
	}
	switch {
	case isPlainString(a.After) && (isPlainString(a.Before) || a.Before.IsNull()) &&
		len(a.After.AsString())+len(a.Before.AsString()) <= diffedValueBytes &&
		strings.Contains(strings.TrimSuffix(a.After.AsString(), "\n"), "\n"):
		if a.Before.IsNull() {
			l.add(1, '+', a.Path+":"+note)
			l.text(a.After.AsString())
		} else {
			l.add(1, '~', a.Path+":"+note)
			l.diff(a.Before.AsString(), a.After.AsString())
		}
	case a.Before.IsNull():
		l.add(1, '+', a.Path+" = "+brief(a.After, l.limits.valueBytes)+note)
	case a.After.IsNull():
		l.add(1, '-', a.Path+" = "+brief(a.Before, l.limits.valueBytes)+note)
	default:
		l.add(1, '~', a.Path+" = "+briefChange(a.Before, a.After, l.limits.valueBytes)+note)
	}
}

// diffedValueBytes bounds the strings whose lines are compared. It holds a cloud-init document.
const diffedValueBytes = 32 << 10

func (l *layout) steps(change *runtime.Change) {
	host := sharedHost(change.Steps)
	if l.shownSteps != nil && l.previous != nil && host != "" && len(change.Steps) > 1 &&
		slices.EqualFunc(l.previous.Steps, change.Steps, func(a, b runtime.StepChange) bool { return keyOf(a) == keyOf(b) }) {
		l.add(1, ' ', "the same steps as "+l.previous.Address)
		return
	}
	l.previous = change
	for _, step := range change.Steps {
		l.step(step, change.Address, host == "")
	}
}

func (l *layout) step(step runtime.StepChange, address string, nameHost bool) {
	mark, title := stepMark(step), step.Title
	if !strings.HasPrefix(title, string(step.Kind)) {
		title = strings.TrimSpace(string(step.Kind) + " " + title)
	}
	// A one-line command is its own title.
	titleSaysAll := mark != '~' && step.Kind != runtime.File && title == string(step.Kind)+" "+step.Text
	if nameHost && step.Host != "" {
		title += "  # on " + step.Host
	}
	if step.Live != nil {
		l.liveStep(step, title, address)
		return
	}
	if step.OnDestroy {
		title += "  # on destroy"
	}
	title += roleNote(step)
	if first, shown := l.shownSteps[keyOf(step)]; shown {
		l.add(1, mark, title+"  # as in "+first)
		return
	}
	l.add(1, mark, title)
	start := len(l.lines)
	l.options(step, mark == '~')
	switch {
	case mark == '~' && step.Before != step.Text:
		l.diff(step.Before, step.Text)
	case !titleSaysAll:
		l.stepText(step, address)
	}
	if l.shownSteps != nil && (len(l.lines)-start > foldedLines || len(step.Text) > l.limits.valueBytes) {
		l.shownSteps[keyOf(step)] = address
	}
}

// stepText adds a step's commands or content, unless they are long and would only bury what is new.
func (l *layout) stepText(step runtime.StepChange, address string) {
	lines := strings.Count(strings.TrimSuffix(step.Text, "\n"), "\n") + 1
	switch {
	case l.shownTexts == nil || lines < routineLines:
		l.text(step.Text)
	case !step.Changed && !step.Removed && !step.OnDestroy && step.Role == "":
		l.add(2, ' ', fmt.Sprintf("(%d lines, as last time)", lines))
	case l.shownTexts[step.Text] != "":
		l.add(2, ' ', fmt.Sprintf("(%d lines, as in %s)", lines, l.shownTexts[step.Text]))
	default:
		l.shownTexts[step.Text] = address
		l.text(step.Text)
	}
}

// roleNote says when a step runs, unless that is in its turn.
func roleNote(step runtime.StepChange) string {
	switch {
	case step.Owed && step.Removed:
		return "  # was owed; dropped, as nothing notifies it any more"
	case step.Pruned:
		return "  # dropped"
	case step.Removed:
		return "  # dropped; what it made stays"
	case step.Owed:
		return "  # notified in an earlier run, and still owed"
	case step.Role == runtime.RoleNotified:
		return "  # if notified"
	case step.Role == runtime.RoleRescue:
		return "  # rescue: if a step fails"
	case step.Role == runtime.RoleAlways:
		return "  # always, at the end"
	}
	return ""
}

func stepMark(step runtime.StepChange) byte {
	switch {
	case step.Removed:
		return '-'
	case !step.Changed:
		return ' '
	case step.Before == "" && len(step.OptionsBefore) == 0:
		return '+'
	}
	return '~'
}

func (l *layout) options(step runtime.StepChange, compare bool) {
	for _, option := range step.OptionsBefore {
		if compare && !slices.Contains(step.Options, option) {
			l.add(2, '-', option)
		}
	}
	for _, option := range step.Options {
		if compare && !slices.Contains(step.OptionsBefore, option) {
			l.add(2, '+', option)
		} else {
			l.add(2, ' ', option)
		}
	}
}

// text adds a command's or a file's lines. The bar keeps them apart from the plan's own, also for
// a CI runner that reads commands from its log.
func (l *layout) text(text string) {
	l.quote(text, func(content string) (byte, string) { return ' ', "| " + content })
}

// diff adds the lines that differ, with those around them.
func (l *layout) diff(before, after string) {
	if !strings.HasSuffix(before, "\n") && !strings.HasSuffix(after, "\n") {
		before += "\n"
		after += "\n" // commands end so, and it is no news
	}
	_, hunks, _ := strings.Cut(udiff.Unified("a", "b", before, after), "+++ b\n")
	l.hunks(hunks)
}

func (l *layout) hunks(hunks string) {
	l.quote(hunks, func(content string) (byte, string) {
		if content[0] == '@' || content[0] == '\\' {
			return ' ', content
		}
		return content[0], "| " + content[1:]
	})
}

func (l *layout) quote(text string, split func(content string) (mark byte, text string)) {
	for shown := 0; text != ""; shown++ {
		if shown == l.limits.textLines {
			rest := strings.Count(strings.TrimSuffix(text, "\n"), "\n") + 1
			l.add(2, ' ', "... "+Count(rest, "more line")+"; `plan --full` shows all")
			return
		}
		var content string
		content, text, _ = strings.Cut(text, "\n")
		mark, content := split(content)
		if content == "| " {
			content = "|"
		}
		l.add(2, mark, content)
	}
}

// closing gives the lines on groups and outputs.
func (l *layout) closing(plan *runtime.Plan) []line {
	for _, group := range plan.Groups {
		l.add(0, ' ', "")
		l.add(0, ' ', "These tasks read one another's resources, so they run as a group:")
		for i, wave := range group.Waves {
			l.add(1, ' ', fmt.Sprintf("wave %d: %s", i+1, ListNames(wave, l.limits.names)))
		}
	}
	if len(plan.Outputs) > 0 {
		l.add(0, ' ', "")
		l.add(0, ' ', "Outputs:")
	}
	for _, output := range plan.Outputs {
		l.attribute(output)
	}
	return l.take()
}
