// Package fault words the errors that the stores have in common.
package fault

import (
	"errors"
	"fmt"

	"github.com/starprov/starprov/internal/hint"
)

// Package state exports these.
var (
	ErrDamaged     = errors.New("damaged")
	ErrNewerFormat = errors.New("written by a newer starprov")
)

// Damaged says that subject, such as "state main.db", cannot be trusted, and why.
func Damaged(subject, why string) error {
	return hint.With(fmt.Errorf("%s is %w: %s", subject, ErrDamaged, why),
		"nothing was overwritten; put back a copy, or move it aside and use `starprov state import`")
}

// Newer says that subject has a format above the highest that this release reads.
func Newer(subject string, format, highest int) error {
	return hint.With(fmt.Errorf("%s was %w: its format is %d, and this release reads up to %d", subject, ErrNewerFormat, format, highest),
		"nothing was overwritten; upgrade starprov")
}
