package progress

import (
	"crypto/sha256"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"time"

	"github.com/starprov/starprov/cmd/starprov/internal/terminal"
	"github.com/starprov/starprov/runtime"
)

const (
	keptRuns = 10
	// A log is written when this much is pending, or after logInterval.
	logChunk    = 64 << 10
	logInterval = time.Second
	logNameSize = 120
)

// Logs is a view that keeps, for each address that runs steps or fails, a file of all its events.
// A file is open only while it is written, so the number of tasks does not count against any limit.
type Logs struct {
	// prepare makes the folder that holds a folder for each run, and returns its path.
	prepare   func() (string, error)
	dir       string
	pending   map[string][]byte
	written   map[string]bool
	lastWrite time.Time
	err       error
}

// NewLogs returns Logs that call prepare before they write their first file.
func NewLogs(prepare func() (dir string, err error)) *Logs {
	return &Logs{prepare: prepare, pending: map[string][]byte{}, written: map[string]bool{}}
}

// Path returns the file of an address, or "" if it has none. The Display must be closed.
func (l *Logs) Path(address string) string {
	if !l.written[address] {
		return ""
	}
	return filepath.Join(l.dir, logName(address))
}

// Err returns the error that ended the logging, if any. The Display must be closed.
func (l *Logs) Err() error { return l.err }

func (l *Logs) event(e runtime.Event) {
	text, logging := l.pending[e.Address]
	ends := e.Kind == runtime.Finished || e.Kind == runtime.Failed
	if l.err != nil || e.Address == "" || !logging && (e.Kind == runtime.Started || e.Kind == runtime.Finished || e.Kind == runtime.Unchanged || e.Kind == runtime.HeldBack) {
		return
	}
	entry := describe(e)
	if e.Diagnostic != nil {
		entry = string(e.Kind) + ": " + terminal.EscapeLines(e.Diagnostic.Error())
	}
	if entry == "" {
		return
	}
	text = e.Time.UTC().AppendFormat(text, "15:04:05.000 ")
	l.pending[e.Address] = append(append(text, entry...), '\n')
	if ends || len(text) >= logChunk {
		l.write(e.Address)
	}
	if ends {
		delete(l.pending, e.Address)
	}
}

func (l *Logs) refresh(now time.Time) {
	if now.Sub(l.lastWrite) >= logInterval {
		l.lastWrite = now
		l.flush()
	}
}

func (l *Logs) flush() {
	for address := range l.pending {
		l.write(address)
	}
}

func (l *Logs) write(address string) {
	text := l.pending[address]
	if len(text) == 0 || l.err != nil {
		return
	}
	l.pending[address] = text[:0]
	if l.dir == "" {
		l.dir, l.err = l.startRun()
		if l.err != nil {
			return
		}
	}
	var file *os.File
	file, l.err = os.OpenFile(filepath.Join(l.dir, logName(address)), os.O_WRONLY|os.O_CREATE|os.O_APPEND, 0o600)
	if l.err == nil {
		_, err := file.Write(text)
		l.err = errors.Join(err, file.Close())
		l.written[address] = true
	}
}

// startRun makes this run's folder, and removes the oldest ones. Their names sort by time.
func (l *Logs) startRun() (string, error) {
	parent, err := l.prepare()
	if err != nil {
		return "", err
	}
	runs, _ := os.ReadDir(parent)
	for _, old := range runs[:max(0, len(runs)-keptRuns+1)] {
		os.RemoveAll(filepath.Join(parent, old.Name()))
	}
	dir := filepath.Join(parent, time.Now().UTC().Format("20060102T150405.000Z"))
	return dir, os.MkdirAll(dir, 0o700)
}

// logName gives each address a file name of its own, also where file names ignore case.
func logName(address string) string {
	exact := true
	name := strings.Map(func(r rune) rune {
		switch {
		case r == ':':
			return '@'
		case r == '/':
			return '+'
		case 'a' <= r && r <= 'z', '0' <= r && r <= '9', strings.ContainsRune("._-", r):
			return r
		}
		exact = false
		if 'A' <= r && r <= 'Z' {
			return r
		}
		return '_'
	}, address)
	if !exact || len(name) > logNameSize {
		hash := sha256.Sum256([]byte(address))
		name = fmt.Sprintf("%s~%x", name[:min(len(name), logNameSize)], hash[:6])
	}
	return name + ".log"
}
