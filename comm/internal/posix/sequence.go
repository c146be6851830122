package posix

import (
	"context"
	"fmt"
	"regexp"
	"slices"

	"github.com/starprov/starprov/comm"
)

// Commands that wait their turn are sent again if it does not come, so there are few of them.
const (
	maxSequence      = 32
	maxSequenceBytes = 32 << 10
)

// sequenceScript lets one job run several commands, each in a subshell. They share the job's process group and
// its outputs, which is as good as having their own only while none leaves a process behind. So after each
// command sp_next ends the job, with that command's status, unless all of this holds:
//
//   - The command succeeded, and the group got no signal.
//   - The job began at most a quarter of a second ago. The client has allowed the commands, but may be gone or
//     have lost its lock since, and the machine cannot know.
//   - Nothing that the command started is left.
//
// It opens the outputs anew, since a command may have left them non-blocking. A mark can then wait for as long
// as the client does not read, so the clock is read again after it.
//
// It starts no program. Where /proc does not tell all that, the job ends after its first command.
const sequenceScript = newChildrenScript + `
sp_read_clock() {
	read -r sp_time sp_x </proc/uptime || return
	case $sp_time in *[!0-9.]* | *.*.*) false ;; [1-9]*.??) sp_time=${sp_time%.*}${sp_time#*.} ;; *) false ;; esac
}
sp_is_in_time() { sp_read_clock && [ $sp_time -le $sp_deadline ]; }
sp_may_go_on() {
	sp_known=$sp_children sp_earlier=$sp_last
	sp_read_children && sp_read_last && [ $sp_last -gt $sp_earlier ] || return
	[ "$sp_children" = "$sp_known" ] || sp_has_no_new_child $$ || return
	sp_is_in_time
}
sp_next() {
	[ $1 = 0 ] && sp_may_go_on 2>/dev/null || exit $1
	command exec >/proc/self/fd/1 2>/proc/self/fd/2 && sp_say next || exit 0
	sp_say next >&2
	sp_is_in_time || { sp_say late; exit 1; }
}
sp_children= sp_last=$$ sp_deadline=0
if [ "${1-}" ] && sp_read_clock 2>/dev/null; then sp_deadline=$((sp_time + 25)); fi
trap sp_deadline=0 ` + groupSignals

// groupSignals are those that a command may send to its whole group, and outlive.
const groupSignals = "HUP INT QUIT TERM USR1 USR2 ALRM PIPE"

// needsOwnShell matches text that could tell a subshell from a shell, or that runs text which is not in sight.
var needsOwnShell = regexp.MustCompile(`\$\$|\$\{[$!#]|PPID|LINENO|SECONDS|BASH|\b(exec|eval|source|ERR)\b|(^|[^\w./*-])\.["']?\s`)

// errLate says that the machine announced a command, and then found it too late to start it.
var errLate = fmt.Errorf("it was too late for the command (%w)", comm.ErrNotStarted)

// RunSequence implements [comm.Sequencer].
func (h *Host) RunSequence(ctx context.Context, commands []comm.Command, next func()) (int, error) {
	programs := sequenceOf(commands)
	if len(programs) < 2 {
		return h.Run(ctx, commands[0])
	}
	return h.runJob(ctx, commands[0], next, func(sh *shell) job { return sh.newSequenceJob(commands, programs) })
}

func (sh *shell) newSequenceJob(commands []comm.Command, programs []program) job {
	if sh.ancestors == "" {
		return sh.newJob(commands[0], programs[0])
	}
	j := job{cleanup: ":"}
	var s script
	s.add("{ %ssp_ancestors=%s%s\n%s", prelude(sh.token), quote(sh.ancestors), sequenceScript, startScript)
	for i, p := range programs {
		if i > 0 {
			s.add("sp_next $?")
		}
		var body script
		body.add("trap - %s", groupSignals) // bash would still list them
		j.addCommand(&body, sh, commands[i], p)
		j.commands[i].setupErrors["late"] = errLate
		// bash prints the text of a subshell that a signal has ended, which would show env and stdin.
		s.add(`sp_text=%s; (eval "unset sp_text; $sp_text")`, quote(body.String()))
	}
	s.add("exit; }")
	j.text = s.String()
	return j
}

// sequenceOf returns the programs of the leading commands that may share a job.
func sequenceOf(commands []comm.Command) (programs []program) {
	size := 0
	for _, cmd := range commands[:min(len(commands), maxSequence)] {
		isPlain := len(cmd.Lines) > 0 && len(cmd.Interpreter) == 0 && cmd.Sudo == "" && !cmd.PTY
		if !isPlain || slices.ContainsFunc(cmd.Lines, needsOwnShell.MatchString) {
			break
		}
		p, err := programOf(cmd)
		size += len(p.commands) + len(cmd.Stdin)
		if err != nil || size > maxSequenceBytes {
			break
		}
		programs = append(programs, p)
	}
	return programs
}
