package render

import (
	"strings"

	"github.com/starprov/starprov/runtime"
)

// removalHost returns the host of all the removals, or "" if they have several.
func removalHost(removals []runtime.Removal) string {
	host := ""
	for _, removal := range removals {
		if host != "" && removal.Host != host {
			return ""
		}
		host = removal.Host
	}
	return host
}

func countRemovals(change *runtime.Change) (count int) {
	for _, removal := range change.Removals {
		if !removal.Stays {
			count++
		}
	}
	return count
}

// removals adds a line for each thing that has left the script, and the steps that remove it.
func (l *layout) removals(removals []runtime.Removal) {
	namesHosts := removalHost(removals) == ""
	for _, removal := range removals {
		mark, note := byte('-'), removal.Reason
		if removal.Stays {
			mark, note = ' ', "stays: "+note
		} else if removal.Uncertain {
			mark = '?'
		}
		text := removal.Key
		if namesHosts {
			text += "  # on " + removal.Host
		}
		if note != "" {
			text += "  # " + note
		}
		l.add(1, mark, text)
		for _, step := range removal.Steps {
			l.undoStep(step)
		}
	}
}

func (l *layout) undoStep(step runtime.StepChange) {
	if step.Text == "" && len(step.Options) == 0 && step.Kind == runtime.RemoteExec {
		return // it is the built-in library's, whose title only repeats the key
	}
	l.add(2, ' ', strings.TrimSpace("by "+string(step.Kind)+" "+step.Title))
	l.options(step, false)
	if step.Text != step.Title {
		l.text(step.Text)
	}
}

type removalJSON struct {
	Key       string     `json:"key"`
	Host      string     `json:"host,omitempty"`
	Stays     bool       `json:"stays,omitempty"`
	Uncertain bool       `json:"uncertain,omitempty"`
	Reason    string     `json:"reason,omitempty"`
	Steps     []stepJSON `json:"steps,omitempty"`
}

func toRemovalJSON(r runtime.Removal) removalJSON {
	return removalJSON{r.Key, r.Host, r.Stays, r.Uncertain, r.Reason, convert(r.Steps, toStepJSON)}
}
