package render

import (
	"fmt"
	"strings"

	"github.com/starprov/starprov/runtime"
)

var (
	answerMarks     = map[runtime.Answer]byte{runtime.AnswerUnchanged: ' ', runtime.AnswerWillChange: '~', runtime.AnswerMayChange: '?'}
	differenceMarks = map[runtime.Action]byte{runtime.Create: '+', runtime.Update: '~', runtime.Delete: '-'}
)

func answerWords(answer runtime.Answer) string { return strings.ReplaceAll(string(answer), "_", " ") }

// forecastKey is equal for forecasts that are shown alike.
func forecastKey(f *runtime.Forecast) string {
	if f == nil {
		return ""
	}
	return fmt.Sprintf("%#v", *f)
}

// forecastNote gives what follows a step's title in a live plan.
func forecastNote(step runtime.StepChange) string {
	f := step.Live
	words := []string{answerWords(f.Answer)}
	if step.Role == runtime.RoleNotified && f.Answer == runtime.AnswerWillChange || step.Owed {
		words = append(words, "notified")
	}
	if step.Role == runtime.RoleAlways {
		words = append(words, "always")
	}
	if f.Drift {
		words = append(words, "drift")
	}
	note := "  # " + strings.Join(words, ", ")
	if f.Cause != "" {
		note += ": " + f.Cause
	}
	return note
}

// liveStep adds a step of a live plan. What it does to the host takes the place of how the script has changed,
// except in a command.
func (l *layout) liveStep(step runtime.StepChange, title string) {
	f := step.Live
	title += forecastNote(step)
	if first := l.whereShown(step); first != "" {
		l.add(1, answerMarks[f.Answer], title+"; as in "+first)
		return
	}
	l.add(1, answerMarks[f.Answer], title)
	start := len(l.lines)
	isEdited := stepMark(step) == '~'
	switch isCommand := step.Kind == runtime.RemoteExec || step.Kind == runtime.LocalExec; {
	case f.Answer == runtime.AnswerUnchanged && !step.Changed:
	case isCommand || len(f.Differences)+len(f.Commands) == 0 && f.Answer != runtime.AnswerUnchanged:
		l.options(step, isEdited)
		if isEdited && step.Before != step.Text {
			l.stepDiff(step)
		} else if !isCommand || step.Text != step.Title {
			l.stepText(step)
		}
	default:
		l.effects(f, step.Title)
	}
	if l.folds && l.linesSince(start) > foldedLines {
		l.shownSteps[keyOf(step)] = l.at
	}
}

func (l *layout) effects(f *runtime.Forecast, title string) {
	if f.Answer == runtime.AnswerMayChange && len(f.Differences)+len(f.Commands) > 0 {
		l.add(2, ' ', "as the host is now:")
	}
	for _, d := range f.Differences {
		titleSaysAll := len(f.Differences) == 1 && d.Action == runtime.Update && len(d.Notes) == 0 && strings.HasSuffix(title, d.Path)
		l.difference(d, titleSaysAll)
	}
	for _, command := range f.Commands {
		l.add(2, '*', command)
	}
}

func (l *layout) difference(d runtime.Difference, titleSaysAll bool) {
	heading := d.Path
	if len(d.Notes) > 0 {
		heading += ": " + strings.Join(d.Notes, ", ")
	}
	if !titleSaysAll {
		l.add(2, differenceMarks[d.Action], heading)
	}
	if _, lines, _ := strings.Cut(d.Diff, "\n"); strings.HasPrefix(d.Diff, "@@ -0,0 ") {
		d.Diff = lines
	}
	if d.HiddenRemoved > 0 {
		l.add(2, '-', "("+Count(d.HiddenRemoved, "line")+" of the host's, not shown: the file may hold a secret)")
	}
	l.hunks(d.Diff)
	if d.HiddenAdded > 0 {
		l.add(2, '+', "("+Count(d.HiddenAdded, "line")+", not shown: the file may hold a secret)")
	}
}

// liveSummary gives the line under a plan's summary, or "".
func liveSummary(plan *runtime.Plan) string {
	if plan.HostsUnseen {
		return "No host was contacted; `starprov plan --live` looks for drift."
	}
	counts, drifted := map[runtime.Answer]int{}, 0
	for _, change := range plan.Changes {
		for _, step := range change.Steps {
			if step.Live != nil {
				counts[step.Live.Answer]++
			}
		}
		if change.Drift && change.Type == runtime.TypeTask {
			drifted++
		}
	}
	var parts, sentences []string
	for _, answer := range []runtime.Answer{runtime.AnswerWillChange, runtime.AnswerMayChange, runtime.AnswerUnchanged} {
		if counts[answer] > 0 {
			parts = append(parts, fmt.Sprintf("%d %s", counts[answer], answerWords(answer)))
		}
	}
	if len(parts) > 0 {
		sentences = append(sentences, "Steps: "+strings.Join(parts, ", ")+".")
	}
	if drifted > 0 {
		sentences = append(sentences, "Drift in "+Count(drifted, "task")+".")
	}
	if len(plan.Errors) > 0 {
		sentences = append(sentences, "This plan is not complete: the look at the hosts met "+Count(len(plan.Errors), "error")+".")
	}
	return strings.Join(sentences, " ")
}

type forecastJSON struct {
	Answer      runtime.Answer   `json:"answer"`
	Cause       string           `json:"cause,omitempty"`
	Drift       bool             `json:"drift,omitempty"`
	Differences []differenceJSON `json:"differences,omitempty"`
	Commands    []string         `json:"commands,omitempty"`
}

type differenceJSON struct {
	Path          string         `json:"path"`
	Action        runtime.Action `json:"action"`
	Notes         []string       `json:"notes,omitempty"`
	Diff          string         `json:"diff,omitempty"`
	HiddenRemoved int            `json:"hidden_removed,omitempty"`
	HiddenAdded   int            `json:"hidden_added,omitempty"`
}

func toForecastJSON(f *runtime.Forecast) *forecastJSON {
	if f == nil {
		return nil
	}
	differences := convert(f.Differences, func(d runtime.Difference) differenceJSON { return differenceJSON(d) })
	return &forecastJSON{f.Answer, f.Cause, f.Drift, differences, f.Commands}
}

// PlanErrors returns what a live plan has found wrong.
func PlanErrors(plan *runtime.Plan) []Finding {
	return convert(plan.Errors, func(d *runtime.Diagnostic) Finding { return Finding{SeverityError, d} })
}
