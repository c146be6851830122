package commtest

import (
	"fmt"

	"github.com/starprov/starprov/comm"
	"github.com/starprov/starprov/internal/shellquote"
)

// Dialect spells the suite's commands for one platform's default shell. Each command is one item of
// [comm.Command.Lines], and paths are relative and slash-separated.
type Dialect struct {
	Platform comm.Platform
	// Print and PrintError write text and a line end to stdout and to stderr.
	Print, PrintError func(text string) string
	PrintEnv          func(name string) string
	SetEnv            func(name, value string) string
	// PrintDir prints the working folder, CopyStdin copies text to stdout, and Hang sleeps for minutes.
	PrintDir, CopyStdin, Hang string
	// AwaitFile polls until a file exists.
	ChangeDir, Touch, AwaitFile func(path string) string
	// Exit ends the shell itself with a status; FailProgram runs a program that ends with it.
	Exit, FailProgram func(status int) string
	// PrintLines prints the numbers from 1 to n, one a line.
	PrintLines func(n int) string
	// Script prints each of its arguments on a line, and exits with 3.
	ScriptName, Script string
	// EchoArgv is a program that prints each further argument on a line.
	EchoArgv []string
}

// Unix returns the dialect of sh.
func Unix() Dialect {
	quoted := func(format string) func(string) string {
		return func(text string) string { return fmt.Sprintf(format, shellquote.Word(text)) }
	}
	numbered := func(format string) func(int) string {
		return func(n int) string { return fmt.Sprintf(format, n) }
	}
	return Dialect{
		Platform: comm.Unix,
		Print:    quoted(`printf '%%s\n' %s`), PrintError: quoted(`printf '%%s\n' %s >&2`),
		PrintEnv: func(name string) string { return `printf '%s\n' "$` + name + `"` },
		SetEnv:   func(name, value string) string { return "export " + shellquote.Word(name+"="+value) },
		PrintDir: "pwd", CopyStdin: "cat", Hang: "sleep 600",
		ChangeDir: quoted("cd %s"), Touch: quoted(": >%s"), AwaitFile: quoted("until [ -e %s ]; do sleep 0.02; done"),
		Exit: numbered("exit %d"), FailProgram: numbered("sh -c 'exit %d'"), PrintLines: numbered("seq %d"),
		ScriptName: "arguments.sh", Script: "#!/bin/sh\nprintf '%s\\n' \"$@\"\nexit 3\n",
		EchoArgv: []string{"printf", `%s\n`},
	}
}
