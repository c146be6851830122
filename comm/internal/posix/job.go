package posix

import (
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/starprov/starprov/comm"
)

// scratchFolders are where a script's file may go. Only for a compiled program must one allow execution.
const scratchFolders = `"${TMPDIR:-/tmp}" /tmp /var/tmp /dev/shm "$PWD"`

// job is the text that a fresh sh reads to run one command.
type job struct {
	text string
	// cleanup is one line that removes what the job made, however it ended.
	cleanup string
	// setupErrors are the errors for the marks with which the job may give up.
	setupErrors map[string]error
}

func (sh *shell) newJob(cmd comm.Command, p program) job {
	j := job{cleanup: ":", setupErrors: map[string]error{}}
	var s script
	s.add("{ %s", prelude(sh.token))
	if cmd.PTY {
		s.add(`exec <&3 3<&-; sp_say "start $$"`)
	} else {
		s.add(`exec </dev/null; sp_say "start $$${1:+ $1}"; sp_say start >&2`)
	}
	s.add("set --")
	if cmd.Dir == "" || strings.HasPrefix(cmd.Dir, "/") { // it may be the command that makes the home
		s.add("%s", sh.goHome())
	} else {
		j.setupErrors["nohome"] = comm.WithHint(errors.New(sh.noHome()), noHomeHint)
		s.add("%s || { sp_say nohome; exit; }", sh.goHome())
	}
	if p.fileName != "" {
		j.saveFile(&s, stageName(sh.token), p)
	}
	if cmd.Dir != "" {
		j.setupErrors["nodir"] = comm.WithHint(fmt.Errorf("cannot enter the working folder %q", cmd.Dir),
			"it must exist, and be open to the user that the step runs as")
		s.add("command cd %s 2>/dev/null || { sp_say nodir; exit; }", quote(operand(cmd.Dir)))
	}
	for _, name := range slices.Sorted(maps.Keys(cmd.Env)) {
		j.setupErrors["noenv"] = errors.New("the host's shell does not let one of env's variables be set")
		s.add("command export %s || { sp_say noenv; exit; }", quote(name+"="+cmd.Env[name]))
	}
	if cmd.PTY {
		s.add("%s", p.commands)
	} else {
		s.add("%s", p.withInput(cmd.Stdin))
	}
	s.add("exit; }")
	j.text = s.String()
	return j
}

// withInput returns the program's commands, given stdin if that is not empty.
func (p program) withInput(stdin []byte) string {
	if len(stdin) == 0 {
		return p.commands
	}
	// In the background, so that a service that holds the input unread does not hold the step.
	return fmt.Sprintf("{ %s 2>/dev/null & } | (\n%s\n)", emit(stdin), p.commands)
}

// saveFile writes the program's file into a private folder, and its path into $sp_file.
func (j *job) saveFile(s *script, folder string, p program) {
	j.cleanup = fmt.Sprintf(`for sp_dir in %s; do [ ! -d "$sp_dir/%[2]s" ] || rm -rf "$sp_dir/%[2]s"; done`, scratchFolders, folder)
	j.setupErrors["nofile"] = comm.WithHint(errors.New("cannot save the script on the host"),
		"one of $TMPDIR, /tmp, /var/tmp, /dev/shm and the home must be writable, with room to spare")
	s.add("sp_fault=nofile")
	if p.compiled {
		j.setupErrors["noexec"] = comm.WithHint(errors.New("cannot run a compiled program on the host: each folder that it could be saved in is mounted noexec"),
			"install it with file(...) where programs may run, and start it with argv")
		// Only running a file tells: BusyBox's test -x does not look at the mount.
		s.add(`sp_try() { true >"$sp_file" && chmod 700 "$sp_file" && { "$sp_file" || { sp_fault=noexec; false; }; }; }`)
	} else {
		s.add("sp_try() { :; }")
	}
	s.add(`sp_save() { mkdir -m 700 "$1" && sp_file=$1/%s && sp_try && %s >"$sp_file"; }`, quote(p.fileName), emit(p.content))
	s.add(`for sp_dir in %s; do sp_save "$sp_dir/%s" 2>/dev/null && break; sp_file=; done`, scratchFolders, folder)
	s.add(`[ "$sp_file" ] || { sp_say $sp_fault; exit; }`)
}
