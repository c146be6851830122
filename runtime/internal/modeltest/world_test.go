package modeltest

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	goruntime "runtime"
	"sync"
	"sync/atomic"
	"time"

	"github.com/starprov/starprov/runtime"
	"github.com/starprov/starprov/runtime/state"
)

type op string

const (
	create     op = "create"
	halfCreate op = "half create" // as a fault: the box is made, and the provider reports an error
	update     op = "update"
	remove     op = "delete"
	download   op = "download"
	upload     op = "upload"    // of a file or a script
	run        op = "run"       // the last of a task's own steps
	undo       op = "undo"      // a destroy step
	configure  op = "configure" // of a file that may be in place already
	react      op = "react"     // a notified step
	rescue     op = "rescue"
	cleanUp    op = "always"
	reported   op = "event"
)

// An entry of the journal is something that really happened, or an event that the runtime reported.
type entry struct {
	op   op
	item id
	// life is the id of the box, or of the resource that a step belongs to.
	life       string
	host, text string
	output     string
	failed     bool
	// needless is set on a configure that found its file in place.
	needless bool
	// isOwned is set on the removal of a thing that a task with prune has set out to make.
	isOwned bool
	// hostIsGone is set on a step that was sent to a box that no longer exists.
	hostIsGone bool
	// referrers holds the boxes that had the id of a box in their arguments when it was deleted.
	referrers []string
	// round counts the Planned events so far.
	round int

	event  runtime.EventKind
	action runtime.Action
}

func (e entry) isStep() bool {
	return e.op == download || e.op == upload || e.op == run || e.op == configure
}

// ends reports whether the entry is part of the end of its life.
func (e entry) ends() bool { return e.op == undo || e.op == remove }

// A world is all that outlives a command: the cloud, the state and the local files.
type world struct {
	dir   string
	store state.Store
	boxes map[string]*realBox
	files map[id]string
	// configs holds the files that tasks configure, by host and task.
	configs map[string]string
	things  map[thingOnHost]thingState
	// serial makes ids and volatile outputs unique.
	serial int
}

func (w *world) writeFile(i id, content string) error {
	w.files[i] = content
	return os.WriteFile(filepath.Join(w.dir, fileName(i)), []byte(content), 0o644)
}

func (w *world) next() int {
	w.serial++
	return w.serial
}

// A process is one command's hold on the world. Once it is killed, nothing that it does gets there.
type process struct {
	*world
	command *command
	layout  *layout
	// yields lets other goroutines in before each effect, to vary their order.
	yields bool
	end    context.CancelFunc
	// tunnelled says that a provider was configured through a tunnel.
	tunnelled atomic.Bool

	mu      sync.Mutex
	journal []entry
	rounds  []*runtime.Plan
	commits int
	killed  bool
}

var (
	errKilled = errors.New("the process was killed")
	errFault  = errors.New("made to fail")
)

// act runs an effect alone, unless the process is dead.
func (p *process) act(effect func() error) error {
	if p.yields {
		goruntime.Gosched()
	}
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.killed {
		return errKilled
	}
	return effect()
}

// note adds an entry to the journal, and returns the error of one that failed.
func (p *process) note(e entry) error {
	e.round = len(p.rounds)
	p.journal = append(p.journal, e)
	if e.failed {
		return fmt.Errorf("%s: %w", e.op, errFault)
	}
	return nil
}

func (p *process) observe(event runtime.Event) {
	_ = p.act(func() error {
		switch event.Kind {
		case runtime.Planned:
			p.rounds = append(p.rounds, event.Plan)
		case runtime.Started, runtime.Finished, runtime.Unchanged, runtime.Failed, runtime.HeldBack:
			return p.note(entry{op: reported, item: idAt(event.Address), event: event.Kind, action: event.Action, text: event.Address})
		case runtime.Warning:
			return p.note(entry{op: reported, event: event.Kind, text: event.Diagnostic.Summary})
		}
		return nil
	})
}

// mortalStore kills its process in a commit.
type mortalStore struct {
	state.Store
	process *process
}

func (s mortalStore) Lock(ctx context.Context, holder state.Holder, wait time.Duration) (state.Lock, error) {
	lock, err := s.Store.Lock(ctx, holder, wait)
	return mortalLock{lock, s.process}, err
}

type mortalLock struct {
	state.Lock
	process *process
}

func (l mortalLock) Commit(ctx context.Context, batch state.Batch) error {
	p := l.process
	return p.act(func() error {
		p.commits++
		if p.commits != p.command.killAt {
			return l.Lock.Commit(ctx, batch)
		}
		p.killed = true
		defer p.end()
		if p.command.killLands {
			return errors.Join(l.Lock.Commit(ctx, batch), errKilled)
		}
		return errKilled
	})
}
