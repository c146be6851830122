package powershell

import (
	"bytes"
	"io"
	"strconv"

	"github.com/starprov/starprov/internal/text"
)

// markedOutput passes on what a process writes between its two marks, each of which is followed
// by a number and a semicolon. What comes before them is a profile's noise or a failure to start;
// what comes after is from a child left in the background.
type markedOutput struct {
	mark   []byte
	target io.Writer
	// ready and finished are closed at the first mark and at the second.
	ready, finished chan struct{}
	numbers         [2]int64
	marks           int
	preamble        text.Tail
	held            []byte
}

func newMarkedOutput(mark string, target io.Writer) *markedOutput {
	return &markedOutput{mark: []byte(mark), target: target, ready: make(chan struct{}), finished: make(chan struct{})}
}

func (o *markedOutput) Write(p []byte) (int, error) {
	data := p
	if len(o.held) > 0 {
		o.held = append(o.held, p...)
		data, o.held = o.held, nil
	}
	for o.marks < len(o.numbers) && len(data) > 0 {
		at := o.find(data)
		if err := o.pass(data[:at]); err != nil {
			return 0, err
		}
		data = data[at:]
		digits, rest, whole := bytes.Cut(data[min(len(o.mark), len(data)):], []byte(";"))
		const longestNumber = len("-2147483648")
		if !whole && len(digits) <= longestNumber {
			o.held = bytes.Clone(data)
			break
		}
		number, err := strconv.ParseInt(string(digits), 10, 64)
		if err != nil || !whole { // text that merely looks like a mark
			if err := o.pass(o.mark); err != nil {
				return 0, err
			}
			data = data[len(o.mark):]
			continue
		}
		o.numbers[o.marks] = number
		close([]chan struct{}{o.ready, o.finished}[o.marks])
		o.marks, data = o.marks+1, rest
	}
	return len(p), nil
}

// find returns where a mark begins in data, or may turn out to; else the length of data.
func (o *markedOutput) find(data []byte) int {
	if at := bytes.Index(data, o.mark); at >= 0 {
		return at
	}
	at := max(0, len(data)-len(o.mark))
	for !bytes.HasPrefix(o.mark, data[at:]) {
		at++
	}
	return at
}

func (o *markedOutput) pass(data []byte) (err error) {
	if o.marks == 0 {
		_, err = o.preamble.Write(data)
	} else if len(data) > 0 {
		_, err = o.target.Write(data)
	}
	return err
}

// flush passes on what looked like the start of a mark when the output ended.
func (o *markedOutput) flush() error { return o.pass(o.held) }
