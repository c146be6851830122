package pyre

import (
	"errors"
	"fmt"
	"math"
	"strconv"
	"strings"
	"unicode/utf8"
)

const (
	maxNesting = 200
	unbounded  = math.MaxInt32
)

// parser reads a pattern. After its first error it sees the pattern's end.
type parser struct {
	pattern *Pattern
	rest    string
	flags   Flags
	open    map[int]bool // the groups that are not closed yet
	depth   int
	err     error
}

// Compile parses a pattern.
func Compile(pattern string, flags Flags) (*Pattern, error) {
	p := &parser{pattern: &Pattern{names: map[string]int{}}, rest: pattern, flags: flags, open: map[int]bool{}}
	for strings.HasPrefix(p.rest, "(?") {
		after := strings.TrimLeft(p.rest[2:], flagLetters)
		if !strings.HasPrefix(after, ")") || len(after) == len(p.rest)-2 {
			break
		}
		p.rest = p.rest[2:]
		p.flags |= p.flagSet()
		p.accept(")")
	}
	p.pattern.root = p.alternatives()
	if p.rest != "" {
		p.fail("a ) has no (")
	}
	return p.pattern, p.err
}

func (p *parser) fail(format string, args ...any) {
	if p.err == nil {
		p.err = fmt.Errorf(format, args...)
	}
	p.rest = ""
}

func (p *parser) accept(prefix string) (found bool) {
	p.rest, found = strings.CutPrefix(p.rest, prefix)
	return found
}

func (p *parser) next() rune {
	r, size := utf8.DecodeRuneInString(p.rest)
	if size == 0 {
		p.fail("it ends too soon")
	}
	p.rest = p.rest[size:]
	return r
}

// take reads at most limit characters of a set.
func (p *parser) take(set string, limit int) string {
	head := p.rest[:min(limit, len(p.rest))]
	taken := head[:len(head)-len(strings.TrimLeft(head, set))]
	p.rest = p.rest[len(taken):]
	return taken
}

func (p *parser) until(end string) string {
	before, after, found := strings.Cut(p.rest, end)
	p.rest = after
	if !found {
		p.fail("a %s is missing", end)
	}
	return before
}

func (p *parser) flagSet() (flags Flags) {
	for _, letter := range p.take(flagLetters, len(p.rest)) {
		flags |= 1 << strings.IndexRune(flagLetters, letter)
	}
	return flags
}

func (p *parser) alternatives() node {
	all := alternatives{p.sequence()}
	for p.accept("|") {
		all = append(all, p.sequence())
	}
	if len(all) == 1 {
		return all[0]
	}
	return all
}

func (p *parser) sequence() node {
	var items sequence
	for {
		p.skipComments()
		if p.rest == "" || p.rest[0] == '|' || p.rest[0] == ')' {
			return items
		}
		items = append(items, p.repeated(p.atom()))
	}
}

func (p *parser) skipComments() {
	for {
		switch {
		case p.accept("(?#"):
			p.until(")")
		case p.flags&verbose != 0 && p.accept("#"):
			_, p.rest, _ = strings.Cut(p.rest, "\n")
		case p.flags&verbose == 0 || p.take(" \t\n\r\v\f", 1) == "":
			return
		}
	}
}

func (p *parser) repeated(item node) node {
	p.skipComments()
	least, most, found := p.counts()
	if !found {
		return item
	}
	if _, isAnchor := item.(anchor); isAnchor || least > most {
		p.fail("a repeat is not valid")
	}
	if p.accept("+") {
		return atomic{repeat{item, least, most, false}}
	}
	return repeat{item, least, most, p.accept("?")}
}

// counts reads *, +, ? or {m,n}. Any other { is a plain character.
func (p *parser) counts() (least, most int, found bool) {
	start := p.rest
	switch {
	case p.accept("*"):
		return 0, unbounded, true
	case p.accept("+"):
		return 1, unbounded, true
	case p.accept("?"):
		return 0, 1, true
	case !strings.HasPrefix(p.rest, "{}") && p.accept("{"):
		low := p.take(digits, len(p.rest))
		high := low
		if p.accept(",") {
			high = p.take(digits, len(p.rest))
		}
		if p.accept("}") {
			return p.count(low, 0), p.count(high, unbounded), true
		}
	}
	p.rest = start
	return 0, 0, false
}

func (p *parser) count(text string, fallback int) int {
	count, err := strconv.ParseInt(text, 10, 32)
	if errors.Is(err, strconv.ErrRange) {
		p.fail("a count is too large")
	} else if err != nil {
		return fallback
	}
	return int(count)
}

func (p *parser) atom() node {
	if _, _, found := p.counts(); found {
		p.fail("there is nothing to repeat")
	}
	multiline, all := p.flags&Multiline != 0, p.flags&dotAll != 0
	switch r := p.next(); r {
	case '(':
		return p.group()
	case '[':
		return p.class()
	case '\\':
		return p.escape()
	case '.':
		return character(func(r rune) bool { return all || r != '\n' })
	case '^':
		return anchor(func(text string, at int) bool { return at == 0 || multiline && text[at-1] == '\n' })
	case '$':
		return anchor(func(text string, at int) bool {
			return at == len(text) || text[at] == '\n' && (multiline || at == len(text)-1)
		})
	default:
		return p.folded(between(r, r))
	}
}

func (p *parser) group() node {
	switch {
	case !p.accept("?"):
		return p.capture()
	case p.accept("P<"):
		name := p.until(">")
		if name == "" || p.pattern.names[name] != 0 || strings.TrimFunc(name, isWord) != "" || strings.ContainsAny(name[:1], digits) {
			p.fail("%q cannot name a group", name)
		}
		p.pattern.names[name] = p.pattern.groups + 1
		return p.capture()
	case p.accept("P="):
		return p.reference(p.pattern.names[p.until(")")])
	case p.accept("="):
		return look{inner: p.inner()}
	case p.accept("!"):
		return look{inner: p.inner(), negated: true}
	case p.accept("<="):
		return p.lookBehind(false)
	case p.accept("<!"):
		return p.lookBehind(true)
	case p.accept(">"):
		return atomic{p.inner()}
	}
	outer := p.flags
	p.flags |= p.flagSet()
	if p.accept("-") {
		p.flags &^= p.flagSet()
	}
	if !p.accept(":") {
		p.fail("a group that starts with (? is not supported, or has flags that must come first")
	}
	inner := p.inner()
	p.flags = outer
	return inner
}

// inner parses the rest of a group.
func (p *parser) inner() node {
	p.depth++
	if p.depth > maxNesting {
		p.fail("groups are nested more than %d deep", maxNesting)
	}
	inner := p.alternatives()
	if !p.accept(")") {
		p.fail("a ( has no )")
	}
	p.depth--
	return inner
}

func (p *parser) capture() node {
	p.pattern.groups++
	number := p.pattern.groups
	p.open[number] = true
	defer delete(p.open, number)
	return capture{p.inner(), number}
}

func (p *parser) reference(number int) node {
	if number == 0 || number > p.pattern.groups || p.open[number] {
		p.fail("it refers to a group that is not there")
	}
	return reference{number, p.flags&IgnoreCase != 0}
}

func (p *parser) lookBehind(negated bool) node {
	inner := p.inner()
	width := widthOf(inner)
	if width < 0 {
		p.fail("a look-behind must have a fixed width")
	}
	return look{inner, width, negated}
}

// widthOf returns the number of characters that n matches, or -1 if that varies.
func widthOf(n node) int {
	switch n := n.(type) {
	case character:
		return 1
	case anchor, look:
		return 0
	case capture:
		return widthOf(n.inner)
	case repeat:
		if width := widthOf(n.inner); n.least == n.most && width >= 0 {
			return int(min(int64(width)*int64(n.least), unbounded))
		}
	case sequence:
		total := 0
		for _, item := range n {
			width := widthOf(item)
			if width < 0 {
				return -1
			}
			total += width
		}
		return min(total, unbounded)
	case alternatives:
		width := widthOf(n[0])
		for _, item := range n[1:] {
			if widthOf(item) != width {
				return -1
			}
		}
		return width
	}
	return -1
}
