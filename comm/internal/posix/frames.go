package posix

import (
	"context"
	"encoding/base64"
	"errors"
	"fmt"
	"strconv"
	"strings"

	"github.com/starprov/starprov/comm"
)

// frameScript starts a new shell whose outputs are sent in frames, so that they can be told from what
// another process writes to the same streams. A frame is a mark that holds a number and a line of
// base64, and is short enough for a pipe to take in one piece. A frame with no data ends the stream.
//
// A service may keep the outputs open for good, so the session's leader is not left to wait for them.
const frameScript = `sp_encode=base64
command -v base64 >/dev/null || sp_encode='openssl base64'
command -v "${sp_encode% *}" >/dev/null || {
	echo 'the login leaves a process running, and telling its output from ours needs base64' >&2
	exit
}
sp_frame() {
	trap '' TERM HUP
	sp_count=0
	while sp_chunk=$(dd bs=65536 count=1 2>/dev/null | $sp_encode | fold -w 76) && [ "$sp_chunk" ]; do
		for sp_line in $sp_chunk; do
			sp_say "frame $sp_count $sp_line" || exit
			sp_count=$((sp_count + 1))
		done
	done
	sp_say "frame $sp_count"
}
trap : TERM
(
	trap : TERM
	exec 3>&1
	(
		trap : TERM
		exec 2>&1 >&3 3>&-
		sp_say 'hello 0'
		sh -s
		exec >/dev/null 2>&1
		{ sleep 1; kill -s KILL $$; } &
	) | (exec >&2 3>&-; sp_frame)
) | (sp_frame)
exit`

// errInputTaken is for a request that never reached a shell whose input is shared.
var errInputTaken = comm.WithHint(fmt.Errorf("%w: the shell did not get a request within a minute", comm.ErrLost), sharedStreamsHint)

const sharedStreamsHint = "a process that the login's start-up files leave running must not use its input or outputs: add </dev/null >/dev/null 2>&1"

// startFraming makes a shell whose streams are shared send its outputs in frames.
func (sh *shell) startFraming(ctx context.Context, output *tail) error {
	sh.send(frameScript)
	err := sh.awaitGreeting(ctx, output, nil)
	if errors.Is(err, errEnded) && sh.transport.Lost() == nil {
		return comm.WithHint(errors.New(output.after("the host did not start sh")), sharedStreamsHint)
	}
	return err
}

// A deframer passes on the messages of one stream. From the first frame on, it passes on what the
// frames hold instead, and drops all else.
type deframer struct {
	deliver func(message)
	content splitter
	// next is the number of the frame that is due.
	next  int
	ended bool
}

func newDeframer(token string, deliver func(message)) *deframer {
	return &deframer{deliver: deliver, content: newSplitter(token, deliver)}
}

func (d *deframer) take(m message) {
	switch {
	case d.ended:
	case m.word == "frame":
		d.takeFrame(m.detail)
	case m.eof:
		d.end()
	case d.next == 0:
		d.deliver(m)
	}
}

// takeFrame ends the stream at a frame that is missing or damaged, so no status follows output with a gap.
func (d *deframer) takeFrame(frame string) {
	number, encoded, _ := strings.Cut(frame, " ")
	data, err := base64.StdEncoding.DecodeString(encoded)
	if err != nil || len(data) == 0 || number != strconv.Itoa(d.next) {
		d.end()
		return
	}
	d.next++
	d.content.add(data)
}

func (d *deframer) end() {
	d.ended = true
	d.content.end()
}
