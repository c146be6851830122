package render

import (
	"cmp"
	"crypto/sha256"
	"fmt"
	"slices"
	"strings"

	"github.com/starprov/starprov/runtime"
)

const (
	// fewestAlike is the number of like changes from which they are shown as one.
	fewestAlike = 8
	// usualBlanks is how many blanks any form may have. A long one may have one for every few lines.
	usualBlanks   = 12
	linesPerBlank = 4
	// blankStart and blankEnd stand around a blank's number.
	blankStart, blankEnd = "‹", "›"
	// listWidth is where a list of names or values is broken.
	listWidth = 110
)

// entry is what a plan shows under one heading: a change, or many that are alike.
type entry struct {
	changes []*runtime.Change
	// form is nil for one change.
	form *form
	// isDropped is set if a comment has no room for the entry's details, so that nothing refers to them.
	isDropped bool
}

// form is the lines of like changes, with a blank wherever they differ.
type form struct {
	address string
	// lines starts with the heading.
	lines []line
	// names is the blank in the address, and blanks holds the others.
	names  *blank
	blanks []*blank
}

// blank is a place in a form, and what stands there for each of its changes.
type blank struct {
	label  string
	values []string
}

type blankKey struct {
	names  *blank
	values [sha256.Size]byte
}

// kin is what like changes have in common before their lines are looked at.
type kin struct {
	action     runtime.Action
	kind, task string
	pos        runtime.Pos
}

// entries returns the changes as the plan shows them. Those that are alike stand where the first of them does.
func (l *layout) entries(changes []*runtime.Change) []*entry {
	kins := map[kin][]*runtime.Change{}
	kinOf := func(change *runtime.Change) kin {
		_, task, _ := strings.Cut(change.Address, ":")
		return kin{shownAction(change), change.Type, task, change.Pos}
	}
	for _, change := range changes {
		kins[kinOf(change)] = append(kins[kinOf(change)], change)
	}
	shared, isListed := map[*runtime.Change]*entry{}, map[*entry]bool{}
	finder := formFinder{newLayout(false), map[blankKey]*blank{}}
	finder.sampler.folds, finder.sampler.blocks = false, l.blocks
	var entries []*entry
	for _, change := range changes {
		if related := kins[kinOf(change)]; l.folds && len(related) >= fewestAlike && related[0] == change {
			for _, e := range finder.find(related) {
				for _, member := range e.changes {
					shared[member] = e
				}
			}
		}
		if e := shared[change]; e == nil {
			entries = append(entries, &entry{changes: []*runtime.Change{change}})
		} else if !isListed[e] {
			entries, isListed[e] = append(entries, e), true
		}
	}
	return entries
}

// formFinder finds the forms of a plan. A blank that has the same values in several has the same label.
type formFinder struct {
	sampler *layout
	blanks  map[blankKey]*blank
}

// find returns an entry for each large set of the changes whose lines differ only in their words.
func (f formFinder) find(changes []*runtime.Change) []*entry {
	type set struct {
		changes []*runtime.Change
		bodies  [][]line
	}
	var sets []*set
	byShape := map[[sha256.Size]byte]*set{}
	// In one order, the tasks of a fleet have the same blanks whatever each waits for.
	byName := func(a, b *runtime.Change) int {
		return cmp.Or(cmp.Compare(len(a.Address), len(b.Address)), strings.Compare(a.Address, b.Address))
	}
	for _, change := range slices.SortedStableFunc(slices.Values(changes), byName) {
		body := slices.Clone(f.sampler.body(change))
		shape := shapeOf(body)
		if byShape[shape] == nil {
			byShape[shape] = &set{}
			sets = append(sets, byShape[shape])
		}
		s := byShape[shape]
		s.changes, s.bodies = append(s.changes, change), append(s.bodies, body)
	}
	var entries []*entry
	for _, s := range sets {
		if len(s.changes) < fewestAlike {
			continue
		}
		if form := f.formOf(s.changes, s.bodies); form != nil {
			entries = append(entries, &entry{changes: s.changes, form: form})
		}
	}
	return entries
}

// formOf returns nil if the changes are easier to read one by one.
func (f formFinder) formOf(changes []*runtime.Change, bodies [][]line) *form {
	filler := &formFiller{known: f.blanks, added: map[blankKey]*blank{}, form: &form{}}
	for _, line := range bodies[0] {
		filler.lineCount += len(flatten(line))
	}
	addresses := convert(changes, func(change *runtime.Change) string { return f.sampler.line(0, ' ', change.Address).text })
	filler.form.address = filler.address(addresses)
	if filler.form.names == nil {
		return nil
	}
	headings := convert(changes, func(change *runtime.Change) line {
		unnamed := *change
		unnamed.Address = "\x00"
		return f.sampler.heading(&unnamed)
	})
	heading := filler.line(headings)
	heading.text = strings.Replace(heading.text, `\x00`, filler.form.address, 1) + fmt.Sprintf("  # %d times", len(changes))
	filler.form.lines = append([]line{heading}, filler.lines(bodies)...)
	if filler.hasFailed {
		return nil
	}
	for key, b := range filler.added {
		f.blanks[key] = b
	}
	return filler.form
}

// formFiller makes one form.
type formFiller struct {
	// known holds the blanks of earlier forms, and added the new ones of this.
	known, added map[blankKey]*blank
	form         *form
	lineCount    int
	hasFailed    bool
}

func (f *formFiller) lines(bodies [][]line) []line {
	var lines []line
	for i := 0; i < len(bodies[0]) && !f.hasFailed; i++ {
		lines = append(lines, f.line(convert(bodies, func(body []line) line { return body[i] })))
	}
	return lines
}

// line returns the line that stands for one of each change.
func (f *formFiller) line(each []line) line {
	merged := each[0]
	switch {
	case isUniform(each):
		f.hasFailed = f.hasFailed || slices.ContainsFunc(flatten(merged), func(l line) bool { return strings.Contains(l.text, blankStart) })
	case merged.block != nil:
		merged.block = newBlock(f.lines(convert(each, func(l line) []line { return l.block.lines })))
	default:
		merged.text = f.text(convert(each, func(l line) string { return l.text }))
	}
	return merged
}

func flatten(l line) []line {
	if l.block != nil {
		return l.block.lines
	}
	return []line{l}
}

func isUniform[T comparable](list []T) bool {
	return !slices.ContainsFunc(list, func(item T) bool { return item != list[0] })
}

// address has one blank, which names the changes.
func (f *formFiller) address(addresses []string) string {
	words := convert(addresses, splitWords)
	differing, isAligned := differingWords(words)
	column := func(i int) []string { return convert(words, func(of []string) string { return of[i] }) }
	if isAligned && !slices.ContainsFunc(differing, func(i int) bool { return !slices.Equal(column(i), column(differing[0])) }) {
		return f.text(addresses)
	}
	return f.withOneBlank(words)
}

// text returns what texts have in common, with a blank for each word that differs.
func (f *formFiller) text(texts []string) string {
	f.hasFailed = f.hasFailed || strings.Contains(texts[0], blankStart)
	words := convert(texts, splitWords)
	differing, isAligned := differingWords(words)
	if !isAligned || len(differing) > usualBlanks {
		return f.withOneBlank(words)
	}
	merged := slices.Clone(words[0])
	for _, i := range differing {
		merged[i] = f.blank(convert(words, func(of []string) string { return of[i] }))
	}
	return strings.Join(merged, "")
}

// differingWords returns the places at which texts differ, unless they differ in more than their words.
func differingWords(words [][]string) (differing []int, isAligned bool) {
	if slices.ContainsFunc(words, func(of []string) bool { return len(of) != len(words[0]) }) {
		return nil, false
	}
	for i, word := range words[0] {
		if !slices.ContainsFunc(words, func(of []string) bool { return of[i] != word }) {
			continue
		}
		if !isWordByte(word[0]) {
			return nil, false
		}
		differing = append(differing, i)
	}
	return differing, true
}

// withOneBlank keeps the words that all start and end with.
func (f *formFiller) withOneBlank(words [][]string) string {
	first := words[0]
	start, end := len(first), len(first)
	for _, of := range words {
		same := 0
		for same < min(start, len(of)) && of[same] == first[same] {
			same++
		}
		start = same
	}
	for _, of := range words {
		same := 0
		for same < min(end, len(of)-start) && of[len(of)-1-same] == first[len(first)-1-same] {
			same++
		}
		end = same
	}
	middles := convert(words, func(of []string) string { return strings.Join(of[start:len(of)-end], "") })
	return strings.Join(first[:start], "") + f.blank(middles) + strings.Join(first[len(first)-end:], "")
}

// blank returns the label of the blank with those values. A form's first is that of its names.
func (f *formFiller) blank(values []string) string {
	form := f.form
	if form.names != nil && slices.Equal(values, form.names.values) {
		return form.names.label
	}
	key := blankKey{form.names, sha256.Sum256([]byte(strings.Join(values, "\n")))}
	b := cmp.Or(f.known[key], f.added[key])
	if b == nil {
		b = &blank{fmt.Sprint(blankStart, len(f.known)+len(f.added)+1, blankEnd), values}
		f.added[key] = b
	}
	if form.names == nil {
		form.names = b
	} else if !slices.Contains(form.blanks, b) {
		form.blanks = append(form.blanks, b)
	}
	f.hasFailed = f.hasFailed || len(form.blanks) > max(usualBlanks, f.lineCount/linesPerBlank)
	return b.label
}

func isDigit(c byte) bool { return '0' <= c && c <= '9' }

func isWordByte(c byte) bool {
	return isDigit(c) || 'a' <= c && c <= 'z' || 'A' <= c && c <= 'Z' || c >= 0x80
}

// splitWords cuts a text into its words and what is between them. An IP address or a version is one word.
func splitWords(text string) []string {
	inWord := func(i int) bool {
		return isWordByte(text[i]) || text[i] == '.' && i > 0 && i+1 < len(text) && isDigit(text[i-1]) && isDigit(text[i+1])
	}
	const usualWords = 48
	words := make([]string, 0, usualWords) // on the stack: a fleet's words are kept at their exact size
	start := 0
	for i := 1; i <= len(text); i++ {
		if i == len(text) || inWord(i) != inWord(start) {
			words, start = append(words, text[start:i]), i
		}
	}
	return append(make([]string, 0, len(words)), words...)
}
