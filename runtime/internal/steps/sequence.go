package steps

import (
	"context"
	"io"
	"iter"

	"github.com/starprov/starprov/comm"
)

// maxSequence is more than a machine takes at once.
const maxSequence = 64

// Sequence sends the commands of consecutive steps together, so that the machine need not wait for a
// round trip after each. The steps are still run one by one, in order, each with [Sequence.Through].
type Sequence struct {
	// commands starts with that of the step that has its turn, so a new connection repeats none.
	commands []comm.Command
	// halted returns why nothing more may be sent, or nil.
	halted func() error
	// outputs are those of the step that has its turn.
	outputs [2]io.Writer
	// begun is the connection on which the next step's command has begun, if it has.
	begun  *sequenceConn
	resume func() (struct{}, bool)
	status int
	err    error
}

// NewSequence returns the sequence that list starts with, or nil.
func NewSequence(list []*Step, halted func() error) *Sequence {
	s := &Sequence{halted: halted}
	for _, st := range list[:min(len(list), maxSequence)] {
		if !st.isPlainCommand() || st != list[0] && !st.mayBeSentWith(list[0]) {
			break
		}
		command, err := st.Command()
		if err != nil {
			break
		}
		command.Stdout, command.Stderr = turnWriter{&s.outputs[0]}, turnWriter{&s.outputs[1]}
		s.commands = append(s.commands, command)
	}
	if len(s.commands) < 2 {
		return nil
	}
	return s
}

// isPlainCommand reports whether nothing is decided or recorded around the step but its exit status.
func (st *Step) isPlainCommand() bool {
	action, isCommand := st.Action.(*execAction)
	return isCommand && st.Kind == remoteExecKind && len(action.okCodes) == 0 && st.Source == "" &&
		st.Creates == "" && st.Unless == "" && st.Timeout == 0 && st.Retries == 0 && !st.ContinueOnFailure &&
		st.ChangedWhen == nil && len(st.Notify) == 0
}

// mayBeSentWith keeps back a secret until the steps before it have succeeded, and a change until state expects one.
func (st *Step) mayBeSentWith(first *Step) bool {
	isSameMachine := st.Endpoint == first.Endpoint || st.Endpoint.Key() == first.Endpoint.Key()
	return isSameMachine && !st.Arguments.HasSecret() && (st.ReadOnly || !first.ReadOnly)
}

// HasBegunNext reports whether the machine has gone on with the next step, which must then be run.
func (s *Sequence) HasBegunNext() bool { return s != nil && s.begun != nil }

// Through returns the host that a step of the sequence is run with. A nil Sequence returns host.
func (s *Sequence) Through(host Host) Host {
	if s == nil {
		return host
	}
	return sequenceHost{host, s}
}

type sequenceHost struct {
	host     Host
	sequence *Sequence
}

func (h sequenceHost) Conn(ctx context.Context) (comm.Conn, error) {
	if h.sequence.begun != nil {
		return h.sequence.begun, nil
	}
	if h.sequence.resume != nil { // the step seemed to have begun, so nothing has asked whether it may
		if err := h.sequence.halted(); err != nil {
			return nil, err
		}
	}
	conn, err := h.host.Conn(ctx)
	if sequencer, ok := conn.(comm.Sequencer); ok && err == nil {
		return &sequenceConn{conn, sequencer, h.sequence}, nil
	}
	return conn, err
}

func (h sequenceHost) Drop(conn comm.Conn) {
	if wrapped, ok := conn.(*sequenceConn); ok {
		conn = wrapped.Conn
	}
	h.host.Drop(conn)
}

type sequenceConn struct {
	comm.Conn
	sequencer comm.Sequencer
	sequence  *Sequence
}

// Run starts the sequence, or follows it for one more command. Of cmd it needs only the outputs.
func (c *sequenceConn) Run(ctx context.Context, cmd comm.Command) (int, error) {
	s := c.sequence
	s.outputs = [2]io.Writer{cmd.Stdout, cmd.Stderr}
	if s.begun == nil {
		s.resume, _ = iter.Pull(func(yield func(struct{}) bool) { // it is always followed to its end
			s.status, s.err = c.sequencer.RunSequence(ctx, s.commands, func() { yield(struct{}{}) })
		})
	}
	if _, hasGoneOn := s.resume(); hasGoneOn {
		s.begun, s.commands = c, s.commands[1:]
		return 0, nil
	}
	s.begun = nil
	return s.status, s.err
}

type turnWriter struct{ to *io.Writer }

func (w turnWriter) Write(p []byte) (int, error) { return (*w.to).Write(p) }
