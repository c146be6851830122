// Package cli is the starprov command, for programs that add to it.
//
// A program that calls [Main] with a builtin, provider or kind of connection of its own has every
// command, flag, store and output format of starprov:
//
//	func main() {
//		cli.Main(cli.Options{Builtins: []starlarkapi.Builtin{banner}})
//	}
//
// To run scripts inside a program that has a command line of its own, use packages starlarkapi and runtime.
package cli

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

// exitStatus is the error of a command that has already printed its own messages, and only needs to exit.
type exitStatus int

func (s exitStatus) Error() string { return fmt.Sprintf("exit status %d", int(s)) }

// environment is what a command runs with: the standard streams, and what the program adds.
type environment struct {
	stdin          io.Reader
	stdout, stderr io.Writer
	program        Options
}

func (env *environment) printf(format string, args ...any) error {
	_, err := fmt.Fprintf(env.stdout, format, args...)
	return err
}

// printLines prints one line for each name, after prefix.
func (env *environment) printLines(prefix string, names []string) error {
	out := bufio.NewWriter(env.stdout)
	for _, name := range names {
		out.WriteString(prefix + terminal.Escape(name) + "\n")
	}
	return out.Flush()
}

// Main carries out the process's command line, and exits with its status. It takes over the standard
// streams, the signals that stop a process, the pace of garbage collection and, for the flag -C, the working folder.
func Main(options Options) {
	paceCollector()
	env := &environment{stdin: os.Stdin, stdout: os.Stdout, stderr: os.Stderr, program: options}
	os.Exit(run(interruptible(env), env, os.Args[1:]))
}

// run carries out a command line and returns its exit status.
func run(ctx context.Context, env *environment, args []string) int {
	err := dispatch(ctx, env, args)
	status, reported := errors.AsType[exitStatus](err)
	switch {
	case err == nil:
		return statusDone
	case ctx.Err() != nil:
		if !reported && !errors.Is(err, context.Canceled) {
			render.Error(env.stderr, err)
		}
		fmt.Fprintln(env.stderr, "Interrupted.")
		return statusInterrupted
	case reported:
		return int(status)
	}
	render.Error(env.stderr, err)
	return statusError
}
