// Package powershell runs commands and moves files on any machine that can start PowerShell 5.1 or
// later with an input and two outputs.
//
// Each operation is one process. Its command line holds only a small bootstrap; the script, and
// all that the user gave, follow on its input as frames: ten digits of length, then base64. The
// process writes a mark on both outputs when it is ready, and another, with its status, when it has
// finished. So a status is exact whatever shell stands in between, and a process that is killed is
// never taken for one that finished.
package powershell

import (
	"cmp"
	"context"
	"embed"
	"encoding/base64"
	"fmt"
	"io"
	"regexp"
	"strings"
	"time"

	"github.com/starprov/starprov/comm"
)

// Exec runs one process in the folder where relative paths start, and returns its status. It ends
// the process when ctx ends, does not wait for stdin to end, and writes nothing after it returns.
type Exec func(ctx context.Context, argv []string, stdin io.Reader, stdout, stderr io.Writer) (int, error)

// Shell implements all of [comm.Conn] but Close.
type Shell struct {
	Exec Exec
	// Program is the PowerShell to start; "powershell" if empty.
	Program string
	// LeavesOrphans says that Exec cannot end a process and its children, so that Shell must.
	LeavesOrphans bool
	// OpenSSHInput says that a process's input is a pipe of the kind that OpenSSH for Windows makes.
	OpenSSHInput bool
	// TidyTime bounds the clean-up after a job that did not come to its end; ten seconds if zero.
	TidyTime time.Duration
}

// Platform returns [comm.Windows].
func (Shell) Platform() comm.Platform { return comm.Windows }

// CommandLine joins the argv that an [Exec] was given into a line for cmd.exe, or for a POSIX shell.
func CommandLine(argv []string) string {
	last := len(argv) - 1
	return fmt.Sprintf(`%s "%s"`, strings.Join(argv[:last], " "), argv[last])
}

// NestedLine is [CommandLine] for an outer PowerShell, which it makes pass the status on. It
// holds no double quote, as those do not survive OpenSSH 7.7.
func NestedLine(argv []string) string {
	last := len(argv) - 1
	return fmt.Sprintf(`%s '%s'; exit $LASTEXITCODE`, strings.Join(argv[:last], " "), strings.ReplaceAll(argv[last], "'", "''"))
}

// IsInterpreter reports whether a [comm.Command]'s interpreter is a PowerShell.
func IsInterpreter(interpreter []string) bool {
	return len(interpreter) > 0 && (programName(interpreter[0]) == "pwsh" || programName(interpreter[0]) == "powershell")
}

func programName(program string) string {
	return strings.TrimSuffix(strings.ToLower(program[strings.LastIndexAny(program, `\/`)+1:]), ".exe")
}

// startArgv uses -Command, since -EncodedCommand makes Windows PowerShell write errors as CLIXML.
func (s Shell) startArgv(mark string) []string {
	names := []string{"input", "bootstrap"}
	if s.OpenSSHInput {
		names = []string{"input", "openssh", "bootstrap"}
	}
	bootstrap := fmt.Sprintf("$starprovMark = '%s'\n%s", mark, script(names...))
	return []string{
		cmp.Or(s.Program, "powershell"), "-NoLogo", "-NoProfile", "-NonInteractive", "-ExecutionPolicy", "Bypass", "-InputFormat", "None", "-Command",
		fmt.Sprintf(". ([scriptblock]::Create([Text.Encoding]::UTF8.GetString([Convert]::FromBase64String('%s'))))",
			base64.StdEncoding.EncodeToString([]byte(bootstrap))),
	}
}

//go:embed scripts
var scripts embed.FS

// script joins the named scripts, without their comments and indentation.
func script(names ...string) string {
	var text strings.Builder
	for _, name := range names {
		source, err := scripts.ReadFile("scripts/" + name + ".ps1")
		if err != nil {
			panic(err)
		}
		for line := range strings.Lines(string(source)) {
			line = strings.TrimSpace(line)
			if line != "" && line[0] != '#' {
				text.WriteString(line + "\n")
			}
		}
	}
	return text.String()
}

// matches is for patterns that are used once for each step, which are not worth compiling at start.
func matches(pattern, text string) bool { return regexp.MustCompile(pattern).MatchString(text) }
