package powershell

import (
	"bufio"
	"context"
	"encoding/base64"
	"errors"
	"fmt"
	"io"
	"strings"

	"github.com/starprov/starprov/internal/text"
)

// errHungUp says that the process went away; its result says why.
var errHungUp = errors.New("PowerShell stopped answering")

// dialogue is a process that takes orders as frames, and answers with lines of base64.
type dialogue struct {
	*process
	answers *bufio.Scanner
	// answerPipe is closed once no more answers are wanted. Until then, output waits to be read.
	answerPipe io.Closer
}

// converse runs the named script and has talk deal with it.
func (s Shell) converse(ctx context.Context, name string, talk func(*dialogue) error) error {
	if err := context.Cause(ctx); err != nil {
		return err
	}
	answers, stdout := io.Pipe()
	var stderr text.Tail
	p := s.start(ctx, newMark(), lenient{stdout}, &stderr)
	if err := p.awaitReady(ctx); err != nil {
		return err
	}
	go func() {
		select {
		case <-p.stdout.finished:
		case <-p.exited:
		case <-ctx.Done():
		}
		stdout.Close()
		p.inputPipe.Close()
	}()
	d := &dialogue{p, bufio.NewScanner(answers), answers}
	d.answers.Buffer(nil, 1<<20)
	// A last line with no end was cut short, and the process's result says why.
	d.answers.Split(func(data []byte, _ bool) (int, []byte, error) { return bufio.ScanLines(data, false) })
	p.input = bufio.NewWriterSize(p.inputPipe, inputBuffer)
	p.frame([]byte(script("common", "files", name)))
	err := talk(d)
	answers.Close()
	if err == nil {
		p.fields("end")
		err = d.flush()
	}
	if err != nil && !errors.Is(err, errHungUp) || !p.awaitEnd(ctx, lingerTime) {
		p.inputPipe.Close()
		p.endWithin(lingerTime)
		if ctx.Err() != nil {
			return context.Cause(ctx)
		}
		return err
	}
	status, failure := p.result()
	switch {
	case failure == nil && status == 0:
		return err
	case ctx.Err() != nil:
		return context.Cause(ctx)
	case failure != nil:
		return failure
	}
	return errors.New(stderr.Trimmed())
}

// lenient drops what its pipe's reader no longer wants.
type lenient struct{ pipe *io.PipeWriter }

func (w lenient) Write(p []byte) (int, error) {
	_, _ = w.pipe.Write(p)
	return len(p), nil
}

func (d *dialogue) flush() error {
	if d.input.Flush() != nil {
		return errHungUp
	}
	return nil
}

// line returns the bytes of the next answer.
func (d *dialogue) line() ([]byte, error) {
	if !d.answers.Scan() {
		if errors.Is(d.answers.Err(), bufio.ErrTooLong) {
			return nil, errors.New("the host's answer holds a line that is too long")
		}
		return nil, errHungUp
	}
	data, err := base64.StdEncoding.AppendDecode(nil, d.answers.Bytes())
	if err != nil {
		return nil, fmt.Errorf("the host's answer is damaged: %.40q", d.answers.Bytes())
	}
	return data, nil
}

// answer returns the next answer, which must have count fields.
func (d *dialogue) answer(count int) ([]string, error) {
	data, err := d.line()
	if err != nil {
		return nil, err
	}
	fields := strings.Split(string(data), "\x00")
	if len(fields) != count {
		return nil, fmt.Errorf("the host's answer is damaged: %.40q", data)
	}
	return fields, nil
}
