package modeltest

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/starprov/starprov/runtime"
)

// A life is what the model remembers of one life of a resource.
type life struct {
	id      string
	item    id
	kind    kind
	address string
	// The values that it was made with, or has been updated to.
	image, size int
	base, links string
	// gone is set on a box that state has and the cloud has not.
	gone, halfMade bool
	// unanswered is set while state has only the intent to create it.
	unanswered bool
	tasks      map[id]taskLife
}

func (l *life) isReal() bool { return l.kind == box && !l.gone }

func (l *life) hasUndos() bool {
	for _, t := range l.tasks {
		if t.undos > 0 {
			return true
		}
	}
	return false
}

func (l *life) hasUndosOn(machine *life) bool {
	for _, t := range l.tasks {
		if t.undos > 0 && slices.Contains(t.machines, machine.id) {
			return true
		}
	}
	return false
}

// A taskLife is what a task has done in one life.
type taskLife struct {
	// ok says that its latest run succeeded, and that its undoing has not begun.
	ok bool
	// retired says that it must not run again as a once task.
	retired bool
	// Of its latest run:
	at                         int
	text, host, upload, stdout string
	image                      int
	base                       string
	// shape stands for the rest of its declaration that a run depends on.
	shape string

	undos int
	// undone holds the destroy steps that have succeeded since that run, and perhapsUndone those of which
	// a kill may have lost the record.
	undone, perhapsUndone []string
	// machines holds the lives of the other machines that its destroy steps may have been recorded for.
	machines []string
}

// A ledger is the model's memory between commands. It asks state only which lives there are, since a
// built-in resource exists nowhere else, and what a killed process got to record.
type ledger struct {
	lives []*life // the current one of each item last
	// stdout holds what each task printed last, in any life.
	stdout map[id]string
	clock  int
	// readsLost gives a lost box the values that it had, as a limit that passes over it does.
	readsLost bool
}

func (g *ledger) clone() *ledger {
	twin := &ledger{stdout: maps.Clone(g.stdout), clock: g.clock}
	for _, l := range g.lives {
		copied := *l
		copied.tasks = maps.Clone(l.tasks)
		twin.lives = append(twin.lives, &copied)
	}
	return twin
}

func (g *ledger) find(lifeID string) *life {
	for _, l := range g.lives {
		if l.id == lifeID {
			return l
		}
	}
	return nil
}

func (g *ledger) current(i id) *life {
	for _, l := range slices.Backward(g.lives) {
		if l.item == i {
			return l
		}
	}
	return nil
}

// task returns what a task has done in its resource's current life.
func (g *ledger) task(it *item) (taskLife, bool) {
	l := g.current(it.owner)
	if l == nil {
		return taskLife{}, false
	}
	t, ran := l.tasks[it.id]
	return t, ran
}

// values returns what refs stand for now, as the script joins them. What does not exist is "?".
func (g *ledger) values(l *layout, refs []ref) string {
	parts := make([]string, len(refs))
	for n, read := range refs {
		parts[n] = g.value(l, read)
	}
	return strings.Join(parts, " ")
}

func (g *ledger) value(l *layout, read ref) string {
	target := l.byID[read.to]
	switch read.attribute {
	case input:
		return strings.ToUpper(g.values(l, target.links))
	case value:
		return outputOf(target, g.values(l, target.links))
	case stdout:
		if t, _ := g.task(target); t.stdout != "" {
			return t.stdout
		}
		return g.stdout[read.to]
	case host:
		return fixedHost(target)
	case zone:
		return zoneOf(read.to)
	}
	now := g.current(read.to)
	switch {
	case now == nil || now.gone && !g.readsLost:
		return "?"
	case read.attribute == links:
		return strings.ToUpper(now.links)
	}
	return now.id
}

// hostOf returns where a task's steps go now.
func (g *ledger) hostOf(l *layout, it *item) string {
	switch owner := l.byID[it.owner]; {
	case it.on != 0:
		return g.value(l, l.hostRef(it))
	case owner.kind == box:
		return g.value(l, ref{to: owner.id, attribute: ip})
	default:
		return fixedHost(owner)
	}
}

// after returns the ledger as a command has left it.
func (g *ledger) after(p *process, stored *runtime.Inventory) *ledger {
	next := g.clone()
	born := next.takeLives(p.world, stored)
	ran := next.takeJournal(p)
	next.readsLost = p.command.limits()
	for _, l := range born {
		if it := p.layout.byID[l.item]; l.kind != box && it != nil {
			l.image, l.base = it.image, next.values(p.layout, it.forcing)
		}
	}
	for _, it := range p.layout.order {
		if t, known := next.task(it); known {
			next.current(it.owner).tasks[it.id] = next.withInputs(t, p.layout, it, ran.has(it.id))
		}
	}
	next.readsLost = false
	next.takeTasks(p, stored)
	next.takeCutOffStarts(p, ran)
	return next
}

func storedID(resource runtime.StoredResource) string {
	return resource.Attributes.Get("id").AsString()
}

// takeLives makes the list of lives that of state, and returns the new ones.
func (g *ledger) takeLives(w *world, stored *runtime.Inventory) (born []*life) {
	var lives []*life
	for _, resource := range stored.Resources {
		lifeID := storedID(resource)
		if resource.Status == "creating" {
			lifeID = g.unrecordedBox(w, stored, idAt(resource.Address))
		}
		if lifeID == "" {
			continue
		}
		l := g.find(lifeID)
		if l == nil {
			l = &life{id: lifeID, item: idAt(resource.Address), kind: kind(resource.Type), tasks: map[id]taskLife{}}
			born = append(born, l)
		}
		l.address, l.unanswered = resource.Address, resource.Status == "creating"
		b := w.boxes[lifeID]
		l.gone = l.kind == box && b == nil
		if b != nil {
			b.foreign = false
			l.image, l.size, l.base, l.links, l.halfMade = b.image, b.size, b.base, b.links, b.halfMade
		}
		lives = append(lives, l)
	}
	g.lives = lives
	return born
}

// unrecordedBox returns the box that a killed process made for an item, if it got so far.
func (*ledger) unrecordedBox(w *world, stored *runtime.Inventory, i id) string {
	for _, b := range w.boxes {
		recorded := slices.ContainsFunc(stored.Resources, func(resource runtime.StoredResource) bool { return storedID(resource) == b.id })
		if b.item == i && !b.foreign && !recorded {
			b.halfMade = false // nobody saw the error
			return b.id
		}
	}
	return ""
}

// takeJournal notes the steps of a command, and returns the tasks that ran.
func (g *ledger) takeJournal(p *process) (ran set) {
	for n, e := range p.journal {
		g.clock++
		l := g.find(e.life)
		if l == nil || !e.isStep() && e.op != undo {
			continue
		}
		t := l.tasks[e.item]
		t.ok = false
		if e.op == undo {
			t.retired = false
			inFlight := p.killed && !slices.ContainsFunc(p.journal[n+1:], func(later entry) bool { return later.ends() && later.life == e.life })
			if !e.failed && inFlight {
				t.perhapsUndone = with(t.perhapsUndone, e.text)
			} else if !e.failed {
				t.undone = with(t.undone, e.text)
			}
			l.tasks[e.item] = t
			continue
		}
		it := p.layout.byID[e.item]
		ran |= setOf(e.item)
		t.retired = t.retired && it.policy == "once"
		t.at, t.host, t.undos = g.clock, e.host, it.undos
		t.undone, t.perhapsUndone, t.machines = nil, nil, nil
		if e.op == upload {
			t.upload = e.text
		}
		if e.op == run && !e.failed && !p.failsLater(n) {
			t.ok, t.retired, t.text, t.stdout = true, true, e.text, e.output
			g.stdout[e.item] = e.output
		}
		l.tasks[e.item] = t
	}
	return ran
}

// withInputs adds what the journal does not show: a run's triggers, and where destroy steps now lead.
func (g *ledger) withInputs(t taskLife, l *layout, it *item, ran bool) taskLife {
	if ran {
		t.image, t.base = it.image, g.values(l, it.forcing)
		t.shape = fmt.Sprint(setOf(it.after...), len(it.forcing) > 0, it.on, it.downloads, it.source, it.sourceIsScript, it.config)
	}
	machine := ""
	if other := g.current(it.on); other != nil {
		machine = other.id
	}
	if !slices.Contains(t.machines, machine) {
		t.machines = with(t.machines, machine)
	}
	return t
}

// takeTasks drops the tasks that state was right to forget, and the successes that a kill has lost.
func (g *ledger) takeTasks(p *process, stored *runtime.Inventory) {
	for _, resource := range stored.Resources {
		l := g.find(storedID(resource))
		if l == nil {
			continue
		}
		var recorded, succeeded set
		for _, t := range resource.Tasks {
			i := idAt(t.Address)
			recorded |= setOf(i)
			if t.Succeeded {
				succeeded |= setOf(i)
			}
			if _, known := l.tasks[i]; !known && p.killed {
				l.tasks[i] = taskLife{undos: t.DestroySteps, machines: []string{"?"}}
			}
		}
		for i, t := range l.tasks {
			undone := t.undos > 0 && len(t.undone)+len(t.perhapsUndone) >= t.undos
			if !recorded.has(i) && !p.layout.declared.has(i) {
				delete(l.tasks, i)
				continue
			}
			if !recorded.has(i) && undone {
				t.undos = 0
			}
			if p.killed && !succeeded.has(i) {
				t.ok, t.retired = false, false
			}
			l.tasks[i] = t
		}
	}
}

// takeCutOffStarts notes the tasks that a kill stopped before their first step. State may have their
// start, and then owes their destroy steps anew.
func (g *ledger) takeCutOffStarts(p *process, ran set) {
	for _, e := range p.journal {
		if e.event != runtime.Started || e.action != runtime.Run || ran.has(e.item) {
			continue
		}
		it := p.layout.byID[e.item]
		if t, known := g.task(it); known {
			t.undone, t.perhapsUndone = nil, slices.Concat(t.perhapsUndone, t.undone)
			g.current(it.owner).tasks[it.id] = t
		}
	}
}
