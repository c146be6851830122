package comm

import "context"

// Caller is a [Conn] that keeps a program running between calls, which then need not pay for its start.
type Caller interface {
	// Call sends one request, and returns the line that answers it. It starts the program if none is idle.
	// When ctx ends, the program gets an empty line, on which it is to stop its work and exit.
	Call(ctx context.Context, call Call) (string, error)
}

// Call is one request to a program that reads lines, and exits at the end of its input. No line holds a line end.
type Call struct {
	// Program is text for sh. Calls with the same Program and Sudo may share a process.
	Program string
	Sudo    string
	// Fresh ends the idle processes of the program first.
	Fresh bool
	// Setup holds lines that have no answer. A process gets each of them once, in order.
	Setup   []SetupLine
	Request string
}

// SetupLine is a line that a program needs before some requests.
type SetupLine struct {
	// Key is equal for equal lines.
	Key, Text string
}
