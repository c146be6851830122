package pyre

import "strings"

// Part is a piece of a replacement: Text, and then what Group matched unless that is negative.
type Part struct {
	Text  string
	Group int
}

// Replacement parses the second argument of re.sub.
func (pattern *Pattern) Replacement(text string) ([]Part, error) {
	p := &parser{pattern: pattern, rest: text}
	var parts []Part
	for p.rest != "" {
		before, after, found := strings.Cut(p.rest, `\`)
		p.rest = after
		part := Part{Group: -1}
		if found {
			part = p.replacementEscape()
		}
		if part.Group > pattern.groups {
			p.fail("there is no group %d", part.Group)
		}
		parts = append(parts, Part{before + part.Text, part.Group})
	}
	return parts, p.err
}

func (p *parser) replacementEscape() Part {
	if p.accept("g<") {
		name := p.until(">")
		number := p.pattern.Group(name)
		if number < 0 && strings.Trim(name, digits) == "" {
			number = p.count(name, -1)
		}
		if number < 0 {
			p.fail("there is no group %q", name)
		}
		return Part{Group: number}
	}
	if number := p.groupNumber(); number > 0 {
		return Part{Group: number}
	}
	if p.rest != "" && strings.ContainsAny(p.rest[:1], `\0123abfnrtv`) {
		return Part{string(p.escapedCharacter()), -1}
	}
	r := p.next()
	if isASCIILetter(r) || strings.ContainsRune(digits, r) {
		p.fail(`\%c is not an escape`, r)
	}
	return Part{`\` + string(r), -1}
}
