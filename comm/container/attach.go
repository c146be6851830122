package container

import (
	"bytes"
	"context"
	"io"
	"strconv"
	"time"

	"github.com/starprov/starprov/comm"
	"github.com/starprov/starprov/comm/internal/child"
	"github.com/starprov/starprov/comm/internal/posix"
)

const hangUpTimeout = 10 * time.Second

// sessionScript prints its process id, and becomes the best shell that there is. $1 is TERM, and $2 a line to run.
const sessionScript = `echo $$; [ -z "$1" ] || export TERM="$1"; cd 2>/dev/null
shell=$(command -v "${SHELL:-bash}") || shell=sh
[ -z "$2" ] || exec "$shell" -c "$2"
exec "$shell" -l`

// Attach implements [comm.Attacher].
func (c conn) Attach(ctx context.Context, session comm.Session) (int, error) {
	name := ""
	if session.Terminal != nil {
		name = session.Terminal.Name
	}
	argv := c.transport.execArguments(session.Terminal != nil, "sh", "-c", sessionScript, "sh", name, posix.LineOf(session))
	output := &afterProcessID{to: session.Stdout}
	session.Stdout = output
	ctx, cancel := context.WithCancelCause(ctx)
	defer cancel(nil)
	defer context.AfterFunc(c.transport.life, func() { cancel(context.Cause(c.transport.life)) })()
	status, err := child.Attach(ctx, "", argv, session)
	if err != nil && output.id > 1 {
		// The runtimes leave a program running when their client has gone.
		ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), hangUpTimeout)
		defer cancel()
		_, _ = c.Run(ctx, comm.Command{Lines: []string{"kill -HUP -" + strconv.Itoa(output.id)}}) // it may have ended
	}
	return status, err
}

// afterProcessID takes the process id out of a session's output. Any line before it is the runtime's own.
type afterProcessID struct {
	to      io.Writer
	id      int
	pending []byte
}

func (a *afterProcessID) Write(data []byte) (int, error) {
	if a.id != 0 {
		return a.to.Write(data)
	}
	a.pending = append(a.pending, data...)
	for a.id == 0 {
		line, rest, isWhole := bytes.Cut(a.pending, []byte("\n"))
		if !isWhole {
			return len(data), nil
		}
		a.id, _ = strconv.Atoi(string(bytes.TrimSpace(line)))
		if a.id == 0 {
			if _, err := a.to.Write(a.pending[:len(line)+1]); err != nil {
				return 0, err
			}
		}
		a.pending = rest
	}
	_, err := a.to.Write(a.pending)
	return len(data), err
}
