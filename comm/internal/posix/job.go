package posix

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"maps"
	"slices"
	"strings"

	"github.com/starprov/starprov/comm"
)

// scratchFolders are where a script's file may go. Only for a compiled program must one allow execution.
const scratchFolders = `"${TMPDIR:-/tmp}" /tmp /var/tmp /dev/shm "$PWD"`

// job is the text that a fresh sh reads to run one command, or a sequence of them.
type job struct {
	text string
	// cleanup is one line that removes what the job made, however it ended.
	cleanup  string
	commands []command
}

// command is one of a job's.
type command struct {
	outputs [2]io.Writer
	// setupErrors are the errors for the marks with which its shell may give up before it.
	setupErrors map[string]error
}

func (sh *shell) newJob(cmd comm.Command, p program) job {
	j := job{cleanup: ":"}
	var s script
	s.add("{ %s", prelude(sh.token))
	if cmd.PTY {
		s.add(`exec <&3 3<&-; sp_say "start $$"`)
	} else {
		s.add("%s", startScript)
	}
	j.addCommand(&s, sh, cmd, p)
	s.add("}")
	j.text = s.String()
	return j
}

const startScript = `exec </dev/null; sp_say "start $$${1:+ $1}"; sp_say start >&2`

// addCommand writes what runs a command, and then ends the shell with its status.
func (j *job) addCommand(s *script, sh *shell, cmd comm.Command, p program) {
	setupErrors := map[string]error{}
	j.commands = append(j.commands, command{[2]io.Writer{cmp.Or(cmd.Stdout, io.Discard), cmp.Or(cmd.Stderr, io.Discard)}, setupErrors})
	s.add("set --")
	if cmd.Dir == "" || strings.HasPrefix(cmd.Dir, "/") { // it may be the command that makes the home
		s.add("%s", sh.goHome())
	} else {
		setupErrors["nohome"] = comm.WithHint(errors.New(sh.noHome()), noHomeHint)
		s.add("%s || { sp_say nohome; exit 1; }", sh.goHome())
	}
	if p.fileName != "" {
		j.cleanup = saveFile(s, stageName(sh.token), p, setupErrors)
	}
	if cmd.Dir != "" {
		setupErrors["nodir"] = comm.WithHint(fmt.Errorf("cannot enter the working folder %q", cmd.Dir),
			"it must exist, and be open to the user that the step runs as")
		s.add("command cd %s 2>/dev/null || { sp_say nodir; exit 1; }", quote(operand(cmd.Dir)))
	}
	for _, name := range slices.Sorted(maps.Keys(cmd.Env)) {
		setupErrors["noenv"] = errors.New("the host's shell does not let one of env's variables be set")
		s.add("command export %s || { sp_say noenv; exit 1; }", quote(name+"="+cmd.Env[name]))
	}
	if cmd.PTY {
		s.add("%s", p.commands)
	} else {
		s.add("%s", p.withInput(cmd.Stdin))
	}
	s.add("exit")
}

// withInput returns the program's commands, given stdin if that is not empty.
func (p program) withInput(stdin []byte) string {
	if len(stdin) == 0 {
		return p.commands
	}
	// In the background, so that a service that holds the input unread does not hold the step.
	return fmt.Sprintf("{ %s 2>/dev/null & } | (\n%s\n)", emit(stdin), p.commands)
}

// saveFile writes the program's file into a private folder, and its path into $sp_file. It returns what removes the folder.
func saveFile(s *script, folder string, p program, setupErrors map[string]error) (cleanup string) {
	setupErrors["nofile"] = comm.WithHint(errors.New("cannot save the script on the host"),
		"one of $TMPDIR, /tmp, /var/tmp, /dev/shm and the home must be writable, with room to spare")
	s.add("sp_fault=nofile")
	if p.compiled {
		setupErrors["noexec"] = comm.WithHint(errors.New("cannot run a compiled program on the host: each folder that it could be saved in is mounted noexec"),
			"install it with file(...) where programs may run, and start it with argv")
		// Only running a file tells: BusyBox's test -x does not look at the mount.
		s.add(`sp_try() { true >"$sp_file" && chmod 700 "$sp_file" && { "$sp_file" || { sp_fault=noexec; false; }; }; }`)
	} else {
		s.add("sp_try() { :; }")
	}
	s.add(`sp_save() { mkdir -m 700 "$1" && sp_file=$1/%s && sp_try && %s >"$sp_file"; }`, quote(p.fileName), emit(p.content))
	s.add(`for sp_dir in %s; do sp_save "$sp_dir/%s" 2>/dev/null && break; sp_file=; done`, scratchFolders, folder)
	s.add(`[ "$sp_file" ] || { sp_say $sp_fault; exit 1; }`)
	return fmt.Sprintf(`for sp_dir in %s; do [ ! -d "$sp_dir/%[2]s" ] || rm -rf "$sp_dir/%[2]s"; done`, scratchFolders, folder)
}
