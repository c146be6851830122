package powershell

import (
	"bytes"
	"cmp"
	"context"
	"io"
	"strconv"
	"time"

	"github.com/starprov/starprov/comm"
)

// stopTime bounds the clean-up after an interrupted command.
const stopTime = 10 * time.Second

// Run implements [comm.Conn].
func (s Shell) Run(ctx context.Context, cmd comm.Command) (int, error) {
	if IsInterpreter(cmd.Interpreter) && len(cmd.Argv) == 0 {
		s = s.using(cmd.Interpreter[0])
	}
	return s.run(ctx, cmd, bytes.NewReader(cmd.Stdin))
}

// using returns the Shell that starts another PowerShell.
func (s Shell) using(program string) Shell {
	if program == s.Program || matches(`^[\w.:\\/-]+$`, program) {
		s.Program = program
		return s
	}
	// No way to quote a program's path means the same to every default shell.
	nested := func(ctx context.Context, argv []string, stdin io.Reader, stdout, stderr io.Writer) (int, error) {
		return s.run(ctx, comm.Command{Argv: argv, Stdout: stdout, Stderr: stderr}, stdin)
	}
	return Shell{Exec: nested, Program: program}
}

func (s Shell) run(ctx context.Context, cmd comm.Command, stdin io.Reader) (int, error) {
	mark := newMark()
	request, err := newRequest(cmd, mark+"file")
	if err = cmp.Or(err, context.Cause(ctx)); err != nil {
		return 0, err
	}
	stderr := &plainErrors{target: cmp.Or(cmd.Stderr, io.Discard)}
	p := s.start(ctx, mark, cmp.Or(cmd.Stdout, io.Discard), stderr)
	if err := p.awaitReady(ctx); err != nil {
		return 0, err
	}
	go request.send(p, stdin)
	if !p.awaitEnd(ctx) {
		s.stop(ctx, p, request)
		return 0, context.Cause(ctx)
	}
	if err := stderr.flush(); err != nil {
		return 0, err
	}
	status, err := p.result()
	if request.setsProcessStatus && p.err == nil && status == 0 {
		return p.status, nil
	}
	return status, err
}

// send gives the process its job and its input. It may stop reading at any time, which its result explains.
func (r request) send(p *process, stdin io.Reader) {
	defer p.inputPipe.Close()
	p.frame([]byte(script("checks", "common", "run")))
	p.fields(r.kind, r.extension, r.dir)
	p.fields(r.environment...)
	p.frame(r.content)
	p.fields(append([]string{""}, r.words...)...) // so that no word and one empty word differ
	if p.input.Flush() == nil {
		_, _ = io.Copy(p.inputPipe, stdin)
	}
}

// stop ends an interrupted command and removes its file, as far as the host still answers.
func (s Shell) stop(ctx context.Context, p *process, r request) {
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), stopTime)
	defer cancel()
	defer p.endWithin(0)
	var pid string
	if s.LeavesOrphans {
		pid = strconv.Itoa(p.stdout.numbers[0])
	} else if p.endWithin(0); r.kind == kindLines || r.extension == "" {
		return
	}
	stopper := s.start(ctx, newMark(), io.Discard, io.Discard)
	if stopper.awaitReady(ctx) != nil {
		return
	}
	defer context.AfterFunc(ctx, stopper.kill)()
	stopper.frame([]byte(script("common", "stop")))
	stopper.fields(pid, p.mark, r.extension)
	_ = stopper.input.Flush()
	<-stopper.exited
}
