package session

import (
	"context"
	"io"
	"strings"
	"sync"

	"github.com/starprov/starprov/comm"
	"github.com/starprov/starprov/comm/internal/powershell"
)

type windowsConn struct {
	powershell.Shell
	*link
	shell *defaultShell
}

func newWindows(l *link) comm.Conn {
	shell := &defaultShell{link: l}
	// OpenSSH for Windows delivers no signals, and closing a channel ends no process.
	return windowsConn{powershell.Shell{Exec: shell.exec, LeavesOrphans: true, OpenSSHInput: true}, l, shell}
}

// defaultShell is the shell to which the server gives each command: cmd.exe, unless the host has chosen another.
type defaultShell struct {
	link *link

	mu sync.Mutex
	// join is nil until the shell has said what it is.
	join func(argv []string) string
}

func (s *defaultShell) exec(ctx context.Context, argv []string, stdin io.Reader, stdout, stderr io.Writer) (int, error) {
	join, err := s.identify(ctx)
	if err != nil {
		return 0, err
	}
	return s.link.exec(ctx, join(argv), stdin, stdout, stderr)
}

// identify asks, since no way to quote means the same to every shell behind every version of OpenSSH.
func (s *defaultShell) identify(ctx context.Context) (func(argv []string) string, error) {
	s.mu.Lock()
	join := s.join
	s.mu.Unlock()
	if join != nil {
		return join, nil
	}
	var answer strings.Builder
	if _, err := s.link.exec(ctx, "echo $ShellId", strings.NewReader(""), &answer, io.Discard); err != nil {
		return nil, err
	}
	join = powershell.CommandLine
	if strings.Contains(answer.String(), "Microsoft.PowerShell") {
		join = powershell.NestedLine
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	s.join = join
	return join, nil
}
