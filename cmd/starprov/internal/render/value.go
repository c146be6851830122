package render

import (
	"fmt"
	"strconv"
	"strings"
	"unicode/utf8"

	"github.com/starprov/starprov/runtime"
)

// reportedBytes is how much the end of a run repeats of an output, or of a line that a command wrote.
const reportedBytes = 1000

// brief returns v as a script would write it, cut after about limit bytes. It looks at no more of
// v than it shows, so that a huge value read by thousands of resources costs little.
func brief(v runtime.Value, limit int) string {
	var text strings.Builder
	writeBrief(&text, v, limit)
	return text.String()
}

func writeBrief(text *strings.Builder, v runtime.Value, limit int) {
	switch room := max(limit-text.Len(), 20); {
	case isPlainString(v) && len(v.AsString()) > room:
		fmt.Fprintf(text, "%q... (%d bytes)", head(v.AsString(), room), len(v.AsString()))
	case v.IsSecret() || v.Len() == 0:
		text.WriteString(v.String())
	case v.Kind() == runtime.KindList:
		text.WriteByte('[')
		for i := 0; i < v.Len() && startItem(text, i, v.Len(), limit); i++ {
			writeBrief(text, v.Index(i), limit)
		}
		text.WriteByte(']')
	default:
		text.WriteByte('{')
		i := 0
		for key, item := range v.Fields() {
			if !startItem(text, i, v.Len(), limit) {
				break
			}
			text.WriteString(strconv.Quote(key) + ": ")
			writeBrief(text, item, limit)
			i++
		}
		text.WriteByte('}')
	}
}

// startItem separates item i from the one before, and reports whether there is room for it.
func startItem(text *strings.Builder, i, items, limit int) bool {
	if i > 0 {
		text.WriteString(", ")
	}
	if text.Len() >= limit {
		fmt.Fprintf(text, "... %d more", items-i)
		return false
	}
	return true
}

func isPlainString(v runtime.Value) bool { return v.Kind() == runtime.KindString && !v.IsSecret() }

// head returns up to size bytes of text, ending at a whole character.
func head(text string, size int) string {
	if len(text) <= size {
		return text
	}
	for size > 0 && !utf8.RuneStart(text[size]) {
		size--
	}
	return text[:size]
}
