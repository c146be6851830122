package jinja

import (
	"go.starlark.net/starlark"

	"github.com/starprov/starprov/starlarkapi/internal/jinja/syntax"
)

// loop is a running for, and the value of its variable "loop". It takes an item only when that is
// needed, since the body may change the list, or what the loop's condition reads.
type loop struct {
	internal
	run       *run
	statement *syntax.For
	scope     *scope
	file      string
	depth     int

	subject  value
	snapshot []value // of a subject that is not a list
	read     int     // the number of the subject's items that were looked at
	ended    bool
	taken    []value
	index    int
	total    int // once it has been asked for
	changed  *list
}

func (*loop) Type() string { return "loop" }

func (r *run) forStatement(s *scope, n *syntax.For, out *output) {
	if !n.Recursive {
		r.runLoop(s, n, r.eval(s, n.Items), 0, out)
		return
	}
	own := r.newOutput()
	r.runLoop(s, n, r.eval(s, n.Items), 0, own)
	out.print(own.result())
}

func (r *run) runLoop(s *scope, n *syntax.For, subject value, depth int, out *output) {
	l := &loop{run: r, statement: n, scope: s, file: r.place.File, depth: depth, subject: subject}
	if !is[*list](subject) {
		l.snapshot = r.elements(subject)
	}
	for ; l.has(l.index); l.index++ {
		r.charge(16) // for its scope
		inner := s.inner(n.Body)
		r.assign(inner, n.Target, l.taken[l.index])
		if n.UsesLoop {
			inner.set("loop", l)
		}
		r.execute(inner, n.Body.Statements, out)
	}
	if l.index == 0 && n.Else != nil {
		r.execute(s.inner(n.Else), n.Else.Statements, out)
	}
	l.index--
}

// has reports whether there is an item with that index, and takes it.
func (l *loop) has(index int) bool {
	for index >= len(l.taken) && !l.ended {
		item := l.next()
		l.ended = item == nil
		if !l.ended && l.accepts(item) {
			l.taken = l.run.grown(l.taken, item)
		}
	}
	return index < len(l.taken)
}

// next returns the subject's next item, or nil.
func (l *loop) next() value {
	l.run.charge(4)
	index := l.read
	l.read++
	switch subject := l.subject.(type) {
	case *list:
		if index < len(subject.items) {
			return subject.at(index)
		}
	case *dict:
		if subject.len() != len(l.snapshot) || len(l.snapshot) > 0 && &subject.keys[0] != &l.snapshot[0] {
			panic(errorf("this dict's keys changed during the loop over it").withHint("loop over its keys() instead"))
		}
	}
	if index < len(l.snapshot) {
		return l.snapshot[index]
	}
	return nil
}

func (l *loop) accepts(item value) bool {
	if l.statement.Condition == nil {
		return true
	}
	inner := &scope{outer: l.scope, page: l.scope.page}
	l.run.assign(inner, l.statement.Target, item)
	return l.run.holds(inner, l.statement.Condition)
}

func (l *loop) length() int {
	if l.total > 0 {
		return l.total
	}
	if l.statement.Condition == nil {
		l.total = l.run.length(l.subject)
		return l.total
	}
	for l.has(l.total) {
		l.total++
	}
	return l.total
}

func (l *loop) attribute(name string) value {
	switch name {
	case "index":
		return starlark.MakeInt(l.index + 1)
	case "index0":
		return starlark.MakeInt(l.index)
	case "revindex":
		return starlark.MakeInt(l.length() - l.index)
	case "revindex0":
		return starlark.MakeInt(l.length() - l.index - 1)
	case "first":
		return starlark.Bool(l.index == 0)
	case "last":
		return starlark.Bool(!l.has(l.index + 1))
	case "length":
		return starlark.MakeInt(l.length())
	case "depth":
		return starlark.MakeInt(l.depth + 1)
	case "depth0":
		return starlark.MakeInt(l.depth)
	case "previtem":
		if l.index > 0 {
			return l.taken[l.index-1]
		}
	case "nextitem":
		if l.has(l.index + 1) {
			return l.taken[l.index+1]
		}
	case "cycle":
		return method(name, l, function{"item *", l.cycle})
	case "changed":
		return method(name, l, function{"*", l.noteChange})
	}
	return nil
}

func (l *loop) cycle(_ *run, c *call) value { return c.positional[l.index%len(c.positional)] }

func (l *loop) noteChange(r *run, c *call) value {
	now := newTuple(c.positional...)
	if l.changed != nil && r.equal(l.changed, now) {
		return starlark.False
	}
	l.changed = now
	return starlark.True
}

// recurse is loop(items).
func (l *loop) recurse(r *run, c *call) value {
	if !l.statement.Recursive {
		fail("only a loop that is marked recursive can be called")
	}
	out := r.newOutput()
	r.within(l.file, func() { r.runLoop(l.scope, l.statement, c.get("iterable"), l.depth+1, out) })
	return out.result()
}
