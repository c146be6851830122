package steps

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"time"

	"github.com/starprov/starprov/comm"
	"github.com/starprov/starprov/internal/text"
	"github.com/starprov/starprov/runtime/internal/argument"
	"github.com/starprov/starprov/runtime/internal/folders"
	"github.com/starprov/starprov/runtime/program"
	"github.com/starprov/starprov/runtime/value"
)

const defaultWaitLimit = 5 * time.Minute

// statusNoClient is the status of [dialect.connects] on a machine that has nothing to connect with.
const statusNoClient = 99

var waitForKind = &Kind{
	Name:   program.WaitFor,
	Traits: Traits{OnlyLooks: true},
	decode: decodeWait,
	rules:  map[string]rule{"command": commandRule, "sudo": sudoRule},
}

// waitAction tries a condition on the machine until it holds. One of lines, port and path is set.
type waitAction struct {
	lines []string
	port  int
	host  string // with port: where to connect, rather than look for a listener
	path  string
	sudo  string
}

func decodeWait(a *argument.Reader, _ folders.Set) Action {
	a.NeedOne("command", "port", "path")
	return &waitAction{lines: a.Texts("command"), port: a.Port(), host: a.Word("host"), path: a.Word("path"), sudo: a.Sudo()}
}

func (*waitAction) title(_ *Step, essentials value.Value) string {
	if port := essentials.Get("port"); !port.IsNull() {
		if host := essentials.Get("host"); !host.IsNull() {
			return "port " + subject(port) + " of " + subject(host)
		}
		return "port " + subject(port)
	}
	return cmp.Or(commandLines(essentials.Get("command")), subject(essentials.Get("path")))
}

func (*waitAction) text(_ *Step, essentials value.Value, _ *Describer) value.Value {
	return value.String(commandLines(essentials.Get("command")))
}

func (w *waitAction) guardSetting() comm.Command { return comm.Command{Sudo: w.sudo} }

// condition returns the test to repeat, and what to say while it fails.
func (w *waitAction) condition(r *runner) (test probe, unmet string) {
	switch {
	case w.port != 0 && w.host != "":
		return func(d dialect) comm.Command { return d.connects(w.host, w.port) }, fmt.Sprintf("port %d of %s accepts no connection", w.port, w.host)
	case w.port != 0:
		return func(d dialect) comm.Command { return d.portOpen(w.port) }, fmt.Sprintf("nothing listens on port %d", w.port)
	case w.path != "":
		return r.pathProbe(w.path), w.path + " does not exist"
	}
	return r.commandProbe(w.lines), "the command fails"
}

// attempt only looks, so it changes nothing. If it fails, it shows the output of its last try.
func (w *waitAction) attempt(ctx context.Context, r *runner) (bool, error) {
	if _, err := r.host.Conn(ctx); err != nil {
		return false, err
	}
	test, unmet := w.condition(r)
	var lastOutput *text.Tail
	err := r.poll(ctx, cmp.Or(r.step.Timeout, defaultWaitLimit), func(ctx context.Context) (string, error) {
		output := newTail()
		status, err := r.test(ctx, 0, test, output)
		switch {
		case errors.Is(err, comm.ErrLost):
			return err.Error(), nil
		case err != nil || status == 0:
			return "", err
		case w.host != "" && status == statusNoClient:
			return "", comm.WithHint(errors.New("this machine has no program to connect with"), "install nc, perl, python3 or bash there")
		case w.path != "" && status == statusHidden:
			return hidden(w.path), nil
		}
		lastOutput = output
		return unmet, nil
	})
	if timeout, ok := errors.AsType[*TimeoutError](err); ok && timeout.Detail == "" {
		timeout.Detail = "its first try had not ended"
	}
	if err != nil && lastOutput != nil {
		_, stderr, done := r.observer.Output()
		_, _ = io.WriteString(stderr, lastOutput.WholeLines())
		done()
	}
	return false, err
}
