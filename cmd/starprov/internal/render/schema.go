package render

import (
	"io"
	"strings"

	"github.com/starprov/starprov/runtime/tfplugin"
)

// Type writes the arguments and attributes of a provider's type.
func Type(w io.Writer, title string, description *tfplugin.Description) error {
	out := newLineWriter(w)
	l := newLayout(true)
	if description.Deprecated {
		title += " (deprecated)"
	}
	l.add(0, ' ', title)
	l.paragraph("  ", description.Doc)
	l.add(0, ' ', "")
	l.schemaFields("  ", description.Fields)
	out.write(l.take()...)
	return out.Flush()
}

func (l *layout) schemaFields(indent string, fields []tfplugin.Field) {
	for _, field := range fields {
		traits := []string{field.Type}
		for _, trait := range []struct {
			holds bool
			word  string
		}{
			{field.Required, "required"}, {!field.Required && !field.Optional, "read only"}, {field.Sensitive, "secret"},
			{field.WriteOnly, "write only"}, {field.Deprecated, "deprecated"},
		} {
			if trait.holds {
				traits = append(traits, trait.word)
			}
		}
		l.add(0, ' ', indent+field.Name+" ("+strings.Join(traits, ", ")+")")
		l.paragraph(indent+"    ", field.Doc)
		l.schemaFields(indent+"  ", field.Fields)
	}
}

// paragraph adds text, wrapped at 80 columns.
func (l *layout) paragraph(indent, text string) {
	current := ""
	for word := range strings.FieldsSeq(text) {
		if current != "" && len(indent)+len(current)+len(word) > 80 {
			l.add(0, ' ', indent+current[1:])
			current = ""
		}
		current += " " + word
	}
	if current != "" {
		l.add(0, ' ', indent+current[1:])
	}
}
