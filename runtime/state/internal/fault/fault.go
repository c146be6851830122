// Package fault words the errors that the stores have in common.
package fault

import (
	"errors"
	"fmt"
)

// Package state exports these.
var (
	ErrDamaged     = errors.New("damaged")
	ErrNewerFormat = errors.New("written by a newer starprov")
)

type hinted struct {
	error
	hint string
}

func (h *hinted) Hint() string  { return h.hint }
func (h *hinted) Unwrap() error { return h.error }

// WithHint returns err with a method Hint that says what to do about it.
func WithHint(err error, hint string) error { return &hinted{err, hint} }

// Damaged says that subject, such as "state main.db", cannot be trusted, and why.
func Damaged(subject, why string) error {
	return WithHint(fmt.Errorf("%s is %w: %s", subject, ErrDamaged, why),
		"nothing was overwritten; put back a copy, or move it aside and use `starprov state import`")
}

// Newer says that subject has a format above the highest that this release reads.
func Newer(subject string, format, highest int) error {
	return WithHint(fmt.Errorf("%s was %w: its format is %d, and this release reads up to %d", subject, ErrNewerFormat, format, highest),
		"nothing was overwritten; upgrade starprov")
}
