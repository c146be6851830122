package cli

import (
	"context"
	"errors"
	"os/signal"
	"syscall"

	"github.com/spf13/pflag"

	"github.com/starprov/starprov/cmd/starprov/internal/render"
	"github.com/starprov/starprov/cmd/starprov/internal/terminal"
	"github.com/starprov/starprov/comm"
	"github.com/starprov/starprov/runtime"
)

// statusNoSession is as that of OpenSSH's ssh, so that a caller can tell it from the command's own.
const statusNoSession = 255

func sshCommand() command {
	return command{
		name:     "ssh",
		operands: "MACHINE [COMMAND...]",
		summary:  "Open a shell on a machine, or run a command there",
		details: `MACHINE is an address, or a bare name that only one machine has. One word of
COMMAND is a line for the machine's shell; several are a program and its
arguments. The exit status is the command's, or 255 if starprov itself fails.`,
		passesWordsOn: true,
		define:        defineSSH,
	}
}

func defineSSH(flags *pflag.FlagSet) action {
	tty := flags.BoolP("tty", "t", false, "give the command a terminal, even if this is none")
	noTTY := flags.BoolP("no-tty", "T", false, "give the command no terminal")
	withMachine := addMachineFlags(flags)
	return func(ctx context.Context, env *environment, operands []string) error {
		if err := refuseTogether(flags, "tty", "no-tty"); err != nil {
			return err
		}
		session := comm.Session{Argv: operands[1:], Stdin: env.stdin, Stdout: env.stdout, Stderr: env.stderr}
		if len(session.Argv) == 1 {
			session.Line, session.Argv = session.Argv[0], nil
		}
		isWatched := len(operands) == 1 || terminal.IsOutput(env.stdout) && terminal.IsOutput(env.stderr)
		wantsTerminal := *tty || !*noTTY && terminal.IsInput(env.stdin) && isWatched
		status := 0
		err := withMachine(ctx, env, operands[0], func(machine *runtime.Machine) (err error) {
			status, err = attach(ctx, machine, session, wantsTerminal)
			return err
		})
		switch {
		case err != nil && ctx.Err() == nil:
			render.Error(env.stderr, err)
			return exitStatus(statusNoSession)
		case err == nil && status != 0:
			return exitStatus(status)
		}
		return err
	}
}

func attach(ctx context.Context, machine *runtime.Machine, session comm.Session, wantsTerminal bool) (int, error) {
	noShell := &runtime.Diagnostic{
		Summary: machine.Address() + " is reached with " + machine.Kind() + "(...), which gives no interactive shell here",
		Hint:    "run a command with: starprov exec " + machine.Address() + " -- COMMAND",
	}
	if machine.Kind() == "winrm" {
		return 0, noShell
	}
	conn, err := machine.Conn(ctx)
	if err != nil {
		return 0, err
	}
	attacher, ok := conn.(comm.Attacher)
	if !ok {
		return 0, noShell
	}
	// Go would end the process on SIGQUIT, and leave the terminal raw.
	ctx, stop := signal.NotifyContext(ctx, syscall.SIGQUIT)
	defer stop()
	surviveClosedOutput()
	if wantsTerminal {
		session.Terminal = terminal.Describe(ctx, session.Stdout, session.Stderr)
		restore, err := terminal.MakeRaw(ctx, session.Stdin)
		if err != nil {
			return 0, err
		}
		defer restore()
	}
	status, err := attacher.Attach(ctx, session)
	if errors.Is(err, syscall.EPIPE) && !errors.Is(err, comm.ErrLost) {
		return 128 + int(syscall.SIGPIPE), nil // as after `| head`, which wants no message
	}
	return status, err
}
