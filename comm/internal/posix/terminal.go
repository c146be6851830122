package posix

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"strings"
	"time"

	"github.com/starprov/starprov/comm"
)

const (
	endOfFile = "\x04"
	interrupt = "\x03"
	// maxTerminalLine is the longest line that every system's terminal passes whole.
	maxTerminalLine = 1023
)

// terminalScript runs a job with the terminal as its descriptor 3. SIGHUP is ignored, as under
// nohup, so that background services outlive the terminal. The shell stays until it is hung up
// on, since some servers drop what is unread when it exits.
const terminalScript = `trap '' HUP; trap : TERM INT
stty sane -echo -onlcr
{ %s | sh -s; } 3<&0
sp_end="end $?"
%s
stty raw; sp_say "$sp_end"
exec cat >/dev/null`

func (h *Host) runOnTerminal(ctx context.Context, sh *shell, r *run, cmd comm.Command) (int, error) {
	defer h.discard(sh)
	sh.send(fmt.Sprintf(terminalScript, emit(r.job.text), r.job.cleanup))
	r.reply = &reply{sh: sh}
	err := r.copyUntil(ctx, r.hasStarted)
	typing, stopTyping := context.WithCancel(ctx)
	defer stopTyping()
	if err == nil {
		sh.queueInput(func(w io.Writer) error { return typeInput(typing, w, cmd.Stdin) })
		err = r.copyUntil(ctx, nil)
	}
	if err == nil {
		return r.result()
	}
	stopTyping()
	if r.reply.err == nil {
		h.stopOnTerminal(ctx, r, cmd.Sudo)
	}
	return 0, err
}

// stopOnTerminal signals from another shell, since this one's input belongs to the command.
func (h *Host) stopOnTerminal(ctx context.Context, r *run, user string) {
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), stopTimeout)
	defer cancel()
	other, err := h.take(ctx, user, false)
	if err == nil {
		var answer string
		answer, err = other.ask(ctx, "set +e\n"+r.stopScript())
		if strings.Contains(answer, " survivors\n") {
			r.reportSurvivors()
		}
		h.discard(other)
	}
	if err != nil && !errors.Is(err, comm.ErrLost) { // the server allows no second session
		r.reply.sh.queueText(interrupt)
		last, cancel := context.WithTimeout(context.WithoutCancel(ctx), time.Second)
		defer cancel()
		_ = r.copyUntil(last, nil)
	}
}

// typeInput types input, and then an end of file now and again: on a terminal each lasts for one
// read, and a command that reads once more must not wait for ever.
func typeInput(ctx context.Context, terminal io.Writer, input []byte) error {
	var keys bytes.Buffer
	for line := range bytes.Lines(input) {
		for ; len(line) > maxTerminalLine; line = line[maxTerminalLine:] {
			keys.Write(line[:maxTerminalLine])
			keys.WriteString(endOfFile) // within a line, it only passes on what was typed
		}
		keys.Write(line)
		if line[len(line)-1] != '\n' {
			keys.WriteString(endOfFile)
		}
	}
	for ctx.Err() == nil {
		keys.WriteString(endOfFile)
		if _, err := keys.WriteTo(terminal); err != nil {
			return err
		}
		select {
		case <-time.After(250 * time.Millisecond):
		case <-ctx.Done():
		}
	}
	return nil
}
