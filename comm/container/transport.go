package container

import (
	"context"
	"errors"
	"fmt"
	"sync"
	"time"

	"github.com/starprov/starprov/comm"
	"github.com/starprov/starprov/comm/internal/child"
	"github.com/starprov/starprov/comm/internal/posix"
)

// watchInterval is how often the runtime is asked about the container. podman's exec can wait for ever
// on one that was restarted.
const watchInterval = 10 * time.Second

// transport starts each process with the runtime's exec, which gives it a session of its own.
type transport struct {
	config  Config
	dialled status
	// life ends the runtime's clients. Its cause says how the connection was lost.
	life     context.Context
	end      context.CancelCauseFunc
	watching sync.WaitGroup
}

func newTransport(config Config, dialled status) *transport {
	t := &transport{config: config, dialled: dialled}
	t.life, t.end = context.WithCancelCause(context.Background())
	t.watching.Go(t.watch)
	return t
}

func (t *transport) close() {
	t.lose(errors.New("it was closed"))
	t.watching.Wait()
}

func (t *transport) lose(why error) { t.end(fmt.Errorf("%w: %w", comm.ErrLost, why)) }

// watch lets one question go unanswered, as a busy engine must not end a command.
func (t *transport) watch() {
	var earlier error
	for {
		select {
		case <-t.life.Done():
			return
		case <-time.After(watchInterval):
		}
		err := t.check()
		if err != nil && earlier != nil {
			t.lose(err)
		}
		earlier = err
	}
}

// check ends the connection if the container has stopped. It fails if the runtime does not say.
func (t *transport) check() error {
	now, err := inspect(t.life, t.config.Runtime, t.dialled.id)
	if err == nil && (!now.isRunning || now.started != t.dialled.started) {
		t.lose(errors.New("the container " + t.config.Name + " has stopped"))
	}
	return err
}

// execArguments names the container by its id, so that a connection never moves to another of the same name.
func (t *transport) execArguments(terminal bool, argv ...string) []string {
	// By default both runtimes take Ctrl-P Ctrl-Q out of the input: podman always, and docker on a terminal.
	detachKeys := ""
	if t.config.Runtime == Docker {
		detachKeys = "ctrl-^,ctrl-_,ctrl-^"
	}
	arguments := []string{t.config.Runtime, "exec", "--interactive", "--detach-keys=" + detachKeys}
	if terminal {
		arguments = append(arguments, "--tty")
	}
	if t.config.User != "" {
		arguments = append(arguments, "--user="+t.config.User)
	}
	arguments = append(arguments, t.dialled.id)
	return append(arguments, argv...)
}

// Start implements [posix.Transport].
func (t *transport) Start(_ context.Context, line string, terminal bool) (posix.Process, error) {
	if !t.IsUp() {
		return posix.Process{}, context.Cause(t.life)
	}
	return child.Start(child.Command(t.life, "", t.execArguments(terminal, "sh", "-c", line)...), terminal)
}

// Lost implements [posix.Transport].
func (t *transport) Lost() error {
	if err := t.check(); err != nil {
		t.lose(err)
	}
	return context.Cause(t.life)
}

// IsUp implements [posix.Transport].
func (t *transport) IsUp() bool { return t.life.Err() == nil }
