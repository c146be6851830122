package mask

import (
	"bytes"
	"unicode/utf8"
)

// maxLine is the length at which a line is broken, so that endless output takes bounded memory.
const maxLine = 16 << 10

// Lines is a writer that hands on whole lines with their secrets masked, however the writes split
// them. A lone carriage return ends a line too, as progress bars use it.
type Lines struct {
	masker  *Masker
	emit    func(line string)
	pending []byte
	afterCR bool
}

// Lines returns a writer for one stream. The caller must call Flush after the last write.
func (m *Masker) Lines(emit func(line string)) *Lines { return &Lines{masker: m, emit: emit} }

func (l *Lines) Write(data []byte) (int, error) {
	for rest := data; len(rest) > 0; {
		end := lineEnd(rest)
		if end < 0 {
			l.pending, l.afterCR = append(l.pending, rest...), false
			l.breakLongLine()
			break
		}
		l.pending = append(l.pending, rest[:end]...)
		l.breakLongLine()
		if isCR := rest[end] == '\r'; len(l.pending) > 0 || !isCR && !l.afterCR {
			l.emitUpTo(len(l.pending))
			l.afterCR = isCR
		} else if !isCR {
			l.afterCR = false
		}
		rest = rest[end+1:]
	}
	return len(data), nil
}

func lineEnd(data []byte) int {
	end := bytes.IndexByte(data, '\n')
	if end >= 0 {
		data = data[:end]
	}
	if cr := bytes.IndexByte(data, '\r'); cr >= 0 {
		return cr
	}
	return end
}

// breakLongLine emits the start of an overlong line, never cutting through a secret or a character.
func (l *Lines) breakLongLine() {
	if len(l.pending) <= maxLine {
		return
	}
	_, longest := l.masker.known()
	for window := maxLine + longest + 1; len(l.pending) >= window; {
		cut := maxLine
		for cut > maxLine-utf8.UTFMax && !utf8.RuneStart(l.pending[cut]) {
			cut--
		}
		for _, found := range l.masker.find(string(l.pending[:window])) {
			if found.start < cut && cut < found.end {
				cut = found.start
				if cut == 0 {
					cut = found.end
				}
				break
			}
		}
		l.emitUpTo(cut)
	}
}

func (l *Lines) emitUpTo(end int) {
	l.emit(l.masker.Text(string(l.pending[:end])))
	l.pending = l.pending[:copy(l.pending, l.pending[end:])]
}

// Flush emits a last line that has no line end.
func (l *Lines) Flush() {
	if len(l.pending) > 0 {
		l.emitUpTo(len(l.pending))
	}
}
