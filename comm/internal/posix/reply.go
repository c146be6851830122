package posix

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"strconv"
	"strings"

	"github.com/starprov/starprov/comm"
)

// maxAnswerSize bounds what a request other than a command or a download may print.
const maxAnswerSize = 128 << 20

// reply reads a shell's answer to one request.
type reply struct {
	sh             *shell
	started, ended [2]bool
	// group is the process that answers, and status its exit status once it has ended.
	group  string
	status int
	// freed counts the streams that no background process of the command still holds.
	freed int
	// reusable says that the runner can serve another command, once both streams are freed.
	reusable bool
	// beforeStart is what came before the start.
	beforeStart tail
	err         error
}

// errComplete says that a reply has been read to its end. A lost connection's error may wrap io.EOF.
var errComplete = errors.New("the reply is complete")

// next returns the next output, or a mark that is the request's own; errComplete after the last.
// At the start it returns an empty message.
func (r *reply) next(ctx context.Context) (message, error) {
	if r.sh.shared && !r.started[stdout] {
		var cancel context.CancelFunc
		ctx, cancel = context.WithTimeoutCause(ctx, startTimeout, errInputTaken)
		defer cancel()
	}
	for r.err == nil {
		if r.ended[stdout] && (r.ended[stderr] || r.sh.terminal) {
			return message{}, errComplete
		}
		m, err := r.sh.receive(ctx)
		if err != nil {
			return m, err
		}
		if r.follow(m) {
			return m, nil
		}
		if m.word == "start" {
			return message{}, nil
		}
	}
	return message{}, r.err
}

// follow keeps track of the reply's frame, and reports whether m lies inside it.
func (r *reply) follow(m message) bool {
	switch {
	case r.ended[m.stream]: // a background process, or what comes between commands
		if m.word == "free" {
			r.freed++
		}
	case m.eof, m.word == "over":
		r.err = r.lost()
	case m.word == "start":
		r.started[m.stream] = true
		if m.stream == stdout {
			r.group = m.detail
		}
	case m.word == "end":
		r.end(m)
	case r.started[m.stream]:
		return true
	default:
		_, _ = r.beforeStart.Write(m.data)
	}
	return false
}

func (r *reply) end(m message) {
	number, rest, _ := strings.Cut(m.detail, " ")
	status, err := strconv.Atoi(number)
	r.ended[m.stream] = true
	r.status = status
	r.reusable = rest == "again"
	if err != nil {
		r.err = r.lost()
	} else if !r.started[m.stream] && (m.stream == stderr || r.sh.terminal) {
		r.err = errors.New(r.beforeStart.after("the host could not start a shell"))
	}
}

func (r *reply) lost() error {
	if err := r.sh.transport.Lost(); err != nil {
		return err
	}
	return comm.WithHint(fmt.Errorf("%w: %s", comm.ErrLost, r.beforeStart.after("the shell was ended before it gave a status")),
		"the machine may be shutting down, or something killed the login's processes; to restart a host, use reboot()")
}

// request starts commands in a subshell that stops at the first failure. If they read what follows
// them on the shell's input, the shell ends with them.
func (sh *shell) request(commands string, readsInput bool) *reply {
	redirect, then := " </dev/null", ""
	if readsInput {
		redirect = ""
		then = "; exit"
	}
	sh.send(fmt.Sprintf(`sp_say start; sp_say start >&2
( %s
%s; set -e
%s
)%s
set -- "end $?"; sp_say "$1"; sp_say "$1" >&2%s`, plainTools, sh.goHome(), commands, redirect, then))
	return &reply{sh: sh}
}

// ask runs commands and returns their stdout.
func (sh *shell) ask(ctx context.Context, commands string) (string, error) {
	r := &records{ctx: ctx, reply: sh.request(commands+"\nsp_say next", false)}
	answer, err := r.text()
	if err != nil {
		return "", err
	}
	return answer, r.finish()
}

// records reads a reply's stdout as pieces that each end with the mark "next". Read gives io.EOF
// at that mark and nowhere else, so a piece that is cut short never passes for a whole one.
type records struct {
	ctx    context.Context
	reply  *reply
	unread []byte
	stderr tail
}

func (r *records) Read(p []byte) (int, error) {
	for len(r.unread) == 0 {
		m, err := r.reply.next(r.ctx)
		switch {
		case errors.Is(err, errComplete):
			return 0, r.failure()
		case err != nil:
			return 0, err
		case m.stream == stderr:
			_, _ = r.stderr.Write(m.data)
		case m.word == "next":
			return 0, io.EOF
		default:
			r.unread = m.data
		}
	}
	n := copy(p, r.unread)
	r.unread = r.unread[n:]
	return n, nil
}

// text reads one record whole.
func (r *records) text() (string, error) {
	var answer bytes.Buffer
	if _, err := answer.ReadFrom(io.LimitReader(r, maxAnswerSize)); err != nil {
		return "", err
	}
	if answer.Len() == maxAnswerSize {
		return "", errors.New("the host's answer is too long")
	}
	return answer.String(), nil
}

// finish reads to the end of the reply, and returns an error unless the commands succeeded.
func (r *records) finish() error {
	for {
		m, err := r.reply.next(r.ctx)
		switch {
		case err == nil:
			_, _ = r.stderr.Write(m.data)
		case !errors.Is(err, errComplete):
			return err
		case r.reply.status != 0:
			return r.failure()
		default:
			return nil
		}
	}
}

func (r *records) failure() error {
	output := r.stderr.String()
	if output == "" {
		return fmt.Errorf("a command on the host ended with status %d", r.reply.status)
	}
	err := errors.New(strings.ReplaceAll(output, "/"+stageName(r.reply.sh.token), ""))
	for text, hint := range map[string]string{
		r.reply.sh.noHome(): noHomeHint,
		damagedText:         sharedStreamsHint,
		aclText:             "install setfacl on the host, or remove the file first",
	} {
		if strings.Contains(output, text) {
			return comm.WithHint(err, hint)
		}
	}
	if !r.reply.sh.elevated && (strings.Contains(output, "Permission denied") || strings.Contains(output, "not permitted")) {
		return comm.WithHint(err, "if the login may not do this by itself, set sudo = True")
	}
	if strings.Contains(output, "I/O error") || strings.Contains(output, "Wrote only") {
		return comm.WithHint(err, "the host's disk may be full")
	}
	return err
}
