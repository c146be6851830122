package problem

import (
	"cmp"
	"errors"
	"fmt"
	"strings"

	"github.com/starprov/starprov/runtime/diag"
	"github.com/starprov/starprov/runtime/internal/address"
)

// Problem is a [diag.Diagnostic] in the making. As an error it stands for that diagnostic.
type Problem diag.Diagnostic

// New returns a problem at pos, whose summary is formatted as by fmt.Sprintf.
func New(pos diag.Pos, format string, arguments ...any) *Problem {
	return &Problem{Pos: pos, Summary: fmt.Sprintf(format, arguments...)}
}

// Diagnostic returns the problem as the diagnostic that it is.
func (p *Problem) Diagnostic() *diag.Diagnostic { return (*diag.Diagnostic)(p) }

func (p *Problem) Error() string { return p.Diagnostic().Error() }

// Unwrap returns the diagnostic, which is how errors.As and [diag.Diagnostics] find it.
func (p *Problem) Unwrap() error { return p.Diagnostic() }

// WithHint says what to do about the problem.
func (p *Problem) WithHint(text string) *Problem {
	p.Hint = text
	return p
}

// WithNote points at another place that has a part in the problem.
func (p *Problem) WithNote(pos diag.Pos, text string) *Problem {
	p.Notes = append(p.Notes, diag.Note{Pos: pos, Text: text})
	return p
}

// Locate gives the diagnostics of err that have no place yet the place of their argument, or pos.
// They also get addr, which takes the place of the word ADDRESS in their hints.
func Locate(err error, addr address.Address, pos diag.Pos, arguments map[string]diag.Pos) error {
	var located []error
	for _, original := range diag.Diagnostics(err) {
		d := *original
		if d.Pos.File == "" {
			name, _, _ := strings.Cut(d.Argument, ".")
			d.Pos = cmp.Or(arguments[name], pos)
			d.Address = cmp.Or(d.Address, addr.String())
			if addr != "" {
				d.Hint = strings.ReplaceAll(d.Hint, "ADDRESS", addr.String())
			}
		}
		located = append(located, &d)
	}
	return errors.Join(located...)
}

// ChangedSincePlan returns the error for something that is no longer what the approved plan showed.
func ChangedSincePlan(pos diag.Pos, what string) error {
	return New(pos, "%s has changed since the plan was made", what).
		WithHint("apply again; if a task makes this change, name that task in depends_on")
}
