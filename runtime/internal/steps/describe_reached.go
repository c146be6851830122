package steps

import (
	"strings"

	"github.com/starprov/starprov/runtime/value"
)

// reachedSteps returns the lines for the steps that an operation is given or can reach, each as a plan shows a step.
func (d *Describer) reachedSteps(st *Step) (lines []string) {
	all := st.Arguments.Get("reached")
	for i := range all.Len() {
		reached, err := st.scope.Decode(st.Operation.Steps[i], all.Index(i), st.Folders)
		if err != nil {
			continue // it is an error only if the operation does the step
		}
		if reached.Operation != nil { // the steps and files that it reaches are among those of st
			reached.Arguments = value.With(reached.Arguments, "reached", value.Value{})
			reached.Reached = nil
		}
		lines = append(lines, "step "+reached.Heading(d.secrets))
		for _, line := range d.detailsOf(reached) {
			lines = append(lines, "    "+line)
		}
	}
	return lines
}

// detailsOf returns the options and the text of a step whose source has not been read.
func (d *Describer) detailsOf(st *Step) []string {
	description := d.Describe(st)
	text := strings.TrimSuffix(description.Text.AsString(), "\n")
	if text == "" || text == description.Title || description.Text.Equal(notKnownYet) {
		return description.Options
	}
	return append(description.Options, strings.Split(text, "\n")...)
}
