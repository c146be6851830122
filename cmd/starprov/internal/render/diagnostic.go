package render

import (
	"fmt"
	"io"
	"strings"

	"github.com/starprov/starprov/cmd/starprov/internal/terminal"
	"github.com/starprov/starprov/runtime"
)

// Severity tells errors from warnings.
type Severity string

// The severities.
const (
	SeverityError   Severity = "error"
	SeverityWarning Severity = "warning"
)

// Finding is a diagnostic with its severity.
type Finding struct {
	Severity Severity
	*runtime.Diagnostic
}

// Findings returns warnings, and then the diagnostics that err is made of.
func Findings(warnings []*runtime.Diagnostic, err error) []Finding {
	var findings []Finding
	for _, warning := range warnings {
		findings = append(findings, Finding{SeverityWarning, warning})
	}
	for _, diagnostic := range runtime.Diagnostics(err) {
		findings = append(findings, Finding{SeverityError, diagnostic})
	}
	return findings
}

// Text returns the finding as it is shown on a terminal, with a line end.
func (f Finding) Text(palette terminal.Palette) string {
	colour := terminal.Red
	if f.Severity == SeverityWarning {
		colour = terminal.Yellow
	}
	text := f.Error()
	if f.Address != "" && !strings.Contains(f.Summary, f.Address) {
		named := *f.Diagnostic
		named.Summary = f.Address + ": " + f.Summary
		text = named.Error()
	}
	return palette.Paint(colour, string(f.Severity)+":") + " " + terminal.EscapeLines(text) + "\n"
}

// Error writes each diagnostic that err is made of.
func Error(w io.Writer, err error) { FindingsText(w, Findings(nil, err)) }

// Warning writes a warning.
func Warning(w io.Writer, warning *runtime.Diagnostic) {
	FindingsText(w, []Finding{{SeverityWarning, warning}})
}

// shownFindings bounds a report of one mistake that a loop made a thousand times.
const shownFindings = 50

// FindingsText writes findings for a person.
func FindingsText(w io.Writer, findings []Finding) {
	palette := terminal.PaletteFor(w)
	shown := map[Severity]int{}
	for i, finding := range findings {
		shown[finding.Severity]++
		if shown[finding.Severity] > shownFindings {
			continue
		}
		if i > 0 {
			fmt.Fprintln(w)
		}
		fmt.Fprint(w, finding.Text(palette))
	}
	for _, severity := range []Severity{SeverityWarning, SeverityError} {
		if hidden := shown[severity] - shownFindings; hidden > 0 {
			fmt.Fprintf(w, "\n... and %s\n", Count(hidden, "more "+string(severity)))
		}
	}
}

type findingJSON struct {
	Severity Severity   `json:"severity"`
	Summary  string     `json:"summary"`
	Detail   string     `json:"detail,omitempty"`
	Hint     string     `json:"hint,omitempty"`
	Address  string     `json:"address,omitempty"`
	Position string     `json:"position,omitempty"`
	File     string     `json:"file,omitempty"`
	Line     int        `json:"line,omitempty"`
	Column   int        `json:"column,omitempty"`
	Source   string     `json:"source,omitempty"`
	Notes    []noteJSON `json:"notes,omitempty"`
}

type noteJSON struct {
	Position string `json:"position,omitempty"`
	Text     string `json:"text"`
}

// MarshalJSON leaves the Cause out, since it may hold secrets.
func (f Finding) MarshalJSON() ([]byte, error) {
	document := findingJSON{
		Severity: f.Severity, Summary: f.Summary, Detail: f.Detail, Hint: f.Hint, Address: f.Address,
		Position: f.Pos.String(), File: f.Pos.File, Line: f.Pos.Line, Column: f.Pos.Column, Source: f.Source,
	}
	for _, note := range f.Notes {
		document.Notes = append(document.Notes, noteJSON{note.Pos.String(), note.Text})
	}
	return marshal(document)
}

// FindingsJSON writes findings as one JSON document.
func FindingsJSON(w io.Writer, findings []Finding) error {
	valid := true
	for _, finding := range findings {
		valid = valid && finding.Severity != SeverityError
	}
	return JSON(w, struct {
		Format      int       `json:"format"`
		Valid       bool      `json:"valid"`
		Diagnostics []Finding `json:"diagnostics"`
	}{format, valid, orEmpty(findings)})
}

var (
	annotationMessage  = strings.NewReplacer("%", "%25", "\r", "%0D", "\n", "%0A")
	annotationProperty = strings.NewReplacer("%", "%25", "\r", "%0D", "\n", "%0A", ":", "%3A", ",", "%2C")
)

// Annotations writes findings as GitHub Actions workflow commands. locate turns a position's file
// into its path in the repository, or into "" if it has none.
func Annotations(w io.Writer, findings []Finding, locate func(file string) string) error {
	for _, finding := range findings {
		message, properties := *finding.Diagnostic, ""
		if path := locate(finding.Pos.File); path != "" {
			properties = " file=" + annotationProperty.Replace(path)
			if finding.Pos.Line > 0 {
				properties += fmt.Sprintf(",line=%d,col=%d", finding.Pos.Line, max(1, finding.Pos.Column))
			}
			message.Pos = runtime.Pos{}
			message.Source = ""
		}
		text := annotationMessage.Replace(terminal.EscapeLines(message.Error()))
		if _, err := fmt.Fprintf(w, "::%s%s::%s\n", finding.Severity, properties, text); err != nil {
			return err
		}
	}
	return nil
}
