// Package hint attaches to an error a line that tells the user what to do about it.
package hint

import (
	"cmp"
	"errors"
	"slices"
	"strings"
)

type hinted struct {
	error
	hint string
}

func (h *hinted) Hint() string  { return h.hint }
func (h *hinted) Unwrap() error { return h.error }

// With returns an error that reads as err and wraps it, and whose method Hint returns hint.
func With(err error, hint string) error { return &hinted{err, hint} }

// Of returns the outermost hint that [With] added to err, or "".
func Of(err error) string {
	if found, ok := errors.AsType[*hinted](err); ok {
		return found.hint
	}
	return ""
}

// OfAny is like [Of], and falls back to any error in the chain that has a method Hint.
func OfAny(err error) string {
	type hinter interface {
		error
		Hint() string
	}
	if found, ok := errors.AsType[hinter](err); ok {
		return cmp.Or(Of(err), found.Hint())
	}
	return ""
}

// WholeAddress is the hint for a name that was given without its type, resource or module, or as Terraform
// writes it. It is "" if it is neither for any of addresses.
func WholeAddress(name string, addresses []string) string {
	if translated := fromTerraform(name, addresses); translated != "" {
		return translated
	}
	var named []string
	for _, address := range addresses {
		start, found := strings.CutSuffix(address, name)
		if found && start != "" && strings.ContainsAny(start[len(start)-1:], ".:/") {
			named = append(named, address)
		}
	}
	if len(named) == 0 {
		return ""
	}
	return "did you mean " + slices.Min(named) + "?"
}
