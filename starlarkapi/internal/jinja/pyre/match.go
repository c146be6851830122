// Package pyre matches regular expressions as Python's re module does.
//
// Go's regexp has no look-arounds or back-references, and gives other results for $, \w and empty
// matches. This matcher backtracks, so its caller is told of its work and must bound it.
package pyre

import (
	"errors"
	"slices"
	"strings"
	"unicode/utf8"
)

// Flags change the meaning of a pattern.
type Flags uint8

// The flags, in the order of flagLetters.
const (
	IgnoreCase Flags = 1 << iota
	Multiline
	dotAll
	verbose
	ascii
)

const flagLetters = "imsxau"

// Pattern is a parsed regular expression.
type Pattern struct {
	root   node
	groups int
	names  map[string]int
}

// Groups returns the number of groups that capture.
func (pattern *Pattern) Groups() int { return pattern.groups }

// Group returns the number of the group with that name, or -1.
func (pattern *Pattern) Group(name string) int {
	if number := pattern.names[name]; number > 0 {
		return number
	}
	return -1
}

// Match has the start and end of the whole match and then of each group; -1 for one that took no part.
type Match []int

// Text returns what a group matched in text, and whether it took part.
func (m Match) Text(text string, group int) (string, bool) {
	if m[2*group] < 0 {
		return "", false
	}
	return text[m[2*group]:m[2*group+1]], true
}

// Anchoring says where a match must be.
type Anchoring int

// The anchorings of re.search, re.match and re.fullmatch.
const (
	Anywhere Anchoring = iota
	AtStart
	Whole
)

const maxDepth = 200_000

// ErrTooDeep says that a group is repeated too often for the stack.
var ErrTooDeep = errors.New("it repeats a group too many times")

// Each calls found with each match in turn, until that returns false. It calls charge for the steps that it takes.
func (pattern *Pattern) Each(text string, anchoring Anchoring, charge func(steps int), found func(Match) bool) error {
	m := &machine{text: text, charge: charge, spans: slices.Repeat(Match{-1}, 2*pattern.groups+2)}
	start, mayBeEmpty := 0, true
	accept := func(end int) bool {
		m.spans[0], m.spans[1] = start, end
		return (mayBeEmpty || end > start) && (anchoring != Whole || end == len(text))
	}
	for {
		matched := pattern.root.match(m, start, accept)
		switch {
		case m.tooDeep:
			return ErrTooDeep
		case matched:
			if !found(m.spans) {
				return nil
			}
			start, mayBeEmpty = m.spans[1], m.spans[1] > start
			m.spans = slices.Repeat(Match{-1}, len(m.spans))
			charge(len(m.spans))
		case anchoring != Anywhere || start == len(text):
			return nil
		default:
			_, size := utf8.DecodeRuneInString(text[start:])
			start, mayBeEmpty = start+size, true
		}
	}
}

type machine struct {
	text    string
	spans   Match
	charge  func(steps int)
	depth   int
	tooDeep bool
}

// step matches a node inside another, and keeps count.
func (m *machine) step(n node, at int, then continuation) bool {
	m.charge(4)
	m.depth++
	m.tooDeep = m.tooDeep || m.depth > maxDepth
	matched := !m.tooDeep && n.match(m, at, then)
	m.depth--
	return matched
}

// saveSpans returns a function that undoes what is captured from now on.
func (m *machine) saveSpans() (restore func()) {
	m.charge(len(m.spans))
	saved := slices.Clone(m.spans)
	return func() { copy(m.spans, saved) }
}

// continuation matches the rest of the pattern.
type continuation func(at int) bool

// node is a part of a pattern. It tries each way of matching at a place, until then accepts one.
type node interface {
	match(m *machine, at int, then continuation) bool
}

type (
	character    func(rune) bool
	anchor       func(text string, at int) bool
	sequence     []node
	alternatives []node
	atomic       struct{ inner node }
	capture      struct {
		inner  node
		number int
	}
	reference struct {
		number     int
		ignoreCase bool
	}
	look struct {
		inner   node
		behind  int // characters
		negated bool
	}
	repeat struct {
		inner       node
		least, most int
		lazy        bool
	}
)

func (n character) match(m *machine, at int, then continuation) bool {
	r, size := utf8.DecodeRuneInString(m.text[at:])
	return size > 0 && n(r) && then(at+size)
}

func (n anchor) match(m *machine, at int, then continuation) bool {
	return n(m.text, at) && then(at)
}

func (n sequence) match(m *machine, at int, then continuation) bool {
	switch len(n) {
	case 0:
		return then(at)
	case 1:
		return m.step(n[0], at, then)
	}
	return m.step(n[0], at, func(at int) bool { return n[1:].match(m, at, then) })
}

func (n alternatives) match(m *machine, at int, then continuation) bool {
	return slices.ContainsFunc(n, func(option node) bool { return m.step(option, at, then) })
}

func (n atomic) match(m *machine, at int, then continuation) bool {
	restore := m.saveSpans()
	if m.step(n.inner, at, func(end int) bool { at = end; return true }) && then(at) {
		return true
	}
	restore()
	return false
}

func (n capture) match(m *machine, at int, then continuation) bool {
	return m.step(n.inner, at, func(end int) bool {
		span := m.spans[2*n.number:]
		oldStart, oldEnd := span[0], span[1]
		span[0], span[1] = at, end
		if then(end) {
			return true
		}
		span[0], span[1] = oldStart, oldEnd
		return false
	})
}

func (n reference) match(m *machine, at int, then continuation) bool {
	wanted, tookPart := m.spans.Text(m.text, n.number)
	m.charge(len(wanted) / 16)
	here := m.text[at:min(at+len(wanted), len(m.text))]
	return tookPart && (here == wanted || n.ignoreCase && strings.EqualFold(here, wanted)) && then(at+len(here))
}

func (n look) match(m *machine, at int, then continuation) bool {
	start, missing := at, n.behind
	for ; missing > 0 && start > 0; missing-- {
		_, size := utf8.DecodeLastRuneInString(m.text[:start])
		start -= size
	}
	m.charge(at - start)
	restore := m.saveSpans()
	found := missing == 0 && m.step(n.inner, start, func(int) bool { return true })
	if found != n.negated && then(at) {
		return true
	}
	restore()
	return false
}

func (n repeat) match(m *machine, at int, then continuation) bool {
	if set, ok := n.inner.(character); ok {
		return n.matchCharacters(m, set, at, then)
	}
	return n.matchFrom(m, 0, -1, at, then)
}

// matchFrom goes on after count rounds, the last of which began at previous. One that matched nothing ends the rounds.
func (n repeat) matchFrom(m *machine, count, previous, at int, then continuation) bool {
	if count < n.least {
		return m.step(n.inner, at, func(end int) bool { return n.matchFrom(m, count+1, previous, end, then) })
	}
	if n.lazy && then(at) {
		return true
	}
	if count < n.most && at != previous && m.step(n.inner, at, func(end int) bool { return n.matchFrom(m, count+1, at, end, then) }) {
		return true
	}
	return !n.lazy && then(at)
}

// matchCharacters needs no recursion, so .* may cover a long text.
func (n repeat) matchCharacters(m *machine, set character, at int, then continuation) bool {
	count := 0
	for {
		m.charge(1)
		if n.lazy && count >= n.least && then(at) {
			return true
		}
		r, size := utf8.DecodeRuneInString(m.text[at:])
		if count == n.most || size == 0 || !set(r) {
			break
		}
		at, count = at+size, count+1
	}
	for ; !n.lazy && count >= n.least; count-- {
		if then(at) {
			return true
		}
		_, size := utf8.DecodeLastRuneInString(m.text[:at])
		at -= size
	}
	return false
}
