package owned

import (
	"cmp"
	"fmt"
	"path"
	"slices"
	"strings"

	"github.com/starprov/starprov/runtime/internal/connect"
	"github.com/starprov/starprov/runtime/internal/lives"
	"github.com/starprov/starprov/runtime/internal/record"
	"github.com/starprov/starprov/runtime/internal/steps"
	"github.com/starprov/starprov/runtime/value"
)

// Source is a step of the script that may declare things.
type Source struct {
	Task Task
	// Step is nil for the stand-in of a holding whose task is not looked at.
	Step    *steps.Step
	Machine Machine
	// Anywhere says that it is not known yet which machine that is.
	Anywhere bool
	// Reacts marks a notified or a rescue step. As an operation, it declares only what it was heard to.
	Reacts bool
}

// Place enters a source, or what has become known of it.
func (b *Book) Place(source *Source, st *steps.Step, m Machine, anywhere bool) {
	b.mu.Lock()
	defer b.mu.Unlock()
	if anywhere && source.Step == nil {
		b.anywhere = append(b.anywhere, source)
	}
	if !slices.Equal(source.Machine.keys(), m.keys()) {
		b.sources.add(m, source)
	}
	source.Step = st
	source.Machine = m
	source.Anywhere = anywhere
	b.forgetCensuses()
}

// StepOf returns a copy of a source's step.
func (b *Book) StepOf(source *Source) *steps.Step {
	b.mu.Lock()
	defer b.mu.Unlock()
	return new(*source.Step)
}

// Freeze makes a holding count as it is recorded, whatever the script says.
func (b *Book) Freeze(h *Holding) {
	b.frozen[h] = true
	b.forgetCensuses()
}

func (b *Book) forgetCensuses() {
	if b.censuses == nil || len(b.censuses) > 0 {
		b.censuses = map[string]*census{}
	}
}

// StepsOn returns the steps of the script that may declare things on a holding's machine.
func (b *Book) StepsOn(h *Holding) []*steps.Step {
	b.mu.Lock()
	defer b.mu.Unlock()
	var list []*steps.Step
	for _, source := range b.sourcesOn(h.Machine) {
		if source.isPlaced() {
			list = append(list, source.Step)
		}
	}
	return list
}

// sourcesOn returns the sources that are on a machine, or may be.
func (b *Book) sourcesOn(m Machine) []*Source {
	found := slices.DeleteFunc(b.sources.on(m), func(source *Source) bool { return !source.Machine.Same(m) })
	for _, source := range b.anywhere {
		if source.Anywhere {
			found = append(found, source)
		}
	}
	return found
}

// PresentRoute returns the script's way to a holding's machine: its own task's, or else one with the same
// login. It returns nil if there is none.
func (b *Book) PresentRoute(h *Holding) (route *connect.Endpoint) {
	b.mu.Lock()
	defer b.mu.Unlock()
	for _, source := range b.sourcesOn(h.Machine) {
		switch to := source.Step.Endpoint; {
		case !source.isPlaced():
		case source.Task.Address == h.Task:
			return to
		case route == nil && (h.Route == nil || to.Arguments.Get("user").Equal(h.Route.Arguments.Get("user"))):
			route = to
		}
	}
	return route
}

// Verdict says what has become of a thing that its own task is not known to declare.
type Verdict struct {
	Holding *Holding
	Thing   *record.Thing
	// Key is as a step gave it, and ID the same for all its spellings. Path is empty unless it is one.
	Key      value.Value
	ID, Path string
	// within is as in [name].
	within string
	// Stale says that it cannot be removed, since its record needs an earlier value of a secret.
	Stale bool
	// Heir is another task's step that declares it, if any.
	Heir *Source
	// Doubts lists the steps that may turn out to declare it. Presumed says that one of them is so like its
	// old step that a plan takes it to stay.
	Doubts   []*Source
	Presumed bool
	// Namesakes is as in [steps.Path].
	Namesakes []string
}

// IsLikeItsStep reports whether a source may be what the step that declared the thing was edited into.
func (v *Verdict) IsLikeItsStep(source *Source) bool {
	return source.Step.Operation == nil && v.Thing.By == "" || source.Step.Operation != nil && source.Step.Operation.Name == v.Thing.By
}

// IsAmong reports whether one of keys, whose paths may be relative, names the thing or a path in it.
func (v *Verdict) IsAmong(keys map[string]bool) bool {
	if v.Path == "" {
		fromHome := "./" + strings.TrimPrefix(v.within, v.Holding.Login().Absolute(".")+"/")
		return keys[v.ID] || keys[steps.Respell(v.ID, v.within, fromHome)]
	}
	for key := range keys {
		_, name, isPath := steps.CutPath(key)
		if isPath && strings.HasPrefix(pathID(v.Holding.Login().Absolute(name), v.Holding.Windows)+"/", v.ID+"/") {
			return true
		}
	}
	return false
}

// Undo returns the steps of the thing's removal that have not run, without their connection.
func (v *Verdict) Undo(store *lives.Store, script lives.Script) ([]*steps.Step, error) {
	var list []*steps.Step
	for _, rec := range v.Thing.Undo {
		st, err := store.StoredStep(rec, script)
		if err != nil {
			return nil, err
		}
		list = append(list, st)
	}
	return list, nil
}

// Reactions returns the keys of the steps that the thing's removal notifies.
func (v *Verdict) Reactions() []string {
	var keys []string
	for _, key := range slices.Concat(v.Thing.NestedNotify, v.Thing.Notify) {
		keys = addOnce(keys, key)
	}
	return keys
}

// census is what a script declares on one machine.
type census struct {
	book *Book
	// sources has those that declare each id, and heard says which sources it is complete for.
	sources map[string][]*Source
	heard   map[*Source]bool
	unheard []*Source
	// unwritten lists the file steps that have not run as they are now.
	unwritten []*Source
	// byBase has the declared paths by their last names, and relative those whose start is not known.
	byBase   map[string][]string
	relative map[string]*Source
	// made holds the ids that some task owns.
	made map[string]bool
}

// censusOf counts what is declared on a holding's machine, once for all its holdings until something changes.
func (b *Book) censusOf(of *Holding) *census {
	if len(b.anywhere) > 0 {
		return b.takeCensus(of) // those of its own task count for more
	}
	key := fmt.Sprint(of.Machine, of.Windows)
	if b.censuses[key] == nil {
		b.censuses[key] = b.takeCensus(of)
	}
	return b.censuses[key]
}

func (b *Book) takeCensus(of *Holding) *census {
	c := &census{
		book: b, sources: map[string][]*Source{}, heard: map[*Source]bool{},
		byBase: map[string][]string{}, relative: map[string]*Source{}, made: map[string]bool{},
	}
	holdings := slices.DeleteFunc(b.index.on(of.Machine), b.inDoubt)
	byStep := map[*Holding]map[string][]name{}
	for _, h := range holdings {
		byStep[h] = map[string][]name{}
		standIn := &Source{Task: Task{Address: h.Task, Module: h.Module, Prunes: h.Prunes}}
		for _, thing := range h.Things {
			n := b.nameOf(h, thing)
			c.made[n.id] = c.made[n.id] || thing.Made != 0
			for _, digest := range thing.Steps {
				byStep[h][digest] = append(byStep[h][digest], n)
			}
			if b.frozen[h] && len(thing.Steps) > 0 {
				c.declare(n, standIn, h.Windows)
			}
		}
	}
	for _, source := range b.sourcesOn(of.Machine) {
		c.count(source, of, holdings, byStep)
	}
	return c
}

func (c *census) count(source *Source, of *Holding, holdings []*Holding, byStep map[*Holding]map[string][]name) {
	st, on := source.Step, steps.Login{Windows: of.Windows}
	if source.Anywhere && source.Task.Address != of.Task {
		c.unheard = append(c.unheard, source)
		return
	}
	for _, h := range holdings {
		if h.Task == source.Task.Address {
			on.Home = h.Home
		}
		// The same step does the same on the same machine, whichever task it is in.
		c.heard[source] = c.heard[source] || slices.Contains(h.Heard, st.Digest)
		for _, n := range byStep[h][st.Digest] {
			c.declare(n, source, h.Windows)
		}
	}
	complete := c.heard[source] || st.Operation != nil && source.Reacts
	if destination := st.Destination(); !destination.IsNull() && destination.IsKnown() {
		things, isWhole := st.Paths(on)
		for _, thing := range things {
			n := nameOf(thing.Key, on.Windows)
			if on.IsAbsolute(n.path) {
				c.declare(n, source, on.Windows)
			} else if !c.heard[source] {
				c.relative[n.id[1:]] = source
			}
		}
		complete = complete || isWhole
		if !c.heard[source] {
			c.unwritten = append(c.unwritten, source)
		}
	}
	if !complete {
		c.unheard = append(c.unheard, source)
	}
}

// declare notes that a source declares a thing, the path that it is within, and the folders above a path.
func (c *census) declare(n name, source *Source, windows bool) {
	if n.within != "" {
		c.declare(name{id: pathID(n.within, windows), path: n.within}, source, windows)
	}
	if n.path != "" && len(c.sources[n.id]) == 0 {
		c.byBase[path.Base(n.path)] = append(c.byBase[path.Base(n.path)], n.path)
	}
	for id, at := n.id, n.path; !endsWith(c.sources[id], source); id = pathID(at, windows) {
		c.sources[id] = append(c.sources[id], source)
		if !strings.Contains(at, "/") {
			return
		}
		at = path.Dir(at)
	}
}

// declarers returns the sources that declare a thing: its own task's first, and then those that prune.
func (c *census) declarers(h *Holding, n name) []*Source {
	found := slices.Clone(c.sources[n.id])
	for relative, source := range c.relative {
		for at := relative; n.path != "" && at != "." && at != "/"; at = path.Dir(at) {
			if strings.HasSuffix(n.id, "/"+at) {
				found = append(found, source)
			}
		}
	}
	rank := func(s *Source) int {
		switch {
		case s.Step == nil:
			return 2
		case s.Task.Address == h.Task:
			return 0
		case s.Task.Prunes:
			return 1
		}
		return 3
	}
	slices.SortStableFunc(found, func(x, y *Source) int { return cmp.Compare(rank(x), rank(y)) })
	return found
}

// doubt adds to a verdict the steps that have not been heard, and may declare its thing or take it over.
func (c *census) doubt(v *Verdict) {
	on := v.Holding.Login()
	for _, source := range c.unwritten {
		if v.within != "" && strings.HasPrefix(pathID(v.within, on.Windows)+"/", rootOf(source.Step, on)+"/") {
			v.Doubts = append(v.Doubts, source)
		}
	}
	for _, source := range c.unheard {
		st := source.Step
		switch {
		case st.Operation == nil && !mayWrite(st, v):
			continue
		case st.Operation == nil:
			v.Presumed = v.Presumed || source.Task.Address == v.Holding.Task && !source.Anywhere && isWithin(st, v)
		case !mayDeclare(st, v.Key.AsString()):
			continue
		case !v.Thing.ByItself || v.Thing.By != st.Operation.Name || source.Anywhere:
		case v.Thing.Call != nil:
			v.Presumed = v.Presumed || st.Arguments.IsKnown() && standsFor(st, v.Thing.Call)
		default:
			v.Presumed = v.Presumed || spells(st, v.Key.AsString())
		}
		v.Doubts = append(v.Doubts, source)
	}
}

// mayWrite reports whether a file step, of which not all is known, could declare a thing.
func mayWrite(st *steps.Step, v *Verdict) bool {
	if v.Path == "" || !st.Destination().IsKnown() {
		return v.Path != ""
	}
	root := rootOf(st, v.Holding.Login())
	return strings.HasPrefix(v.ID+"/", root+"/") || strings.HasPrefix(root, v.ID+"/")
}

func isWithin(st *steps.Step, v *Verdict) bool {
	return st.Destination().IsKnown() && v.ID == rootOf(st, v.Holding.Login())
}

// rootOf returns the id of a file step's destination.
func rootOf(st *steps.Step, on steps.Login) string {
	return pathID(on.Absolute(st.Destination().AsString()), on.Windows)
}

// Judge returns a verdict on each of a holding's things that its task is not known to declare, the latest
// made first. It leaves out what the task only found, and another task owns.
func (b *Book) Judge(h *Holding) []*Verdict {
	b.mu.Lock()
	defer b.mu.Unlock()
	c := b.censusOf(h)
	var verdicts []*Verdict
	for _, thing := range h.Things {
		v, own := c.judge(h, thing)
		if own == nil && (thing.Made != 0 || !c.made[v.ID]) {
			verdicts = append(verdicts, v)
		}
	}
	sortForRemoval(verdicts)
	return verdicts
}

// sortForRemoval puts the latest made first, but a folder after all that it holds.
func sortForRemoval(verdicts []*Verdict) {
	made := make(map[string]int64, len(verdicts))
	for _, v := range verdicts {
		made[v.ID] = v.Thing.Made
	}
	for _, v := range verdicts {
		for id := v.ID; v.Path != "" && v.Thing.Made != 0 && strings.Contains(id, "/"); {
			id = id[:strings.LastIndexByte(id, '/')]
			if around, isListed := made[id]; isListed {
				made[id] = min(around, v.Thing.Made)
			}
		}
	}
	slices.SortStableFunc(verdicts, func(x, y *Verdict) int {
		return cmp.Or(cmp.Compare(made[y.ID], made[x.ID]), cmp.Compare(len(y.Path), len(x.Path)))
	})
}

// judge also returns the step of the thing's own task that declares it, if one does.
func (c *census) judge(h *Holding, thing *record.Thing) (v *Verdict, own *Source) {
	n := c.book.nameOf(h, thing)
	v = &Verdict{Holding: h, Thing: thing, Key: n.key, ID: n.id, Path: n.path, within: n.within, Stale: n.stale}
	declarers := c.declarers(h, n)
	switch {
	case thing.Undone:
	case len(declarers) > 0 && declarers[0].Task.Address == h.Task && declarers[0].Step != nil:
		return v, declarers[0]
	case len(declarers) > 0:
		v.Heir = declarers[0]
	case !n.stale:
		c.doubt(v)
		v.Namesakes = c.byBase[path.Base(n.path)]
	}
	return v, nil
}

func endsWith(list []*Source, source *Source) bool {
	return len(list) > 0 && list[len(list)-1] == source
}
