package jinja

import (
	"strings"

	"go.starlark.net/starlark"
)

// percent is Python's format % operand.
func (r *run) percent(format string, operand value) value {
	waiting := []value{defined(operand)}
	sequence, isList := operand.(*list)
	if isList && sequence.isTuple() {
		waiting = sequence.all()
	}
	// Python lets anything with [] stay unused, as it may be a mapping.
	mayStay := is[*dict](operand) || is[blank](operand) || isList && !sequence.isTuple()
	out, in := r.newBuffer(), &scanner{format}
	for {
		before, after, found := strings.Cut(in.rest, "%")
		out.write(before)
		in.rest = after
		if !found {
			break
		}
		if in.one("%") != "" {
			out.write("%")
			continue
		}
		if in.one("(") != "" {
			waiting = []value{namedOperand(in, operand)}
		}
		if len(waiting) == 0 {
			fail("the format has more %% than there are values")
		}
		out.write(r.percentValue(waiting[0], percentSpec(in)))
		waiting = waiting[1:]
	}
	if len(waiting) > 0 && !mayStay {
		fail("there are more values than the format has %%")
	}
	return out.value()
}

func namedOperand(in *scanner, operand value) value {
	name, after, found := strings.Cut(in.rest, ")")
	in.rest = after
	fields, isDict := operand.(*dict)
	if !found || !isDict || strings.Contains(name, "(") || fields.field(name) == nil {
		fail("the format needs a dict with the key %q", name)
	}
	return fields.field(name)
}

func percentSpec(in *scanner) spec {
	flags := in.many("-+ #0")
	s := spec{fill: " ", align: '>', alternate: strings.Contains(flags, "#"), width: in.number(), precision: -1}
	if in.one(".") != "" {
		s.precision = max(0, in.number())
	}
	in.one("hlL")
	verb := in.one("srdiuoxXeEfFgG")
	if verb == "" {
		fail("the format has a %% with a letter that is not supported; write %%%% for the sign itself")
	}
	s.verb = verb[0]
	if strings.Contains(flags, "-") {
		s.align = '<'
	} else if strings.Contains(flags, "0") && verb != "s" && verb != "r" {
		s.fill, s.align = "0", '='
	}
	if strings.Contains(flags, "+") {
		s.sign = "+"
	} else if strings.Contains(flags, " ") {
		s.sign = " "
	}
	return s
}

func (r *run) percentValue(v value, s spec) string {
	whole, isInt := asInt(v)
	switch verb := rune(s.verb); {
	case verb == 's':
		return r.formatText(r.str(v), s)
	case verb == 'r':
		return r.formatText(r.repr(v), s)
	case isNumber(v) && strings.ContainsRune("eEfFgG", verb):
		float, _ := asFloat(v)
		return r.formatFloat(float, s)
	case isInt:
		return r.formatInt(whole, s)
	case isNumber(v) && strings.ContainsRune("diu", verb):
		return r.formatInt(truncated(float64(v.(starlark.Float))), s)
	}
	fail("%%%s cannot format %s", string(s.verb), aType(v))
	return ""
}
