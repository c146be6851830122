package plan

import "github.com/starprov/starprov/runtime/value"

// MadeUpHost is a host for a simulation to run steps against. Each field is a map, or null.
type MadeUpHost struct {
	Facts value.Value
	// Files maps a path to a file's text, or to a map of "content", "type", "mode", "owner", "group" and "target".
	Files value.Value
	// Answers maps a command, in which "*" is any text, to its output, to its status, or to a map of
	// "stdout", "stderr" and "exit_code". The first that matches counts.
	Answers value.Value
}

// Applied is what a task did to a [MadeUpHost].
type Applied struct {
	// Steps holds the steps that ran, with those that an operation did in the place of that.
	Steps []SimulatedStep
	// Commands holds the text of the commands among them, and Owned the keys of what was made.
	Commands, Owned, Printed []string
	Changed                  bool
	// Result is that of the last operation, and Files maps the path of each file to its text.
	Result, Files value.Value
}
