package render

import (
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/starprov/starprov/runtime"
	"github.com/starprov/starprov/runtime/value"
)

// shortValue is about the length up to which a value is shown on its attribute's line.
const shortValue = 160

// onlySecretsDiffer stands for a difference that masking has hidden.
const onlySecretsDiffer = "(only a secret in it changes)"

// attributes adds the changes of a resource's attributes, those in one member of a set together.
func (l *layout) attributes(attributes []runtime.AttributeChange) {
	for len(attributes) > 0 {
		first, count := attributes[0], 1
		for first.Member != nil && count < len(attributes) && isSameMember(first.Member, attributes[count].Member) {
			count++
		}
		if first.Member == nil {
			l.attribute(first)
		} else {
			l.member(attributes[:count])
		}
		attributes = attributes[count:]
	}
}

func isSameMember(a, b *runtime.Member) bool {
	return b != nil && a.Set == b.Set && a.Index == b.Index && a.Added == b.Added
}

// member adds the member of a set whose parts are given.
func (l *layout) member(parts []runtime.AttributeChange) {
	member := parts[0].Member
	whole := runtime.AttributeChange{Path: member.Set + "[]", Before: withoutNulls(member.Value), ForcesReplace: parts[0].ForcesReplace}
	mark, outside := byte('-'), "added outside"
	if member.Added {
		whole.Before, whole.After = whole.After, whole.Before
		mark, outside = '+', "removed outside"
	}
	notes := forcesNote(whole)
	if parts[0].Outside {
		notes = append(notes, outside)
	}
	l.valueChange(whole, mark, notes)
	for _, part := range parts {
		if part.Masked != nil {
			l.attribute(part)
		}
	}
}

// withoutNulls leaves out the fields that a block does not set.
func withoutNulls(v runtime.Value) runtime.Value {
	if v.IsSecret() {
		return v
	}
	if v.Kind() != runtime.KindMap {
		items, _ := value.MapItems(v, func(item runtime.Value) (runtime.Value, error) { return withoutNulls(item), nil })
		return items
	}
	var fields []runtime.Field
	for key, item := range v.Fields() {
		if !item.IsNull() && (item.Kind() != runtime.KindList || item.Len() > 0 || item.IsSecret()) {
			fields = append(fields, runtime.Field{Key: key, Value: withoutNulls(item)})
		}
	}
	return runtime.Map(fields...)
}

func forcesNote(a runtime.AttributeChange) []string {
	if a.ForcesReplace {
		return []string{"forces replacement"}
	}
	return nil
}

func (l *layout) attribute(a runtime.AttributeChange) {
	mark, notes := byte('~'), forcesNote(a)
	if a.Before.IsNull() {
		mark = '+'
	} else if a.After.IsNull() {
		mark = '-'
	}
	switch {
	case !a.Outside:
	case value.ShownDigest(a.Recorded) == value.ShownDigest(a.After):
		notes = append(notes, "changed outside")
	case isShort(a.Recorded):
		notes = append(notes, "changed outside, from "+a.Recorded.String())
	default:
		notes = append(notes, "changed outside, and in the script too")
	}
	l.valueChange(a, mark, notes)
}

func (l *layout) valueChange(a runtime.AttributeChange, mark byte, notes []string) {
	b := l.valueBlock(a)
	if b == nil {
		l.add(1, mark, a.Path+" = "+oneLine(a)+comment(notes))
		return
	}
	if b.note != "" {
		notes = slices.Insert(notes, 0, b.note)
	}
	l.add(1, mark, a.Path+":"+comment(notes))
	change := l.at
	l.at.name = strings.TrimSpace(change.name + " " + a.Path)
	l.addBlock(b)
	l.at = change
}

func comment(notes []string) string {
	if len(notes) == 0 {
		return ""
	}
	return "  # " + strings.Join(notes, "; ")
}

func oneLine(a runtime.AttributeChange) string {
	switch {
	case a.Before.IsNull():
		return a.After.String()
	case a.After.IsNull():
		return a.Before.String()
	}
	return a.Before.String() + " -> " + a.After.String()
}

// valueBlock returns the lines that show a change, or nil if one line does.
func (l *layout) valueBlock(a runtime.AttributeChange) *block {
	if a.Masked != nil {
		return l.blockOf(blockKey{diffedMasked, a.Masked.Before, a.Masked.After}, func() *block { return maskedBlock(*a.Masked) })
	}
	isText := func(v runtime.Value) bool { return v.IsNull() || isPlainString(v) }
	areTexts := isText(a.Before) && isText(a.After)
	if isShort(a.Before) && isShort(a.After) && (!areTexts || !hasLines(a.Before.AsString()) && !hasLines(a.After.AsString())) {
		return nil
	}
	before, after := value.ShownDigest(a.Before), value.ShownDigest(a.After)
	return l.blockOf(blockKey{diffedValue, string(before[:]), string(after[:])}, func() *block {
		switch {
		case areTexts && (a.Before.IsNull() || a.After.IsNull()):
			return documentBlock(a.Before.AsString() + a.After.AsString())
		case areTexts:
			return changedDocumentBlock(a.Before.AsString(), a.After.AsString())
		case a.Before.IsNull():
			return newBlock(quote(' ', spread(a.After)))
		case a.After.IsNull():
			return newBlock(quote(' ', spread(a.Before)))
		}
		return maskedBlock(runtime.MaskedText{Before: spread(a.Before), After: spread(a.After)})
	})
}

func maskedBlock(text runtime.MaskedText) *block {
	switch text.Before {
	case "":
		return newBlock(quote(' ', text.After))
	case text.After:
		return newBlock([]line{{depth: 2, mark: ' ', text: onlySecretsDiffer}})
	}
	return newBlock(diffLines(text.Before, text.After, usualContext))
}

// isShort looks at no more of v than a line holds, so that a huge value read by thousands of resources costs little.
func isShort(v runtime.Value) bool { return roomAfter(v, shortValue) >= 0 }

func roomAfter(v runtime.Value, room int) int {
	const punctuation = 4
	if v.IsSecret() {
		return room - len(v.String())
	}
	room -= len(v.AsString()) + punctuation
	for i := 0; i < v.Len() && room >= 0; i++ {
		if v.Kind() == runtime.KindMap {
			room -= len(value.Keys(v)[i])
		}
		room = roomAfter(v.Index(i), room)
	}
	return room
}

// spread returns v as a script would write it, with an element on each line.
func spread(v runtime.Value) string {
	var text strings.Builder
	writeSpread(&text, v, 0)
	return text.String()
}

func writeSpread(text *strings.Builder, v runtime.Value, depth int) {
	if v.IsSecret() || v.Len() == 0 || depth > 0 && roomAfter(v, shortValue/2) >= 0 {
		text.WriteString(v.String())
		return
	}
	brackets := "[]"
	if v.Kind() == runtime.KindMap {
		brackets = "{}"
	}
	text.WriteByte(brackets[0])
	for i := range v.Len() {
		text.WriteString("\n" + indent(depth+1))
		if v.Kind() == runtime.KindMap {
			text.WriteString(strconv.Quote(value.Keys(v)[i]) + ": ")
		}
		writeSpread(text, v.Index(i), depth+1)
		text.WriteByte(',')
	}
	fmt.Fprintf(text, "\n%s%c", indent(depth), brackets[1])
}
