package powershell

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"io"
	"strconv"
	"time"

	"github.com/starprov/starprov/comm"
)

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
	return Shell{Exec: nested, Program: program, OpenSSHInput: s.OpenSSHInput}
}

func (s Shell) run(ctx context.Context, cmd comm.Command, stdin io.Reader) (int, error) {
	mark := newMark()
	request, err := newRequest(cmd, mark+"file")
	if err := cmp.Or(err, context.Cause(ctx)); err != nil {
		return 0, err
	}
	stderr := &plainErrors{target: cmp.Or(cmd.Stderr, io.Discard)}
	p := s.start(ctx, mark, cmp.Or(cmd.Stdout, io.Discard), stderr)
	if err := p.awaitReady(ctx); err != nil {
		return 0, err
	}
	go request.send(p, stdin)
	linger := lingerTime
	if request.setsProcessStatus {
		linger = time.Minute
	}
	if !p.awaitEnd(ctx, linger) {
		if s.LeavesOrphans { // the tree must still be whole
			s.tidy(ctx, mark, strconv.FormatInt(p.stdout.numbers[0], 10), request.folders()...)
		}
		p.endWithin(0)
		if !s.LeavesOrphans {
			s.tidy(ctx, mark, "", request.folders()...)
		}
		return 0, context.Cause(ctx)
	}
	if err := stderr.flush(); err != nil {
		return 0, err
	}
	status, err := p.result()
	if p.stdout.marks < 2 { // it ended before it could remove its file
		s.tidy(ctx, mark, "", request.folders()...)
	}
	switch {
	case !request.setsProcessStatus || status != 0:
		return status, err
	case errors.Is(p.err, context.Canceled):
		return 0, cmp.Or(context.Cause(ctx), comm.WithHint(errors.New("the script's status is not known, as a program that it started keeps its output open"),
			"end the script with exit, not with SetShouldExit"))
	}
	return p.status, p.err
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

// tidy ends the process whose id is pid, if any, with its children, and removes the temporary files
// of the job with this mark from folders, as far as the host still answers.
func (s Shell) tidy(ctx context.Context, mark, pid string, folders ...string) {
	if pid == "" && len(folders) == 0 {
		return
	}
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), cmp.Or(s.TidyTime, 10*time.Second))
	defer cancel()
	p := s.start(ctx, newMark(), io.Discard, io.Discard)
	if p.awaitReady(ctx) != nil {
		return
	}
	defer context.AfterFunc(ctx, p.kill)()
	p.frame([]byte(script("common", "tidy")))
	p.fields(append([]string{pid, mark}, folders...)...)
	_ = p.input.Flush()
	<-p.exited
}

// folders names the temporary folder, as "", if the request keeps a file there while it runs.
func (r request) folders() []string {
	if r.extension == "" {
		return nil
	}
	return []string{""}
}
