package diag

import (
	"errors"
	"fmt"
	"strings"

	"github.com/agext/levenshtein"

	"github.com/starprov/starprov/internal/hint"
)

// Pos is a place in a file. File is slash-separated, and the same in every checkout: relative to the
// main script's folder, or a library's name. Line and Column start at 1; zero means not known.
type Pos struct {
	File         string
	Line, Column int
}

// String returns "file:line:column", less the parts that are not known.
func (p Pos) String() string {
	switch {
	case p.Line == 0:
		return p.File
	case p.Column == 0:
		return fmt.Sprintf("%s:%d", p.File, p.Line)
	}
	return fmt.Sprintf("%s:%d:%d", p.File, p.Line, p.Column)
}

// Diagnostic is an error or a warning, for a script's author. Several are returned as one error
// with errors.Join; [Diagnostics] takes them apart again.
type Diagnostic struct {
	Pos     Pos
	Summary string
	Detail  string
	Hint    string
	// Source is the line at Pos, with secrets masked.
	Source string
	// Notes point at other places: the first of two declarations, the steps of a cycle, callers.
	Notes []Note
	// Address is the resource or task concerned, if any.
	Address string
	// Argument is the dotted path of the argument concerned, if any.
	Argument string
	// Cause is the error that this one explains, if any. It may hold secrets.
	Cause error
}

// Note is a remark on another place than its Diagnostic's own.
type Note struct {
	Pos  Pos
	Text string
}

// Error returns the diagnostic as it is shown to the user.
func (d *Diagnostic) Error() string {
	var text strings.Builder
	if d.Pos.File != "" {
		fmt.Fprintf(&text, "%s: ", d.Pos)
	}
	text.WriteString(d.Summary)
	if d.Source != "" {
		fmt.Fprintf(&text, "\n%5d | %s", d.Pos.Line, d.Source)
		if line := []rune(d.Source); d.Pos.Column > 0 && d.Pos.Column <= len(line)+1 {
			fmt.Fprintf(&text, "\n      | %s^", strings.Map(blankOut, string(line[:d.Pos.Column-1])))
		}
	}
	if d.Detail != "" {
		text.WriteString("\n  " + strings.ReplaceAll(d.Detail, "\n", "\n  "))
	}
	for _, note := range d.Notes {
		text.WriteString("\n  ")
		if note.Pos.File != "" {
			fmt.Fprintf(&text, "%s: ", note.Pos)
		}
		text.WriteString(note.Text)
	}
	if d.Hint != "" {
		text.WriteString("\nhint: " + strings.ReplaceAll(d.Hint, "\n", "\n      "))
	}
	return text.String()
}

func blankOut(r rune) rune {
	if r == '\t' {
		return r
	}
	return ' '
}

// Unwrap returns the Cause.
func (d *Diagnostic) Unwrap() error { return d.Cause }

// Diagnostics returns the diagnostics that err is made of. Any other error becomes one, with the
// hint that comm.WithHint, or a method `Hint() string`, gives it.
func Diagnostics(err error) []*Diagnostic {
	if err == nil {
		return nil
	}
	diagnostic, found := errors.AsType[*Diagnostic](err)
	if found && error(diagnostic) == err { //nolint:errorlint // identity, not kind
		return []*Diagnostic{diagnostic}
	}
	if joined, ok := err.(interface{ Unwrap() []error }); ok && found {
		var all []*Diagnostic
		for _, part := range joined.Unwrap() {
			all = append(all, Diagnostics(part)...)
		}
		return all
	}
	if found {
		return Diagnostics(errors.Unwrap(err))
	}
	return []*Diagnostic{{Summary: err.Error(), Hint: hint.OfAny(err), Cause: err}}
}

// DidYouMean returns the hint "did you mean X?" for the candidate nearest to a misspelt name, or ""
// if none is near.
func DidYouMean(name string, candidates []string) string {
	best, least := "", max(2, len(name)/3)+1
	for _, candidate := range candidates {
		if len(name) > 200 || max(len(name)-len(candidate), len(candidate)-len(name)) > least {
			continue // too long to be typed, or too far to be worth measuring
		}
		distance := levenshtein.Distance(strings.ToLower(name), strings.ToLower(candidate), nil)
		if distance < max(len(name), len(candidate)) && (distance < least || distance == least && candidate < best) {
			best, least = candidate, distance
		}
	}
	if best == "" {
		return ""
	}
	return "did you mean " + best + "?"
}
