package render

import (
	"slices"
	"strings"
)

// entryHead gives the lines that say what happens to which addresses.
func (l *layout) entryHead(e *entry) []line {
	if e.form == nil {
		return []line{l.heading(e.changes[0])}
	}
	l.lines = append(l.lines, e.form.lines[0])
	if names := e.form.names; l.shownBlanks[names].entry == nil {
		l.shownBlanks[names] = place{entry: e}
		l.list(names.label+" is each of ", names.values)
	}
	return slices.Clone(l.take())
}

// entryBody gives the lines under those of entryHead.
func (l *layout) entryBody(e *entry) []line {
	if e.form == nil {
		l.at.entry = e
		return l.body(e.changes[0])
	}
	l.at = place{e, e.form.address}
	for _, line := range e.form.lines[1:] {
		if line.block != nil {
			l.addBlock(line.block)
		} else {
			l.lines = append(l.lines, line)
		}
	}
	for _, b := range e.form.blanks {
		if !l.shownBlanks[b].isShown() {
			l.shownBlanks[b] = l.at
			l.fillIn(b, e.form.names)
		}
	}
	return l.take()
}

// fewValues is the number of different values up to which a blank is listed by value.
const fewValues = 4

// fillIn says what stands in a blank for each name. The odd ones out come first.
func (l *layout) fillIn(b, names *blank) {
	var values []string
	namesOf := map[string][]string{}
	for i, v := range b.values {
		if namesOf[v] == nil {
			values = append(values, v)
		}
		namesOf[v] = append(namesOf[v], names.values[i])
	}
	slices.SortStableFunc(values, func(a, b string) int { return len(namesOf[a]) - len(namesOf[b]) })
	usual := values[len(values)-1]
	if len(values) > fewValues && 2*len(namesOf[usual]) < len(b.values) {
		pairs := make([]string, len(b.values))
		for i, v := range b.values {
			pairs[i] = names.values[i] + ": " + asWord(v)
		}
		l.list(b.label+" is, for each "+names.label+": ", pairs)
		return
	}
	for _, v := range values[:len(values)-1] {
		l.list(b.label+" is "+asWord(v)+" for ", namesOf[v])
	}
	l.add(1, ' ', b.label+" is "+asWord(usual)+" for the other "+Count(len(namesOf[usual]), "change"))
}

// asWord marks the ends of a value where a list would not show them.
func asWord(text string) string {
	if text == "" || strings.ContainsAny(text, " \t,") {
		return blankStart + text + blankEnd
	}
	return text
}

// list adds all the items after a label, on as few lines as are easy to read.
func (l *layout) list(label string, items []string) {
	text, depth := label, 1
	for i, item := range items {
		if i > 0 && len(text)+len(item) > listWidth {
			l.add(depth, ' ', strings.TrimSuffix(text, " "))
			text, depth = "", 2
		}
		text += item
		if i < len(items)-1 {
			text += ", "
		}
	}
	l.add(depth, ' ', text)
}
