package steps

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"strings"
	"time"

	"github.com/starprov/starprov/comm"
	"github.com/starprov/starprov/runtime/internal/argument"
	"github.com/starprov/starprov/runtime/internal/folders"
	"github.com/starprov/starprov/runtime/program"
	"github.com/starprov/starprov/runtime/value"
)

const (
	defaultRebootLimit = 10 * time.Minute
	// startingLimit bounds the wait for the end of start-up on a host that was never seen to reach it.
	startingLimit = 2 * time.Minute
	// stillStarting is the second line of a bootID command's output while start-up goes on.
	stillStarting = "starting"
)

// boot is what a host says of its current boot.
type boot struct {
	// id differs from boot to boot.
	id string
	// privileged says that the login may restart the host.
	privileged bool
	// starting says that the host may still be applying updates, and may restart again.
	starting bool
}

var rebootKind = &Kind{
	Name:   program.Reboot,
	Traits: Traits{Restarts: true},
	decode: decodeReboot,
	rules:  map[string]rule{"command": commandRule, "sudo": sudoRule},
}

// rebootAction restarts the machine and waits until it has booted again.
type rebootAction struct {
	// lines, if not empty, replaces the platform's restart command.
	lines []string
	sudo  string
}

func decodeReboot(a *argument.Reader, _ folders.Set) Action {
	return &rebootAction{lines: a.Texts("command"), sudo: a.Sudo()}
}

func (*rebootAction) title(_ *Step, essentials value.Value) string {
	return commandLines(essentials.Get("command"))
}

func (b *rebootAction) text(st *Step, essentials value.Value, _ *Describer) value.Value {
	return value.String(b.title(st, essentials))
}

func (b *rebootAction) guardSetting() comm.Command { return comm.Command{Sudo: b.sudo} }

func (b *rebootAction) attempt(ctx context.Context, r *runner) (bool, error) {
	limit := cmp.Or(r.step.Timeout, defaultRebootLimit)
	before, err := r.currentBoot(ctx, limit)
	if err != nil {
		return false, fmt.Errorf("reading the boot id: %w", err)
	}
	return true, r.poll(ctx, limit, b.restartOnce(r, before))
}

// restartOnce returns the function to poll, whose first call restarts the host.
func (b *rebootAction) restartOnce(r *runner, before boot) func(context.Context) (string, error) {
	const notDown = "the host has not restarted yet"
	asked := false
	var latest string
	var latestSince time.Time
	return func(ctx context.Context) (string, error) {
		if !asked {
			asked = true
			return notDown, b.restart(ctx, r, before.privileged)
		}
		now, err := r.currentBoot(ctx, 0)
		if err != nil {
			return "the host is not back yet: " + withHint(err), nil
		}
		if now.id != latest {
			latest, latestSince = now.id, time.Now()
		}
		switch {
		case now.id == before.id:
			return notDown, nil
		case now.starting && (!before.starting || time.Since(latestSince) < startingLimit):
			return "the host has booted, but has not reached its logon screen; it may be applying updates", nil
		}
		return "", nil
	}
}

// withHint keeps the advice of an error that is waited out, such as that of a changed host key.
func withHint(err error) string {
	if hint := comm.Hint(err); hint != "" && !errors.Is(err, comm.ErrLost) {
		return err.Error() + " (" + hint + ")"
	}
	return err.Error()
}

func (b *rebootAction) restart(ctx context.Context, r *runner, privileged bool) error {
	var code int
	var ended bool
	err := r.connected(ctx, 0, func(ctx context.Context, conn comm.Conn) (err error) {
		dialect := dialectOf(conn.Platform())
		command := comm.Command{Lines: b.lines, Sudo: b.sudo}
		if len(b.lines) == 0 {
			command = dialect.restart()
			if !privileged {
				command.Sudo = "root"
			}
		}
		code, err = r.runShown(ctx, conn, command)
		ended = dialect.endedByRestart(code)
		return err
	})
	switch {
	case brokeOff(err):
		return nil // as expected; the boot id will tell
	case err == nil && code != 0 && !ended:
		return fmt.Errorf("the restart command failed: %w", &ExitError{code})
	}
	return err
}

// currentBoot asks the host. One that is busy booting may be slow to answer, and one that is dead is
// noticed by its connection.
func (r *runner) currentBoot(ctx context.Context, limit time.Duration) (current boot, err error) {
	err = r.connected(ctx, limit, func(ctx context.Context, conn comm.Conn) error {
		stdout, stderr := newTail(), newTail()
		command := dialectOf(conn.Platform()).bootID()
		command.Stdout, command.Stderr = stdout, stderr
		code, err := conn.Run(ctx, command)
		if err != nil {
			r.host.Drop(conn)
			return err
		}
		first, rest, _ := strings.Cut(strings.TrimSpace(stdout.WholeLines()), "\n")
		id, detail := strings.TrimSpace(first), strings.TrimSpace(rest)
		if code != 0 || id == "" {
			return fmt.Errorf("the host did not tell when it booted (%w): %s", &ExitError{code}, strings.TrimSpace(stderr.WholeLines()))
		}
		current = boot{id: id, privileged: conn.Platform() == comm.Windows || detail == "0", starting: detail == stillStarting}
		return nil
	})
	return current, err
}
