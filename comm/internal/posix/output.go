package posix

import (
	"errors"
	"fmt"
	"io"
)

// maxHeldBytes bounds what one stream may bring while the other has not caught up with it.
const maxHeldBytes = 64 << 20

// jobOutput deals a job's messages out to its commands. The mark "next" ends a command on one stream,
// and what follows it there is held until the other stream has got as far.
type jobOutput struct {
	// commands starts with the one that has its turn.
	commands []command
	// onNext is called between two commands.
	onNext    func()
	held      [2][]message
	heldBytes int
	// setupErr is why the command's shell did not get as far as the command.
	setupErr error
}

func (o *jobOutput) take(m message) error {
	o.held[m.stream] = append(o.held[m.stream], m)
	o.heldBytes += len(m.data)
	if o.heldBytes > maxHeldBytes {
		return errGarbled
	}
	return o.deal(false)
}

// deal passes on all that it can. Once the job has ended, a mark on one stream is enough: it was killed between the two.
func (o *jobOutput) deal(hasEnded bool) error {
	var failure error
	for {
		failure = errors.Join(failure, o.pass(stdout), o.pass(stderr))
		atOut, atErr := len(o.held[stdout]) > 0, len(o.held[stderr]) > 0
		isPast := atOut && atErr || hasEnded && (atOut || atErr)
		if !isPast {
			return failure
		}
		for stream, held := range o.held {
			if len(held) > 0 {
				o.pop(stream)
			}
		}
		o.commands = o.commands[1:]
		o.onNext()
	}
}

// pass writes a stream's messages up to the end of the present command.
func (o *jobOutput) pass(stream int) (failure error) {
	present := &o.commands[0]
	for len(o.held[stream]) > 0 && (o.held[stream][0].word != "next" || len(o.commands) == 1) {
		m := o.pop(stream)
		if err := present.setupErrors[m.word]; err != nil {
			o.setupErr = err
		} else if _, err := present.outputs[stream].Write(m.data); err != nil {
			present.outputs[stream] = io.Discard
			failure = fmt.Errorf("passing on the command's output: %w", err)
		}
	}
	return failure
}

func (o *jobOutput) pop(stream int) message {
	m := o.held[stream][0]
	o.held[stream] = o.held[stream][1:]
	o.heldBytes -= len(m.data)
	return m
}
