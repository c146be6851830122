// Starprov provisions machines from Starlark scripts. Run `starprov help` for its commands.
package main

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"io"
	"os"

	"github.com/starprov/starprov/cmd/starprov/internal/render"
	"github.com/starprov/starprov/cmd/starprov/internal/terminal"
)

// The exit statuses.
const (
	statusDone        = 0
	statusError       = 1
	statusChanges     = 2
	statusInterrupted = 130
)

// exitStatus is the error of a command that has said all there is to say.
type exitStatus int

func (s exitStatus) Error() string { return fmt.Sprintf("exit status %d", int(s)) }

// console is a command's standard streams.
type console struct {
	stdin          io.Reader
	stdout, stderr io.Writer
}

func (c *console) printf(format string, args ...any) error {
	_, err := fmt.Fprintf(c.stdout, format, args...)
	return err
}

// printLines prints one line for each name, after prefix.
func (c *console) printLines(prefix string, names []string) error {
	out := bufio.NewWriter(c.stdout)
	for _, name := range names {
		out.WriteString(prefix + terminal.Escape(name) + "\n")
	}
	return out.Flush()
}

func main() {
	con := &console{os.Stdin, os.Stdout, os.Stderr}
	os.Exit(run(interruptible(con), con, os.Args[1:]))
}

// run carries out a command line and returns its exit status.
func run(ctx context.Context, con *console, args []string) int {
	err := dispatch(ctx, con, args)
	status, said := errors.AsType[exitStatus](err)
	switch {
	case err == nil:
		return statusDone
	case ctx.Err() != nil:
		if !said && !errors.Is(err, context.Canceled) {
			render.Error(con.stderr, err)
		}
		fmt.Fprintln(con.stderr, "Interrupted.")
		return statusInterrupted
	case said:
		return int(status)
	}
	render.Error(con.stderr, err)
	return statusError
}
