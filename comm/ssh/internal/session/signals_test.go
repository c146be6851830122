package session

import (
	"context"
	"errors"
	"testing"
	"time"

	"github.com/starprov/starprov/comm"
	"github.com/starprov/starprov/internal/testenv/need"
	"github.com/starprov/starprov/internal/testenv/sshfleet"
)

// Without setsid, a command shares its process group with the shells that serve it.
func TestCommandThatSignalsItsGroupEnds(t *testing.T) {
	t.Parallel()
	need.Program(t, "mksh", "busybox")
	for _, shell := range []string{"mksh", "dash", "bash", "busybox"} {
		t.Run(shell, func(t *testing.T) {
			t.Parallel()
			host := sshfleet.Start(t, sshfleet.Options{})
			administer(t, host, "ln -sf "+shell+" /usr/bin/sh; rm /usr/bin/setsid")
			for _, signal := range []string{"HUP", "INT", "QUIT", "TERM", "USR1", "KILL"} {
				conn := dial(t, host, near)
				ctx, cancel := context.WithTimeout(t.Context(), 2*time.Minute)
				status, err := conn.Run(ctx, lines("kill -"+signal+" 0", "exit 1"))
				cancel()
				if status == 0 && !errors.Is(err, comm.ErrLost) {
					t.Errorf("after SIG%s: status 0 and %v", signal, err)
				}
			}
		})
	}
}
