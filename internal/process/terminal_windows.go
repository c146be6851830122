package process

import (
	"errors"
	"os"
)

// Resize fails, since no local program gets a terminal on Windows.
func Resize(*os.File, int, int) error { return errors.ErrUnsupported }
