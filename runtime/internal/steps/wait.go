package steps

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"strings"
	"sync"
	"time"

	"github.com/starprov/starprov/comm"
	"github.com/starprov/starprov/runtime/internal/dag"
)

const (
	defaultWaitLimit = 5 * time.Minute
	firstPause       = 100 * time.Millisecond
	longestPause     = 2 * time.Second
)

// Wait tries a condition on the host until it holds. One of Lines, Port and Path is set.
type Wait struct {
	Lines []string
	Port  int
	Path  string
	Sudo  string
}

func (w *Wait) setting() comm.Command { return comm.Command{Sudo: w.Sudo} }

func (w *Wait) condition(r *runner) (test probe, unmet string) {
	switch {
	case w.Port != 0:
		return func(d dialect) comm.Command { return d.portOpen(w.Port) }, fmt.Sprintf("nothing listens on port %d", w.Port)
	case w.Path != "":
		return r.pathProbe(w.Path), w.Path + " does not exist"
	}
	return r.commandProbe(w.Lines), "the command fails"
}

func (w *Wait) attempt(ctx context.Context, r *runner) error {
	if _, err := r.host.Conn(ctx); err != nil {
		return err
	}
	test, unmet := w.condition(r)
	var last *tail
	err := r.poll(ctx, cmp.Or(r.step.Timeout, defaultWaitLimit), func(ctx context.Context) (string, error) {
		output := &tail{}
		switch status, err := r.test(ctx, 0, test, output); {
		case errors.Is(err, comm.ErrLost):
			return err.Error(), nil
		case err != nil || status == 0:
			return "", err
		case w.Path != "" && status == statusHidden:
			return hidden(w.Path), nil
		}
		last = output
		return unmet, nil
	})
	if timeout, ok := errors.AsType[*TimeoutError](err); ok && timeout.Detail == "" {
		timeout.Detail = "its first try had not ended"
	}
	if err != nil && last != nil {
		_, stderr, done := r.observer.Output()
		_, _ = stderr.Write([]byte(last.String()))
		done()
	}
	return err
}

// poll calls try until that gives no reason to go on, or an error. It holds no slot meanwhile.
func (r *runner) poll(ctx context.Context, limit time.Duration, try func(context.Context) (reason string, err error)) error {
	defer dag.Idle(ctx)()
	var lastReason string
	err := within(ctx, limit, func(ctx context.Context) error {
		for pause := firstPause; ; pause = min(2*pause, longestPause) {
			reason, err := try(ctx)
			if err != nil || reason == "" {
				return err
			}
			if reason != lastReason && ctx.Err() == nil {
				lastReason = reason
				r.observer.Waiting(reason)
			}
			if err := sleep(ctx, pause); err != nil {
				return err
			}
		}
	})
	if timeout, ok := errors.AsType[*TimeoutError](err); ok {
		timeout.Detail = lastReason
	}
	return err
}

// tail keeps the last whole lines written to it. A line cut short could hold half a secret, which
// masking would miss.
type tail struct {
	mu   sync.Mutex
	text string
	cut  bool
}

const tailSize = 8 << 10

func (t *tail) Write(data []byte) (int, error) {
	t.mu.Lock()
	defer t.mu.Unlock()
	if t.text += string(data); len(t.text) > tailSize {
		t.text, t.cut = t.text[len(t.text)-tailSize:], true
	}
	return len(data), nil
}

func (t *tail) String() string {
	t.mu.Lock()
	defer t.mu.Unlock()
	if t.cut {
		_, whole, _ := strings.Cut(t.text, "\n")
		return whole
	}
	return t.text
}
