package posix

import (
	"context"
	"errors"
	"fmt"
	"io"
	"strings"
	"time"

	"github.com/starprov/starprov/comm"
)

const (
	// A runner gets between these times to show that a command left nothing that holds its outputs:
	// the longer, the slower the machine was to start the command.
	minFreeTime, maxFreeTime = 200 * time.Millisecond, 2 * time.Second
	// stopTimeout bounds the ending of a command, which gets two seconds between SIGTERM and SIGKILL,
	// and as much again for what it started with sudo.
	stopTimeout = 8 * time.Second
	// ownGroup ends the start mark of a job that has a process group to itself.
	ownGroup = " own"
)

// run is a job in progress.
type run struct {
	reply  *reply
	job    job
	output jobOutput
}

// Run implements [comm.Conn].
func (h *Host) Run(ctx context.Context, cmd comm.Command) (int, error) {
	program, err := programOf(cmd)
	if err != nil {
		return 0, err
	}
	return h.runProgram(ctx, cmd, program)
}

func (h *Host) runProgram(ctx context.Context, cmd comm.Command, program program) (int, error) {
	return h.runJob(ctx, cmd, nil, func(sh *shell) job { return sh.newJob(cmd, program) })
}

// runJob runs a job in a shell that suits cmd, which is its first command.
func (h *Host) runJob(ctx context.Context, cmd comm.Command, next func(), jobFor func(*shell) job) (int, error) {
	ctx, done, err := h.begin(ctx)
	if err != nil {
		return 0, err
	}
	defer done()
	h.residents.closeOthers(cmd.Sudo)
	sh, err := h.take(ctx, cmd.Sudo, cmd.PTY)
	if err != nil {
		return 0, err
	}
	r := &run{job: jobFor(sh)}
	r.output = jobOutput{commands: r.job.commands, onNext: next}
	if cmd.PTY {
		return h.runOnTerminal(ctx, sh, r, cmd)
	}
	submitted := time.Now()
	r.reply = sh.submit(r.job)
	err = r.copyUntil(ctx, r.hasStarted)
	freeTime := min(minFreeTime+4*time.Since(submitted), maxFreeTime)
	if err == nil {
		err = r.copyUntil(ctx, nil)
	}
	if err != nil {
		r.stop(ctx)
		h.discard(sh)
		if r.isOpenEnded() {
			err = fmt.Errorf("%w; %w", err, comm.ErrUnaccounted)
		}
		return 0, err
	}
	switch {
	case !r.reply.reusable:
		h.discard(sh)
		h.startSpare()
	case h.options.KeepShells && !sh.elevated && sh.jobs < maxJobs && r.awaitFree(ctx, freeTime):
		h.release(sh)
	default:
		h.discard(sh)
	}
	return r.result()
}

// copyUntil passes output on until the command has ended, or until reached returns true.
func (r *run) copyUntil(ctx context.Context, reached func() bool) error {
	for reached == nil || !reached() {
		m, err := r.reply.next(ctx)
		switch {
		case errors.Is(err, errComplete):
			return r.output.deal(true)
		case err != nil:
			return err
		case len(m.data) > 0:
			if err := r.output.take(m); err != nil {
				return err
			}
		}
	}
	return nil
}

func (r *run) hasStarted() bool { return r.reply.started[stdout] }

// isOpenEnded reports whether the job may have got further than is known.
func (r *run) isOpenEnded() bool {
	mayGoOn := !r.hasStarted() || strings.HasSuffix(r.reply.group, ownGroup)
	return mayGoOn && len(r.output.commands) > 1 && r.reply.ended != [2]bool{true, true}
}

func (r *run) result() (int, error) {
	if r.output.setupErr != nil {
		return 0, r.output.setupErr
	}
	return r.reply.status, nil
}

func (r *run) awaitFree(ctx context.Context, limit time.Duration) bool {
	ctx, cancel := context.WithTimeout(ctx, limit)
	defer cancel()
	for r.reply.freed < 2 {
		m, err := r.reply.sh.receive(ctx)
		if err != nil || m.eof {
			return false
		}
		r.reply.follow(m)
	}
	return true
}

// stop ends the command's process group, as far as the machine still answers.
func (r *run) stop(ctx context.Context) {
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), stopTimeout)
	defer cancel()
	if r.copyUntil(ctx, r.hasStarted) != nil || r.reply.err != nil {
		return
	}
	r.reply.sh.send(r.stopScript() + "sp_say stopped")
	// The command has already failed, so a failure to show its output changes nothing.
	for stopped := false; !stopped || r.isOpenEnded(); {
		m, err := r.reply.sh.receive(ctx)
		switch {
		case err != nil, m.eof:
			return
		case m.word == "stopped":
			stopped = true
		case m.word == "survivors":
			r.reportSurvivors()
		case m.word != "over" && r.reply.follow(m):
			_ = r.output.take(m)
		}
	}
	_ = r.output.deal(true)
}

func (r *run) reportSurvivors() {
	_, _ = io.WriteString(r.output.commands[0].outputs[stderr], "\nstarprov: what the command started as another user could not be ended, and still runs\n")
}

// endGroupsScript ends the process groups that are its arguments.
const endGroupsScript = `sp_signal() { sp_hit=false; sp_name=$1; shift; for sp_group; do kill "-$sp_name" "$sp_group" && sp_hit=true; done; $sp_hit; }
sp_await() {
	sp_left=$1; shift
	while [ $sp_left -gt 0 ] && sp_signal 0 "$@"; do
		sleep 0.05 || { sleep 1; sp_left=$((sp_left - 19)); }
		sp_left=$((sp_left - 1))
	done
}
sp_signal TERM "$@"; sp_signal CONT "$@"; sp_await 40 "$@"
%s
sp_signal KILL "$@" || :`

// endForeignScript ends what the login may not signal. Only a command that used sudo by itself
// leaves such processes, so only then is sudo tried.
const endForeignScript = `sp_await 10 "$@"
for sp_group; do
	case $(LC_ALL=C; kill -0 "$sp_group" 2>&1) in
	*ermitted*) sudo -n sh -c %s sh "$sp_group" </dev/null || sp_say survivors ;;
	esac
done`

// stopScript signals the command's own group or, where it has none, the shell's.
func (r *run) stopScript() string {
	candidates := r.reply.sh.groups
	if group, own := strings.CutSuffix(r.reply.group, ownGroup); own {
		candidates = []string{group}
	}
	var s script
	s.WriteString("{ set --")
	for _, group := range candidates {
		if isGroup(group) {
			s.WriteString(" -" + group)
		}
	}
	s.add("\n"+endGroupsScript, r.job.cleanup)
	if !r.reply.sh.elevated {
		s.add(endForeignScript, quote(fmt.Sprintf(endGroupsScript, ":")))
	}
	s.add("} 2>/dev/null")
	return s.String()
}
