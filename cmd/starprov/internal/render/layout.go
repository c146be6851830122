package render

import (
	"cmp"
	"fmt"
	"math"
	"slices"
	"strings"

	"github.com/starprov/starprov/cmd/starprov/internal/terminal"
	"github.com/starprov/starprov/runtime"
)

// line is one line of a plan. Its mark, if not a space, says what happens to what it shows.
type line struct {
	depth int
	mark  byte
	text  string
	// block, if not nil, holds the lines that this one stands for.
	block *block
}

const (
	// foldedLines is the length from which a step that was already shown is only referred to.
	foldedLines = 2
	// routineLines is the length from which a text that is no news is left out.
	routineLines = 5
	// namesShown is how many members of a wave are named, each of which the plan lists anyway.
	namesShown = 6
)

// layout turns changes into lines, for the text and the Markdown form alike. Since hundreds of hosts
// often get the same steps, it remembers what it has shown.
type layout struct {
	// folds says that what has been shown is only referred to, and isFull that what is no news is shown too.
	folds, isFull bool
	blocks        map[blockKey]*block
	// These say where each long step, long block and blank was first shown.
	shownSteps  map[stepKey]place
	shownBlocks map[*block]place
	shownBlanks map[*blank]place
	// previous is the last change whose steps were shown, and previousAt its place.
	previous   *runtime.Change
	previousAt place
	// at is where the next line goes.
	at    place
	lines []line
}

// place is a part of a plan that a later one can refer to.
type place struct {
	entry *entry
	name  string
}

func (p place) isShown() bool { return p.name != "" && (p.entry == nil || !p.entry.isDropped) }

type stepKey struct {
	kind                                              runtime.StepKind
	title, text, before, options, optionsBefore, live string
	changed, removed, pruned, moved, onDestroy, owed  bool
	role                                              runtime.StepRole
}

func keyOf(s runtime.StepChange) stepKey {
	return stepKey{
		s.Kind, s.Title, s.Text, s.Before, strings.Join(s.Options, "\n"), strings.Join(s.OptionsBefore, "\n"), forecastKey(s.Live),
		s.Changed, s.Removed, s.Pruned, s.Moved, s.OnDestroy, s.Owed, s.Role,
	}
}

func newLayout(full bool) *layout {
	return &layout{
		folds: !full, isFull: full, blocks: map[blockKey]*block{},
		shownSteps: map[stepKey]place{}, shownBlocks: map[*block]place{}, shownBlanks: map[*blank]place{},
	}
}

func (*layout) line(depth int, mark byte, text string) line {
	return line{depth: depth, mark: mark, text: terminal.Escape(text)}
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
	l.at.name = change.Address
	if change.MovedFrom != "" && !strings.Contains(change.Reason, change.MovedFrom) {
		l.add(1, ' ', "moved from "+change.MovedFrom)
	}
	if change.ImportID != "" && !strings.Contains(change.Reason, change.ImportID) {
		l.add(1, ' ', "adopts the existing object "+change.ImportID)
	}
	if change.CreateFirst {
		l.add(1, ' ', "the new one is created before the old one is deleted")
	}
	l.attributes(change.Attributes)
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

func (l *layout) steps(change *runtime.Change) {
	host := sharedHost(change.Steps)
	if l.folds && l.previousAt.isShown() && host != "" && len(change.Steps) > 1 &&
		slices.EqualFunc(l.previous.Steps, change.Steps, func(a, b runtime.StepChange) bool { return keyOf(a) == keyOf(b) }) {
		l.add(1, ' ', "the same steps as "+l.previous.Address)
		return
	}
	l.previous, l.previousAt = change, l.at
	for _, step := range change.Steps {
		l.step(step, host == "")
	}
}

func (l *layout) step(step runtime.StepChange, nameHost bool) {
	mark, title := stepMark(step), step.Title
	if !strings.HasPrefix(title, string(step.Kind)) {
		title = strings.TrimSpace(string(step.Kind) + " " + title)
	}
	// A one-line command is its own title.
	titleSaysAll := mark != '~' && step.Kind != runtime.File && title == string(step.Kind)+" "+step.Text
	if nameHost && step.Host != "" {
		title += "  # on " + step.Host
	}
	if step.Moved {
		title += "  # moved down"
	}
	if step.Live != nil {
		l.liveStep(step, title)
		return
	}
	if step.OnDestroy {
		title += "  # on destroy"
	}
	title += roleNote(step)
	if first := l.whereShown(step); first != "" {
		l.add(1, mark, title+"  # as in "+first)
		return
	}
	l.add(1, mark, title)
	start := len(l.lines)
	l.options(step, mark == '~')
	switch {
	case mark == '~' && step.Before != step.Text:
		l.stepDiff(step)
	case mark == '~' && slices.Equal(step.Options, step.OptionsBefore) && step.Text != secretNote && strings.Contains(step.Text, secretNote):
		l.add(2, ' ', onlySecretsDiffer)
	case !titleSaysAll:
		l.stepText(step)
	}
	if l.folds && (l.linesSince(start) > foldedLines || len(step.Text) > shortValue) {
		l.shownSteps[keyOf(step)] = l.at
	}
}

var secretNote = runtime.String("").Secret().String()

// whereShown returns the address under which the same step was shown, or "".
func (l *layout) whereShown(step runtime.StepChange) string {
	if !l.folds {
		return ""
	}
	if first := l.shownSteps[keyOf(step)]; first.isShown() {
		return first.name
	}
	return ""
}

func (l *layout) linesSince(start int) (count int) {
	for _, line := range l.lines[start:] {
		count += len(flatten(line))
	}
	return count
}

// stepDiff adds how a step's text has changed. A file that has lines of its own is compared by those.
func (l *layout) stepDiff(step runtime.StepChange) {
	if len(step.Text) < minJSON || strings.Contains(strings.TrimSpace(step.Text), "\n") {
		l.diff(step.Before, step.Text)
	} else {
		l.changedDocument(step.Before, step.Text)
	}
}

func (l *layout) changedDocument(before, after string) {
	b := l.blockOf(blockKey{diffedDocument, before, after}, func() *block { return changedDocumentBlock(before, after) })
	if b.note != "" {
		l.add(2, ' ', "("+b.note+")")
	}
	l.addBlock(b)
}

// stepText adds a step's commands or content, unless they are long and would only bury what is new.
func (l *layout) stepText(step runtime.StepChange) {
	lines := strings.Count(strings.TrimSuffix(step.Text, "\n"), "\n") + 1
	if !l.isFull && lines >= routineLines && !step.Changed && !step.Removed && !step.OnDestroy && step.Role == "" {
		l.add(2, ' ', fmt.Sprintf("(%d lines, as last time)", lines))
	} else {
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

// groups gives the lines on the tasks that run in waves.
func (l *layout) groups(plan *runtime.Plan) []line {
	names := namesShown
	if l.isFull {
		names = math.MaxInt
	}
	for _, group := range plan.Groups {
		l.add(0, ' ', "")
		l.add(0, ' ', "These tasks read one another's resources, so they run as a group:")
		for i, wave := range group.Waves {
			l.add(1, ' ', fmt.Sprintf("wave %d: %s", i+1, ListNames(wave, names)))
		}
	}
	return l.take()
}

var outputsHeading = []line{{mark: ' '}, {mark: ' ', text: "Outputs:"}}

// output gives the lines of a change of an output.
func (l *layout) output(output runtime.AttributeChange, e *entry) []line {
	l.at = place{e, "output"}
	l.attribute(output)
	return l.take()
}
