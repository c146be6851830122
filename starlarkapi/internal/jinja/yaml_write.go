package jinja

import (
	"fmt"
	"slices"
	"strings"
	"unicode/utf8"

	"go.starlark.net/starlark"
)

func yamlFilters() functions {
	const options = "width? default_flow_style? default_style? sort_keys? explicit_start? explicit_end?"
	return functions{
		"to_yaml":       {"| indent? " + options, func(r *run, c *call) value { return r.toYAML(c, 2, starlark.None) }},
		"to_nice_yaml":  {"indent? | " + options, func(r *run, c *call) value { return r.toYAML(c, 4, starlark.False) }},
		"from_yaml":     {"", fromYAML},
		"from_yaml_all": {"", fromYAML},
	}
}

// yamlWriter lays YAML out as PyYAML does with libyaml. Go's library differs in indentation, quotes and folding.
type yamlWriter struct {
	run         *run
	out         *buffer
	step, width int
	// flowStyle is True, False, or None for flow in just the lists and dicts that hold no others.
	flowStyle value
	quotes    string // that every string gets, if any
	sortKeys  bool
	// anchors numbers the lists and dicts that occur twice, and written has those that are out.
	anchors map[value]int
	written map[value]bool

	column int
	// afterSpace says that no space is needed before a word, and inMargin that the line has only indentation and dashes.
	afterSpace, inMargin bool
}

// yamlPlace is where a value stands.
type yamlPlace struct {
	indent             int // of what holds it; -1 at the top
	inFlow, inMapping  bool
	isSimpleKey, isTop bool
}

func (r *run) toYAML(c *call, step int, flowStyle value) value {
	w := &yamlWriter{
		run: r, out: r.newBuffer(), step: c.optionalInt("indent", step), width: c.optionalInt("width", 80),
		flowStyle: c.or("default_flow_style", flowStyle), sortKeys: c.flag("sort_keys", true),
		anchors: map[value]int{}, written: map[value]bool{}, afterSpace: true, inMargin: true,
	}
	if c.optional("default_style") != nil {
		w.quotes = c.choice("default_style", "", `"`, "'")
	}
	if w.step < 2 || w.step > 9 || c.get("indent") == starlark.None {
		w.step = 2
	}
	if w.width < 0 {
		w.width = 1 << 30
	} else if w.width <= 2*w.step {
		w.width = 80
	}
	w.findRepeats(c.subject, map[value]bool{})
	if c.flag("explicit_start", false) {
		w.word("---")
	}
	w.node(c.subject, yamlPlace{indent: -1, isTop: true})
	w.newLine(0)
	if c.flag("explicit_end", false) {
		w.put("...\n")
	}
	return w.out.value()
}

// children returns a list's items, or a dict's keys and values in turn.
func (w *yamlWriter) children(v value) []value {
	r := w.run
	d, isDict := v.(*dict)
	if !isDict {
		return r.items(v)
	}
	keys := r.items(d)
	allAre := func(kind func(value) bool) bool {
		return !slices.ContainsFunc(keys, func(key value) bool { return !kind(key) })
	}
	if slices.ContainsFunc(keys, isContainer) {
		fail("to_yaml: a tuple as a key is not supported")
	}
	if w.sortKeys && (allAre(isNumber) || allAre(func(key value) bool { return is[starlark.String](key) })) {
		r.sortBy(keys, itself, false)
	}
	var all []value
	for _, key := range keys {
		all = append(all, key, defined(d.get(key)))
	}
	return all
}

func isContainer(v value) bool { return is[*list](v) || is[*dict](v) }

func (w *yamlWriter) findRepeats(v value, seen map[value]bool) {
	if l, ok := v.(*list); ok && l.kind == numberRange {
		panic(errorf("to_yaml cannot write a range").withHint("put | list after it"))
	}
	if l, ok := v.(*list); !isContainer(v) || ok && l.isTuple() && len(l.items) == 0 {
		return
	}
	if seen[v] {
		if w.anchors[v] == 0 {
			w.anchors[v] = len(w.anchors) + 1
		}
		return
	}
	seen[v] = true
	w.run.descend()
	defer w.run.ascend()
	for _, child := range w.children(v) {
		w.findRepeats(child, seen)
	}
}

func (w *yamlWriter) put(text string) {
	w.out.write(text)
	w.column += utf8.RuneCountInString(text)
}

// word writes text with a space before it, if one is needed.
func (w *yamlWriter) word(text string) {
	if !w.afterSpace {
		w.put(" ")
	}
	w.attached(text)
}

func (w *yamlWriter) attached(text string) {
	w.put(text)
	w.afterSpace, w.inMargin = false, false
}

// marker writes the dash of an item or the like, after which a list or dict may start on the same line.
func (w *yamlWriter) marker(text string) {
	inMargin := w.inMargin
	w.word(text)
	w.inMargin = inMargin
}

func (w *yamlWriter) lineBreak() {
	w.out.write("\n")
	w.column, w.inMargin = 0, true
}

// newLine goes to that column, on this line if it has only its margin so far.
func (w *yamlWriter) newLine(indent int) {
	if !w.inMargin || w.column > indent || w.column == indent && !w.afterSpace {
		w.lineBreak()
	}
	w.put(strings.Repeat(" ", indent-w.column))
	w.afterSpace, w.inMargin = true, true
}

func (w *yamlWriter) node(v value, at yamlPlace) {
	inner := max(at.indent, 0) + w.step
	if !isContainer(v) {
		w.scalar(v, at, inner)
		return
	}
	if number := w.anchors[v]; number > 0 {
		if w.written[v] {
			w.word(fmt.Sprintf("*id%03d", number))
			return
		}
		w.written[v] = true
		w.word(fmt.Sprintf("&id%03d", number))
	}
	children := w.children(v)
	flow := truth(w.flowStyle) || w.flowStyle == starlark.None && w.quotes == "" && !slices.ContainsFunc(children, isContainer)
	switch {
	case flow || at.inFlow || len(children) == 0:
		w.flow(children, is[*dict](v), inner)
	case at.isTop:
		w.block(children, is[*dict](v), 0)
	case is[*list](v) && at.inMapping && !w.inMargin:
		w.block(children, false, at.indent)
	default:
		w.block(children, is[*dict](v), inner)
	}
}

func (w *yamlWriter) block(children []value, isDict bool, indent int) {
	if !isDict {
		for _, item := range children {
			w.newLine(indent)
			w.marker("-")
			w.node(item, yamlPlace{indent: indent})
		}
		return
	}
	at := yamlPlace{indent: indent, inMapping: true}
	for pair := range slices.Chunk(children, 2) {
		w.newLine(indent)
		if !w.simpleKey(pair[0], at) {
			w.marker("?")
			w.node(pair[0], at)
			w.newLine(indent)
			w.marker(":")
		}
		w.node(pair[1], at)
	}
}

func (w *yamlWriter) flow(children []value, isDict bool, indent int) {
	brackets, size := "[]", 1
	if isDict {
		brackets, size = "{}", 2
	}
	at := yamlPlace{indent: indent, inFlow: true, inMapping: isDict}
	wrap := func() {
		if w.column > w.width {
			w.newLine(indent)
		}
	}
	w.word(brackets[:1])
	w.afterSpace = true
	for i := 0; i < len(children); i += size {
		if i > 0 {
			w.attached(",")
		}
		wrap()
		if isDict && !w.simpleKey(children[i], at) {
			w.word("?")
			w.node(children[i], at)
			wrap()
			w.word(":")
		}
		w.node(children[i+size-1], at)
	}
	w.attached(brackets[1:])
}

// simpleKey writes a key and its colon, unless it is too long for that or has several lines.
func (w *yamlWriter) simpleKey(key value, at yamlPlace) bool {
	const longest = 128
	text, _ := asText(key)
	if len(text) > longest || strings.ContainsFunc(text, isYAMLBreak) {
		return false
	}
	at.isSimpleKey = true
	w.node(key, at)
	w.attached(":")
	return true
}
