package problem

import (
	"cmp"
	"errors"
	"slices"
	"strings"

	"github.com/starprov/starprov/runtime/diag"
	"github.com/starprov/starprov/runtime/internal/mask"
	"github.com/starprov/starprov/runtime/program"
)

// Presenter makes diagnostics fit to show: masked, and with their source line.
type Presenter struct {
	Sources map[string]program.Source
	Masker  *mask.Masker
}

// Present returns a masked copy of a diagnostic, with its source line.
func (p Presenter) Present(original *diag.Diagnostic) *diag.Diagnostic {
	d := *original
	if d.Source == "" && d.Pos.Line > 0 {
		d.Source = p.sourceLine(d.Pos)
	}
	d.Notes = slices.Clone(d.Notes)
	for i := range d.Notes {
		d.Notes[i].Text = p.Masker.Text(d.Notes[i].Text)
	}
	for _, text := range []*string{&d.Summary, &d.Detail, &d.Hint, &d.Source} {
		*text = p.Masker.Text(*text)
	}
	return &d
}

func (p Presenter) sourceLine(pos diag.Pos) string {
	number := 0
	for line := range strings.Lines(p.Sources[pos.File].Text) {
		number++
		if number == pos.Line {
			return strings.TrimRight(line, "\r\n")
		}
	}
	return ""
}

// maxProblems bounds the errors of one run, since a loop can repeat a mistake without end.
const maxProblems = 100

// PresentAll sorts the diagnostics of err by place, and keeps one of those that say the same there.
func (p Presenter) PresentAll(err error) error {
	all := diag.Diagnostics(err)
	slices.SortStableFunc(all, func(a, b *diag.Diagnostic) int {
		return cmp.Or(
			cmp.Compare(a.Pos.File, b.Pos.File),
			cmp.Compare(a.Pos.Line, b.Pos.Line),
			cmp.Compare(a.Pos.Column, b.Pos.Column),
			cmp.Compare(a.Summary, b.Summary),
			cmp.Compare(a.Address, b.Address),
		)
	})
	all = slices.CompactFunc(all, func(a, b *diag.Diagnostic) bool {
		return a.Pos == b.Pos && a.Summary == b.Summary && a.Detail == b.Detail && (a.Pos.File != "" || a.Address == b.Address)
	})
	var shown []error
	for _, d := range all[:min(len(all), maxProblems)] {
		shown = append(shown, p.Present(d))
	}
	if len(all) > maxProblems {
		shown = append(shown, New(diag.Pos{}, "and %d more errors", len(all)-maxProblems).Diagnostic())
	}
	if len(shown) == 1 {
		return shown[0]
	}
	return errors.Join(shown...)
}
