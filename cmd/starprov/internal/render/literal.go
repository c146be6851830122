package render

import (
	"strings"

	"github.com/starprov/starprov/runtime"
)

// Literal returns a whole value as a script would write it, with a line for each item of what is wider than columns.
func Literal(v runtime.Value, columns int) string {
	var text strings.Builder
	writeLiteral(&text, v, "", columns)
	return text.String()
}

func writeLiteral(text *strings.Builder, v runtime.Value, indent string, columns int) {
	line := v.String()
	isContainer := v.Kind() == runtime.KindList || v.Kind() == runtime.KindMap
	if !isContainer || v.IsSecret() || v.Len() == 0 || len(indent)+len(line) <= columns {
		text.WriteString(line)
		return
	}
	inner := indent + "    "
	writeItem := func(label string, item runtime.Value) {
		text.WriteString(inner + label)
		writeLiteral(text, item, inner, columns)
		text.WriteString(",\n")
	}
	text.WriteString(line[:1] + "\n")
	if v.Kind() == runtime.KindMap {
		for key, item := range v.Fields() {
			writeItem(runtime.String(key).String()+": ", item)
		}
	} else {
		for item := range v.Items() {
			writeItem("", item)
		}
	}
	text.WriteString(indent + line[len(line)-1:])
}
