package comm

import (
	"context"
	"io"
)

// Attacher is a [Conn] that can give a person a program on its machine.
type Attacher interface {
	// Attach runs a session until its program ends, and returns the exit status, which for a signal is 128
	// plus its number. When ctx ends, it hangs up. A read of session.Stdin may still be waiting when it returns.
	Attach(ctx context.Context, session Session) (int, error)
}

// Session is a program with its streams. With neither Line nor Argv, it is the login's shell.
type Session struct {
	// Line is for the login's shell to read, and Argv a program and its arguments.
	Line string
	Argv []string
	// Terminal, if not nil, gives the program one. All that it writes then goes to Stdout.
	Terminal *Terminal

	// None of these may be nil.
	Stdin          io.Reader
	Stdout, Stderr io.Writer
}

// Terminal describes the terminal that a person has.
type Terminal struct {
	// Name is the value of TERM.
	Name string
	Size TerminalSize
	// Resized gives each later size.
	Resized <-chan TerminalSize
}

// TerminalSize counts characters.
type TerminalSize struct{ Columns, Rows int }
