package syntax

import (
	"slices"
	"strconv"
)

// MaxNesting bounds how deep blocks and brackets nest.
const MaxNesting = 500

type parser struct {
	tokens   []token
	template *Template
	depth    int
	frame    *frame
	frames   []*frame
	// reads counts the reads of each name so far.
	reads map[string]int
}

// Parse parses text, which starts on that line of its file. Its error is an *Error.
func Parse(text string, options Options, firstLine int) (template *Template, err error) {
	defer catch(&err)
	p := &parser{tokens: tokenize(text, options, firstLine), reads: map[string]int{}}
	p.template = &Template{Blocks: map[string]*Block{}, Assigned: map[string]bool{}}
	p.enter(nil)
	p.template.Body = p.leave(p.statements(token{}))
	p.findHidden()
	return p.template, nil
}

func (p *parser) peek() token { return p.tokens[0] }

func (p *parser) line() Line { return Line(p.peek().line) }

func (p *parser) next() token {
	next := p.peek()
	if next.kind != endOfFile {
		p.tokens = p.tokens[1:]
	}
	return next
}

// is reports whether the token is one of these words or operators.
func (t token) is(texts ...string) bool {
	return (t.kind == word || t.kind == operator) && slices.Contains(texts, t.text)
}

// sees reports whether these words or operators come next, in this order.
func (p *parser) sees(texts ...string) bool {
	for i, text := range texts {
		if !p.tokens[i].is(text) {
			return false
		}
	}
	return true
}

// accept skips these words or operators if they come next.
func (p *parser) accept(texts ...string) bool {
	found := p.sees(texts...)
	if found {
		p.tokens = p.tokens[len(texts):]
	}
	return found
}

func (p *parser) expect(text string) {
	if !p.accept(text) {
		p.unexpected(strconv.Quote(text))
	}
}

func (p *parser) name() string {
	if p.peek().kind != word {
		p.unexpected("a name")
	}
	return p.next().text
}

func (p *parser) endTag() {
	if p.peek().kind != tagEnd {
		p.unexpected("the end of the tag")
	}
	p.next()
}

func (p *parser) unexpected(wanted string) {
	const longest = 40
	found := p.peek()
	fail(found.line, "expected %s, but found %.*q", wanted, longest, found.text)
}

// descend counts one level of nesting, until ascend.
func (p *parser) descend() {
	p.depth++
	if p.depth > MaxNesting {
		fail(p.peek().line, "blocks or brackets are nested more than %d deep, which is the limit", MaxNesting)
	}
}

func (p *parser) ascend() { p.depth-- }

// separated parses items with commas between them, and perhaps after them, and then closing.
func (p *parser) separated(closing string, item func()) {
	for !p.accept(closing) {
		item()
		if !p.accept(",") {
			p.expect(closing)
			return
		}
	}
}
