package posix

import (
	"fmt"
	"strings"
)

// maxJobs is how many commands one runner serves.
const maxJobs = 48

// runnerScript turns a plain shell into a runner, which has four parts:
//
//   - The front is a new `sh -s` that takes requests as the plain shell did. It never waits for a
//     command, so it can end one, with the same rights. It passes jobs to the server on descriptor 9.
//   - The server starts a fresh sh for each job and reports its status. It runs in the foreground,
//     because whatever starts with & ignores SIGINT for good.
//   - Two relays copy the outputs. When the connection goes they read on and discard, so that a
//     background service that writes later is not killed by SIGPIPE. They outlive a signal to the
//     group, to say that the server has gone: a Korn shell's front may survive it, and keep the outputs open.
//
// A command's background process must not write into the next command's output, so in general a
// runner serves once. On Linux a pipe can be opened again through /proc, and each relay is one cat
// that reads two pipes by turns. After a command the server moves to the other pipe and writes
// "free" there, which cat reaches only if no process still holds the first. A command then costs
// one fork, and setsid gives it a process group of its own.
const runnerScript = `sp_relay() {
	trap '' TERM HUP INT QUIT
	command cat "$@"
	sp_status=$?
	trap '' PIPE
	sp_say over
	[ $sp_status = 0 ] || exec cat "$@" >/dev/null
}
sp_relay_pair() {
	exec 2>/dev/null 3>&- 4>&-
	cd /proc/self/fd && sp_relay "$@"
}
sp_serve() {
	trap : TERM
	while read -r sp_gate sp_cleanup && [ "$sp_gate" = job ]; do
		${1:+setsid} sh -s ${1:+own} 3>&- 4>&- 5<&- 6<&- 7<&- 8<&-
		sp_end="end $?${1:+ again}"
		eval "$sp_cleanup"
		sp_say "$sp_end" || { sleep 1; sp_say "$sp_end"; } || exit
		sp_say "$sp_end" >&2 || { sleep 1; sp_say "$sp_end" >&2; } || exit
		[ "${1-}" ] || exit
		exec >"/proc/self/fd/$1" 2>"/proc/self/fd/$2"
		set -- "$3" "$4" "$1" "$2"
		sp_say free; sp_say free >&2
	done
}
sp_has_pipes() {
	[ -d /proc/self/fdinfo ] && command -v setsid >/dev/null && command exec 5<<-E 6<<-E 7<<-E 8<<-E || return

	E

	E

	E

	E
	for sp_fd in 5 6 7 8; do
		read -r sp_gate <&$sp_fd && [ -p /proc/self/fd/$sp_fd ] && [ -w /proc/self/fd/$sp_fd ] || return
	done
}
exec 4>&1
if sp_has_pipes; then
	{ sp_first; exec sh -s 9>&1 >&4 4>&- 5<&- 6<&- 7<&- 8<&-; } | {
		exec 3>&1 4>&2 >/proc/self/fd/5 2>/proc/self/fd/6
		(exec >&3; sp_relay_pair %s) &
		(exec >&4; sp_relay_pair %s) &
		sp_serve 7 8 5 6
	}
else
	exec 5<&- 6<&- 7<&- 8<&-
	trap : TERM
	# A relay may last as long as a service does, so this shell cannot wait for it.
	{ trap '' TERM; sp_first; sh -s 9>&1 >&4 4>&-; kill -s KILL $$; } |
		{ trap : TERM; sp_serve 2>&1 >&3 | (exec >&2 2>/dev/null 3>&- 4>&-; sp_relay -); } 3>&1 |
		(exec 2>/dev/null 4>&-; sp_relay -)
fi
exit`

// submit gives a job to the shell, which first becomes a runner if it is not one. Nothing more may
// be sent until the job has started: till then, the shell that reads may be the old one.
func (sh *shell) submit(j job) *reply {
	pass := emit("job " + j.cleanup + "\n" + j.text)
	sh.jobs++
	if sh.jobs > 1 {
		sh.send(pass + " >&9")
		return &reply{sh: sh}
	}
	pairs := maxJobs/2 + 1
	sh.send("sp_first() { " + pass + "; }\n" +
		fmt.Sprintf(runnerScript, strings.Repeat("5 7 ", pairs), strings.Repeat("6 8 ", pairs)))
	sh.preamble = prelude(sh.token)
	return &reply{sh: sh}
}
