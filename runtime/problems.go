package runtime

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/starprov/starprov/runtime/internal/mask"
)

func diagnose(pos Pos, format string, arguments ...any) *Diagnostic {
	return &Diagnostic{Pos: pos, Summary: fmt.Sprintf(format, arguments...)}
}

func (d *Diagnostic) hint(text string) *Diagnostic {
	d.Hint = text
	return d
}

func (d *Diagnostic) note(pos Pos, text string) *Diagnostic {
	d.Notes = append(d.Notes, Note{pos, text})
	return d
}

// locate gives the diagnostics of err that have no place yet the place of their argument, or pos.
func locate(err error, address string, pos Pos, arguments map[string]Pos) error {
	var located []error
	for _, original := range Diagnostics(err) {
		d := *original
		if d.Pos.File == "" {
			name, _, _ := strings.Cut(d.Argument, ".")
			d.Pos, d.Address = cmp.Or(arguments[name], pos), cmp.Or(d.Address, address)
			if address != "" {
				d.Hint = strings.ReplaceAll(d.Hint, "ADDRESS", address)
			}
		}
		located = append(located, &d)
	}
	return errors.Join(located...)
}

// presenter makes diagnostics fit to show: masked, and with their source line.
type presenter struct {
	sources map[string]Source
	masker  *mask.Masker
}

func (p presenter) present(original *Diagnostic) *Diagnostic {
	d := *original
	if d.Source == "" && d.Pos.Line > 0 {
		number := 0
		for line := range strings.Lines(p.sources[d.Pos.File].Text) {
			if number++; number == d.Pos.Line {
				d.Source = strings.TrimRight(line, "\r\n")
				break
			}
		}
	}
	d.Notes = slices.Clone(d.Notes)
	for i := range d.Notes {
		d.Notes[i].Text = p.masker.Text(d.Notes[i].Text)
	}
	for _, text := range []*string{&d.Summary, &d.Detail, &d.Hint, &d.Source} {
		*text = p.masker.Text(*text)
	}
	return &d
}

// maxProblems bounds the errors of one run, since a loop can repeat a mistake without end.
const maxProblems = 100

// presentAll sorts the diagnostics of err by place, and keeps one of those that say the same there.
func (p presenter) presentAll(err error) error {
	all := Diagnostics(err)
	slices.SortStableFunc(all, func(a, b *Diagnostic) int {
		return cmp.Or(cmp.Compare(a.Pos.File, b.Pos.File), cmp.Compare(a.Pos.Line, b.Pos.Line), cmp.Compare(a.Pos.Column, b.Pos.Column),
			cmp.Compare(a.Summary, b.Summary), cmp.Compare(a.Address, b.Address))
	})
	all = slices.CompactFunc(all, func(a, b *Diagnostic) bool {
		return a.Pos == b.Pos && a.Summary == b.Summary && a.Detail == b.Detail && (a.Pos.File != "" || a.Address == b.Address)
	})
	var shown []error
	for _, d := range all[:min(len(all), maxProblems)] {
		shown = append(shown, p.present(d))
	}
	if len(all) > maxProblems {
		shown = append(shown, diagnose(Pos{}, "and %d more errors", len(all)-maxProblems))
	}
	if len(shown) == 1 {
		return shown[0]
	}
	return errors.Join(shown...)
}

// presentErrors is presentAll for errors that arise outside a session.
func presentErrors(program *Program, err error) error {
	secrets, _ := newVault(&table{}, program.Variables) // an empty table holds nothing to misread
	for _, secret := range program.Secrets {
		secrets.hideRoot(secret)
	}
	return presenter{program.Sources, &secrets.masker}.presentAll(err)
}
