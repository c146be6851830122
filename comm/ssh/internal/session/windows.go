package session

import (
	"context"
	"io"

	"github.com/starprov/starprov/comm"
	"github.com/starprov/starprov/comm/internal/powershell"
)

type windowsConn struct {
	powershell.Shell
	*link
}

func newWindows(l *link) comm.Conn {
	exec := func(ctx context.Context, argv []string, stdin io.Reader, stdout, stderr io.Writer) (int, error) {
		return l.exec(ctx, powershell.CommandLine(argv), stdin, stdout, stderr)
	}
	// OpenSSH for Windows delivers no signals, and closing a channel ends no process.
	return windowsConn{powershell.Shell{Exec: exec, LeavesOrphans: true}, l}
}
