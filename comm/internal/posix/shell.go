package posix

import (
	"context"
	"crypto/rand"
	"errors"
	"io"
	"strconv"
	"sync"
	"time"

	"github.com/starprov/starprov/comm"
)

const (
	// startTimeout bounds a login shell's start-up files, and sudo's checks.
	startTimeout = time.Minute
	// exitTimeout is how long a shell gets to clean up after its input has ended.
	exitTimeout = 3 * time.Second
)

var errEnded = errors.New("the shell ended")

// shell is one `sh -s` on the machine. One goroutine uses it at a time.
type shell struct {
	transport Transport
	process   Process
	token     string
	terminal  bool
	elevated  bool
	// shared says that a process of the login's may use the shell's streams too.
	shared bool
	// home is the login's, or empty if that is wherever the shell began.
	home string
	// ancestors lists the ids of the shell and of the processes above it, if they are known.
	ancestors string
	// groups are the process groups that the shell may lead, before and after sudo.
	groups []string
	// jobs counts the commands that it has run. With the first it becomes a runner.
	jobs int
	// preamble goes before the next request.
	preamble string

	messages chan message
	// exited is closed when the end of stdout has been received.
	exited chan struct{}
	inputs chan func(io.Writer) error
	// hangUp ends the input; inputEnded is closed when it has ended, for the reason in inputErr.
	hungUp     <-chan struct{}
	hangUp     func()
	inputEnded chan struct{}
	inputErr   error
	closed     chan struct{}
	close      func()
}

func openShell(ctx context.Context, transport Transport, login *Login, terminal bool) (*shell, error) {
	sh := &shell{
		transport:  transport,
		token:      rand.Text()[:16],
		terminal:   terminal,
		messages:   make(chan message),
		inputs:     make(chan func(io.Writer) error, 4),
		inputEnded: make(chan struct{}),
		closed:     make(chan struct{}),
		exited:     make(chan struct{}),
	}
	ctx, cancel := context.WithTimeoutCause(ctx, startTimeout, comm.WithHint(
		errors.New("the host did not start sh within a minute"), "the login shell's start-up files must not wait for input"))
	defer cancel()
	var err error
	sh.process, err = transport.Start(ctx, "exec "+sh.startLine(login), terminal)
	if err != nil {
		return nil, err
	}
	sh.attach()
	var output tail
	err = sh.awaitGreeting(ctx, &output, nil)
	if err == nil && sh.shared {
		err = sh.startFraming(ctx, &output)
	}
	if errors.Is(err, errEnded) {
		err = transport.Lost()
		if err == nil {
			err = comm.WithHint(errors.New(output.after("the host did not start sh")),
				`the login needs a shell that runs commands; for a Windows host, set platform = "windows"`)
		}
	}
	if err != nil {
		sh.close()
		return nil, err
	}
	return sh, nil
}

// awaitGreeting waits for startLine's mark. It calls prompted for each of sudo's prompts.
func (sh *shell) awaitGreeting(ctx context.Context, output *tail, prompted func() error) error {
	for open := sh.streams(); open > 0; {
		m, err := sh.receive(ctx)
		switch {
		case err != nil:
			return err
		case m.eof:
			open--
		case m.word == "hello":
			sh.readGreeting(m.detail)
			sh.preamble = prelude(sh.token)
			if sh.terminal {
				sh.preamble += "exec >&3 2>&3 3>&-\n"
			}
			return nil
		case m.word == "password" && prompted != nil:
			if err := prompted(); err != nil {
				return err
			}
		default:
			_, _ = output.Write(m.data)
		}
	}
	return errEnded
}

// attach starts the goroutines that read and write the process.
func (sh *shell) attach() {
	hungUp := make(chan struct{})
	sh.hungUp = hungUp
	sh.hangUp = sync.OnceFunc(func() { close(hungUp) })
	sh.close = sync.OnceFunc(func() {
		sh.hangUp()
		close(sh.closed)
		select {
		case <-sh.inputEnded:
		case <-time.After(time.Second):
		}
		sh.process.Close()
	})
	go sh.writeInput()
	for stream, source := range []io.Reader{sh.process.Stdout, sh.process.Stderr}[:sh.streams()] {
		go sh.readOutput(stream, source)
	}
}

func (sh *shell) readOutput(stream int, source io.Reader) {
	frames := newDeframer(sh.token, func(m message) {
		m.stream = stream
		select {
		case sh.messages <- m:
		case <-sh.closed:
		}
		if m.eof && stream == stdout {
			close(sh.exited)
		}
	})
	split(source, sh.token, frames.take)
}

func (sh *shell) streams() int {
	if sh.terminal {
		return 1
	}
	return 2
}

func (sh *shell) writeInput() {
	defer sh.process.Stdin.Close()
	defer close(sh.inputEnded)
	for sh.inputErr == nil {
		select {
		case write := <-sh.inputs:
			sh.inputErr = write(shellInput{sh})
		case <-sh.hungUp:
			return
		}
	}
}

// shellInput fails with errEnded, which tells a dead shell from a failure of what is being read.
type shellInput struct{ sh *shell }

func (in shellInput) Write(p []byte) (int, error) {
	select {
	case <-in.sh.hungUp:
	default:
		if n, err := in.sh.process.Stdin.Write(p); err == nil {
			return n, nil
		}
	}
	return 0, errEnded
}

// queueInput queues input without waiting for it. An error, io.EOF included, ends the input. A queue is
// only full when the shell has stopped reading, which its output then shows.
func (sh *shell) queueInput(write func(io.Writer) error) {
	select {
	case sh.inputs <- write:
	default:
	}
}

// queueText queues text as it is.
func (sh *shell) queueText(text string) {
	sh.queueInput(func(w io.Writer) error {
		_, err := io.WriteString(w, text)
		return err
	})
}

// send queues commands. The braces make sh read them all before it runs any, so that it runs
// nothing of a request that was cut short, and never takes the input that follows for commands.
func (sh *shell) send(commands string) {
	commands = sh.preamble + commands
	sh.preamble = ""
	if sh.shared { // another reader could take a piece from the middle
		commands = prelude(sh.token) + "sp_request=$(" + emit(commands) + `) || exit; eval "$sp_request"`
	}
	sh.queueText("{ " + commands + "\n}\n")
}

func (sh *shell) receive(ctx context.Context) (message, error) {
	if ctx.Err() == nil {
		select {
		case m := <-sh.messages:
			return m, nil
		case <-ctx.Done():
		}
	}
	return message{}, context.Cause(ctx)
}

func (sh *shell) isPlain() bool { return sh.jobs == 0 }

// isAlive reports whether an idle shell is still there, as far as is known.
func (sh *shell) isAlive() bool {
	for {
		select {
		case m := <-sh.messages:
			if m.eof || m.word != "" {
				return false
			}
		default:
			return sh.transport.IsUp()
		}
	}
}

// shutDown ends the shell's input, and gives it a moment to clean up and exit.
func (sh *shell) shutDown() {
	sh.hangUp()
	for limit := time.After(exitTimeout); ; {
		select {
		case <-sh.messages:
		case <-sh.exited:
			return
		case <-limit:
			return
		}
	}
}

// isGroup reports whether text, which came from the machine, is safe to signal.
func isGroup(text string) bool {
	id, err := strconv.ParseUint(text, 10, 31)
	return err == nil && id > 1
}
