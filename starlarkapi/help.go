package starlarkapi

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/starprov/starprov/starlarkapi/internal/param"
)

// Signature returns how the builtin is called: "file(destination, *, source = None, ...)".
func (b Builtin) Signature() string {
	if b.value != nil {
		return b.Name
	}
	var parts []string
	starred := false
	for i, param := range b.Params {
		if param.Passing == Keyword && !starred {
			parts = append(parts, "*")
		}
		starred = starred || param.Passing == Keyword || param.Passing == Rest
		part := param.label()
		if !param.Required && param.Passing < Rest {
			part += " = " + cmp.Or(param.Default, "None")
		}
		parts = append(parts, part)
		if param.Passing == Positional && (i+1 == len(b.Params) || b.Params[i+1].Passing != Positional) {
			parts = append(parts, "/")
		}
	}
	return b.Name + "(" + strings.Join(parts, ", ") + ")"
}

func (p Param) label() string {
	switch p.Passing {
	case Rest:
		return "*" + p.Name
	case RestKeywords:
		return "**" + p.Name
	}
	return p.Name
}

// typeText names the values that the parameter takes.
func (p Param) typeText() string {
	if len(p.Choices) > 0 {
		return param.QuotedChoices(p.Choices)
	}
	return p.Type.String()
}

// Markdown returns the builtin's help, without a heading.
func (b Builtin) Markdown() string {
	var text strings.Builder
	fmt.Fprintf(&text, "```text\n%s\n```\n\n%s\n", wrap(b.Signature(), "", "    "), b.Doc)
	for _, table := range b.tables() {
		fmt.Fprintf(&text, "\n| %s | Type | Meaning |\n|---|---|---|\n", table.heading)
		for _, row := range table.rows {
			fmt.Fprintf(&text, "| `%s` | %s | %s |\n", row.label(), row.typeText(), strings.ReplaceAll(row.Doc, "|", `\|`))
		}
	}
	if b.Returns != "" {
		fmt.Fprintf(&text, "\nReturns %s.\n", b.Returns)
	}
	if b.Example != "" {
		fmt.Fprintf(&text, "\n```starlark\n%s\n```\n", b.Example)
	}
	return text.String()
}

// Help returns the builtin's help as plain text, for a terminal.
func (b Builtin) Help() string {
	var text strings.Builder
	fmt.Fprintf(&text, "%s\n\n%s\n", wrap(b.Signature(), "", "    "), wrap(b.Doc, "", ""))
	for _, table := range b.tables() {
		fmt.Fprintf(&text, "\n%ss:\n", table.heading)
		for _, row := range table.rows {
			fmt.Fprintf(&text, "  %s (%s)\n%s\n", row.label(), row.typeText(), wrap(row.Doc, "      ", "      "))
		}
	}
	if b.Returns != "" {
		fmt.Fprintf(&text, "\n%s\n", wrap("Returns "+b.Returns+".", "", ""))
	}
	if b.Example != "" {
		fmt.Fprintf(&text, "\nExample:\n  %s\n", strings.ReplaceAll(b.Example, "\n", "\n  "))
	}
	return text.String()
}

type table struct {
	heading string
	rows    []Param
}

func (b Builtin) tables() []table {
	return slices.DeleteFunc([]table{{"Parameter", b.Params}, {"Attribute", b.Attributes}}, func(t table) bool { return len(t.rows) == 0 })
}

// wrap breaks text into lines of 80 columns, with one indent for the first and one for the others.
func wrap(text, first, others string) string {
	var lines []string
	line := first
	for word := range strings.FieldsSeq(strings.ReplaceAll(text, " = ", "\x00")) {
		word = strings.ReplaceAll(word, "\x00", " = ")
		switch {
		case line == first && len(lines) == 0:
			line += word
		case len(line)+1+len(word) > 80:
			lines = append(lines, line)
			line = others + word
		default:
			line += " " + word
		}
	}
	return strings.Join(append(lines, line), "\n")
}
