package posix

import (
	"bytes"
	"cmp"
	"context"
	"crypto/rand"
	"io"
	"maps"
	"slices"
	"strconv"

	"github.com/starprov/starprov/comm"
)

// RunBatch implements [comm.BatchRunner]. Each command gets a subshell of one job, and ends with a
// mark on both outputs.
func (h *Host) RunBatch(ctx context.Context, commands []comm.Command) ([]int, error) {
	mark := "\n" + rand.Text() + " "
	var s script
	var outputs [2]batchOutput
	for _, cmd := range commands {
		p, err := programOf(cmd)
		if err != nil || p.fileName != "" || cmd.PTY || cmd.Sudo != commands[0].Sudo {
			break
		}
		s.add("(")
		if cmd.Dir != "" {
			s.add("command cd %s 2>/dev/null || { kill -s KILL $$; exit; }", quote(operand(cmd.Dir)))
		}
		for _, name := range slices.Sorted(maps.Keys(cmd.Env)) {
			s.add("command export %s || { kill -s KILL $$; exit; }", quote(name+"="+cmd.Env[name]))
		}
		s.add("%s\n)", p.withInput(cmd.Stdin))
		s.add(`sp_status=$?; printf '%%s%%s\n' %[1]s $sp_status; printf '%%s0\n' %[1]s >&2`, quote(mark))
		outputs[stdout].writers = append(outputs[stdout].writers, cmp.Or(cmd.Stdout, io.Discard))
		outputs[stderr].writers = append(outputs[stderr].writers, cmp.Or(cmd.Stderr, io.Discard))
	}
	if s.Len() == 0 {
		return nil, nil
	}
	outputs[stdout].mark, outputs[stderr].mark = []byte(mark), []byte(mark)
	all := comm.Command{Sudo: commands[0].Sudo, Stdout: &outputs[stdout], Stderr: &outputs[stderr]}
	_, err := h.runProgram(ctx, all, program{commands: s.String()})
	return outputs[stdout].statuses[:min(len(outputs[stdout].statuses), len(outputs[stderr].statuses))], err
}

// batchOutput deals one stream out to the commands of a batch.
type batchOutput struct {
	mark     []byte
	writers  []io.Writer
	statuses []int
	// held may be the start of a mark.
	held []byte
}

func (b *batchOutput) Write(p []byte) (int, error) {
	b.held = append(b.held, p...)
	for len(b.statuses) < len(b.writers) {
		end := bytes.Index(b.held, b.mark)
		isMarked := end >= 0
		if !isMarked {
			end = max(len(b.held)-len(b.mark), 0)
		}
		if _, err := b.writers[len(b.statuses)].Write(b.held[:end]); err != nil {
			return 0, err
		}
		b.held = b.held[end:]
		if !isMarked {
			return len(p), nil
		}
		number, rest, isWhole := bytes.Cut(b.held[len(b.mark):], []byte("\n"))
		if !isWhole {
			return len(p), nil
		}
		status, err := strconv.Atoi(string(number))
		if err != nil {
			return 0, err
		}
		b.statuses = append(b.statuses, status)
		b.held = rest
	}
	b.held = nil
	return len(p), nil
}
