// Package render turns plans, results, graphs and errors into what people and programs read.
package render

import (
	"fmt"
	"strings"
	"time"

	"github.com/starprov/starprov/cmd/starprov/internal/terminal"
	"github.com/starprov/starprov/runtime"
)

// format is the version of every JSON document and event.
const format = 1

// Wording says how an action is shown.
type Wording struct {
	Mark byte
	// Verb heads a change, Planned follows a count in a plan's summary, and Doing and Done say how
	// the work is going.
	Verb, Planned, Doing, Done string
}

var wordings = map[runtime.Action]Wording{
	runtime.Create:   {'+', "create", "to create", "creating", "created"},
	runtime.Update:   {'~', "update", "to update", "updating", "updated"},
	imported:         {'<', "import", "to import", "importing", "imported"},
	runtime.Replace:  {'!', "replace", "to replace", "replacing", "replaced"},
	runtime.Delete:   {'-', "delete", "to delete", "deleting", "deleted"},
	runtime.Forget:   {'-', "forget", "to forget", "forgetting", "forgotten"},
	runtime.Prune:    {'-', "prune", "to prune", "pruning", "pruned"},
	mayPrune:         {'?', "may prune", "may be pruned", "pruning", "pruned"},
	runtime.Rename:   {'>', "move", "to move", "moving", "moved"},
	runtime.Read:     {'<', "read", "to read", "reading", "read"},
	runtime.Run:      {'*', "run", "to run", "running", "ran"},
	runtime.MayRun:   {'?', "may run", "may run", "running", "ran"},
	runtime.Deferred: {'?', "deferred", "deferred", "expanding", "expanded"},
	mayReplace:       {'?', "may replace", "may be replaced", "replacing", "replaced"},
	mayDelete:        {'?', "may delete", "may be deleted", "deleting", "deleted"},
	mayForget:        {'?', "may forget", "may be forgotten", "forgetting", "forgotten"},
}

// An uncertain change keeps its action in the Go API and in JSON, so that a check for replacements
// finds it. A person reads it as an action of its own.
const (
	mayReplace = "may_" + runtime.Replace
	mayDelete  = "may_" + runtime.Delete
	mayForget  = "may_" + runtime.Forget
	mayPrune   = "may_" + runtime.Prune
)

// imported is an update that adopts an existing object, which JSON tells by its import_id.
const imported runtime.Action = "import"

func shownAction(change *runtime.Change) runtime.Action {
	if change.Action == runtime.Update && change.ImportID != "" {
		return imported
	}
	if change.Uncertain {
		return "may_" + change.Action
	}
	return change.Action
}

var actionOrder = []runtime.Action{
	runtime.Create, imported, runtime.Update, runtime.Replace, runtime.Delete, runtime.Forget, runtime.Rename, runtime.Read,
	runtime.Run, runtime.Prune, mayReplace, mayDelete, mayForget, mayPrune, runtime.MayRun, runtime.Deferred,
}

// WordingOf returns how an action is shown.
func WordingOf(action runtime.Action) Wording { return wordings[action] }

var markColours = map[byte]terminal.Colour{
	'+': terminal.Green, '-': terminal.Red, '!': terminal.Red, '~': terminal.Yellow, '?': terminal.Yellow,
	'>': terminal.Cyan, '<': terminal.Cyan, '*': terminal.Cyan,
}

// tally gives "3 to create, 1 to run" or the like.
func tally(counts map[runtime.Action]int, word func(Wording) string) string {
	var parts []string
	for _, action := range actionOrder {
		if counts[action] > 0 {
			parts = append(parts, fmt.Sprintf("%d %s", counts[action], word(wordings[action])))
		}
	}
	return strings.Join(parts, ", ")
}

// StepTally gives "2 changed, 5 unchanged", or "" if no step has ended.
func StepTally(counts runtime.StepCounts) string {
	var parts []string
	add := func(count int, outcome runtime.StepOutcome) {
		if count > 0 {
			parts = append(parts, fmt.Sprintf("%d %s", count, outcome))
		}
	}
	add(counts.Changed, runtime.OutcomeChanged)
	add(counts.Unchanged, runtime.OutcomeUnchanged)
	add(counts.Skipped, runtime.OutcomeSkipped)
	add(counts.Failed, runtime.OutcomeFailed)
	return strings.Join(parts, ", ")
}

// Count gives "1 task" or "2 tasks".
func Count(n int, noun string) string {
	if n != 1 {
		noun += "s"
	}
	return fmt.Sprintf("%d %s", n, noun)
}

// ListNames lists up to limit names, and counts the rest.
func ListNames(names []string, limit int) string {
	if len(names) <= limit {
		return strings.Join(names, ", ")
	}
	return fmt.Sprintf("%s and %d more", strings.Join(names[:limit], ", "), len(names)-limit)
}

// Duration rounds d to what a person cares about.
func Duration(d time.Duration) string {
	switch {
	case d < time.Second:
		return fmt.Sprintf("%dms", d.Milliseconds())
	case d < 10*time.Second:
		return d.Round(100 * time.Millisecond).String()
	}
	return d.Round(time.Second).String()
}
