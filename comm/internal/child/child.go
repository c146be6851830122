// Package child starts processes on this machine, apart from starprov's terminal and its secrets.
package child

import (
	"context"
	"errors"
	"os"
	"os/exec"
	"slices"
	"strings"
	"time"

	"github.com/starprov/starprov/comm/internal/posix"
	"github.com/starprov/starprov/internal/process"
)

// Command returns a process with this one's environment, less what is meant for starprov alone.
func Command(ctx context.Context, dir string, argv ...string) *exec.Cmd {
	cmd := exec.CommandContext(ctx, argv[0], argv[1:]...)
	cmd.Dir = dir
	cmd.Env = slices.DeleteFunc(cmd.Environ(), isPrivate)
	return cmd
}

func isPrivate(pair string) bool {
	name, _, _ := strings.Cut(strings.ToUpper(pair), "=")
	return strings.HasPrefix(name, "STARPROV_VAR_") || name == "STARPROV_PASSPHRASE" || name == "STARPROV_AGE_KEY"
}

// Start starts cmd in a session of its own, for a [posix.Transport]. Its outputs end soon after its context does.
func Start(cmd *exec.Cmd, terminal bool) (posix.Process, error) {
	connect := connectPipes
	if terminal {
		connect = connectTerminal
	}
	ours, theirs, err := connect()
	if err != nil {
		return posix.Process{}, err
	}
	// The program may be a wrapper, whose children hold the outputs.
	cmd.Cancel = func() error {
		stopWaitingFor(ours[1:])
		return errors.Join(hangUp(cmd.Process), cmd.Process.Kill())
	}
	if err := startOn(cmd, theirs, terminal); err != nil {
		closeAll(ours)
		return posix.Process{}, err
	}
	return posix.Process{Stdin: ours[0], Stdout: ours[1], Stderr: ours[2], Close: func() {
		closeAll(ours)
		exited := make(chan error, 1)
		go func() { exited <- cmd.Wait() }()
		select {
		case <-exited:
		case <-time.After(time.Second):
		}
	}}, nil
}

// startOn closes theirs.
func startOn(cmd *exec.Cmd, theirs streams, terminal bool) error {
	defer closeAll(theirs)
	cmd.SysProcAttr = apart(terminal)
	cmd.Stdin = theirs[0]
	cmd.Stdout = theirs[1]
	cmd.Stderr = theirs[2]
	return process.Start(cmd)
}

// streams are one end of a process's stdin, stdout and stderr.
type streams [3]*os.File

func closeAll(files streams) {
	for _, file := range files {
		file.Close()
	}
}

// stopWaitingFor gives the reads of outputs an end, since a background process may hold them for ever.
func stopWaitingFor(outputs []*os.File) {
	for _, file := range outputs {
		_ = file.SetReadDeadline(time.Now().Add(lingerTime))
	}
}

func connectPipes() (ours, theirs streams, err error) {
	var errs [3]error
	theirs[0], ours[0], errs[0] = os.Pipe()
	ours[1], theirs[1], errs[1] = os.Pipe()
	ours[2], theirs[2], errs[2] = os.Pipe()
	err = errors.Join(errs[:]...)
	if err != nil {
		closeAll(ours)
		closeAll(theirs)
	}
	return ours, theirs, err
}
