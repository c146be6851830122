//go:build unix

package process

import (
	"errors"
	"os"

	"golang.org/x/sys/unix"
)

// Resize sets the size of a terminal. It does without File.Fd, which could make the file block.
func Resize(terminal *os.File, columns, rows int) error {
	raw, err := terminal.SyscallConn()
	if err != nil {
		return err
	}
	var refusal error
	err = raw.Control(func(fd uintptr) {
		refusal = unix.IoctlSetWinsize(int(fd), unix.TIOCSWINSZ, &unix.Winsize{Col: uint16(columns), Row: uint16(rows)})
	})
	return errors.Join(err, refusal)
}
