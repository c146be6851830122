package steps

import (
	"context"
	"errors"
	"fmt"
	"io/fs"

	"github.com/starprov/starprov/comm"
	"github.com/starprov/starprov/runtime/program"
	"github.com/starprov/starprov/runtime/value"
)

// MaxRead bounds a file that an operation reads.
const MaxRead = 16 << 20

// TextOf returns what an operation gets for reading a path, from the answer to a question with Follow and Read.
func TextOf(path string, answer comm.Answer) (value.Value, error) {
	switch {
	case answer.Err != nil:
		return value.Value{}, cannotSee(path, answer.Err)
	case !answer.Exists:
		return value.Value{}, nil
	case answer.Type != 0:
		return value.Value{}, comm.WithHint(fmt.Errorf("cannot read %s: it is not a regular file", path), "host.stat(path).type says what it is")
	case answer.TooLarge:
		return value.Value{}, comm.WithHint(fmt.Errorf("cannot read %s: it is larger than the limit of %d MiB", path, MaxRead>>20),
			`ask for the part that is needed, as with host.ask(["grep", ...]), or copy it with download(...)`)
	}
	return value.String(string(answer.Content)), nil
}

// InfoOf returns what an operation learns of a path from an answer.
func InfoOf(path string, answer comm.Answer) (*program.FileInfo, error) {
	if answer.Err != nil {
		return nil, cannotSee(path, answer.Err)
	}
	if !answer.Exists {
		return nil, nil
	}
	info := &program.FileInfo{Type: "other", Mode: answer.Mode, Owner: answer.Owner, Group: answer.Group, Target: answer.Target}
	switch answer.Type {
	case 0:
		info.Type, info.Size = "file", answer.Size
	case fs.ModeDir:
		info.Type = "directory"
	case fs.ModeSymlink:
		info.Type = "link"
	}
	return info, nil
}

func cannotSee(path string, cause error) error {
	err := fmt.Errorf("cannot see %s: %w", path, cause)
	if errors.Is(cause, fs.ErrPermission) {
		return comm.WithHint(err, "give the step sudo = True")
	}
	return err
}

// ErrAnswerTooLong also ends a command that would print for ever.
var ErrAnswerTooLong = comm.WithHint(fmt.Errorf("the command printed more than the limit of %d MiB", MaxCaptured>>20), "have it print less, as with `| tail`")

// AnswerTo runs the command that the operation st asks, and shows none of its output. The command is from [Step.Nested].
func (st *Step) AnswerTo(ctx context.Context, conn comm.Conn, asked *Step) (program.CommandResult, error) {
	command, err := asked.Command()
	if err != nil {
		return program.CommandResult{}, err
	}
	limited, cancel := context.WithCancel(ctx)
	defer cancel()
	result := Result{Exited: true, Secret: asked.HasSecretResults()}
	command.Stdout, command.Stderr = stoppingCapture{&result.Stdout, cancel}, stoppingCapture{&result.Stderr, cancel}
	result.ExitCode, err = conn.Run(limited, command)
	if result.Stdout.Overflowed || result.Stderr.Overflowed {
		return program.CommandResult{}, ErrAnswerTooLong
	}
	answer := st.commandResult(result)
	if !asked.SecretOutput { // it explains a failure, and any other step would show it
		answer.Stderr = st.scope.Secrets.Classify(result.Stderr.Text())
	}
	return answer, err
}

// stoppingCapture is a Capture that calls stop once it is full.
type stoppingCapture struct {
	capture *Capture
	stop    func()
}

func (c stoppingCapture) Write(data []byte) (int, error) {
	n, err := c.capture.Write(data)
	if c.capture.Overflowed {
		c.stop()
	}
	return n, err
}

// commandResult returns what the operation st sees of a command. A stream that was too long is null.
func (st *Step) commandResult(result Result) program.CommandResult {
	if !result.Exited {
		return program.CommandResult{}
	}
	text := func(stream *Capture) value.Value {
		switch {
		case stream.Overflowed:
			return value.Value{}
		case result.Secret:
			return stream.Text().Secret()
		}
		return st.scope.Secrets.Classify(stream.Text())
	}
	return program.CommandResult{Stdout: text(&result.Stdout), Stderr: text(&result.Stderr), ExitCode: value.Int(int64(result.ExitCode))}
}
