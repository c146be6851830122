// Package posix runs commands and moves files on a Unix machine, through nothing but its sh.
package posix

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"path"
	"strings"

	"github.com/starprov/starprov/comm"
	"github.com/starprov/starprov/comm/internal/transfer"
)

// Host is a Unix machine, reached through a function that runs a command line.
type Host func(ctx context.Context, line string, stdin io.Reader, stdout, stderr io.Writer) (int, error)

func quote(s string) string { return "'" + strings.ReplaceAll(s, "'", `'\''`) + "'" }

// Platform implements [comm.Conn].
func (Host) Platform() comm.Platform { return comm.Unix }

// Run implements [comm.Conn].
func (h Host) Run(ctx context.Context, cmd comm.Command) (int, error) {
	if cmd.Script != nil || cmd.Sudo != "" || cmd.PTY || cmd.Interpreter != nil {
		return 0, errors.ErrUnsupported
	}
	line := ""
	for name, value := range cmd.Env {
		line += "export " + quote(name+"="+value) + "\n"
	}
	if cmd.Dir != "" {
		line += "cd " + quote(cmd.Dir) + "\n"
	}
	for _, item := range cmd.Lines {
		line += "eval " + quote(item) + "\n"
	}
	for _, word := range cmd.Argv {
		line += quote(word) + " "
	}
	return h(ctx, "exec sh -ec "+quote(line), bytes.NewReader(cmd.Stdin), cmd.Stdout, cmd.Stderr)
}

// Upload implements [comm.Conn].
func (h Host) Upload(ctx context.Context, up comm.Upload) (done comm.Transfer, err error) {
	for _, entry := range up.Entries {
		name := path.Join(up.Destination, entry.Path)
		line, content := "mkdir -p "+quote(name), io.NopCloser(strings.NewReader(""))
		if entry.Target != "" {
			line = "ln -sfn " + quote(entry.Target) + " " + quote(name)
		} else if entry.Mode.IsRegular() {
			line = "mkdir -p " + quote(path.Dir(name)) + " && cat >" + quote(name)
			if content, err = transfer.Open(entry); err != nil {
				return done, err
			}
			done.Copied++
		}
		var complaint bytes.Buffer
		status, err := h(ctx, line, content, nil, &complaint)
		content.Close()
		if err != nil || status != 0 {
			return done, errors.Join(err, fmt.Errorf("writing %s: %s", name, &complaint))
		}
	}
	return done, nil
}

// Download implements [comm.Conn].
func (Host) Download(context.Context, comm.Download) (comm.Transfer, error) {
	return comm.Transfer{}, errors.ErrUnsupported
}
