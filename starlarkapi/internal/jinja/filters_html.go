package jinja

import (
	"html"
	"strings"

	"go.starlark.net/starlark"

	"github.com/starprov/starprov/starlarkapi/internal/jinja/pyre"
)

func htmlFilters() functions {
	escape := function{"", func(r *run, c *call) value { return markup{text: r.escape(c.subject)} }}
	return functions{
		"escape":      escape,
		"e":           escape,
		"forceescape": {"", func(r *run, c *call) value { return markup{text: r.escape(starlark.String(r.str(c.subject)))} }},
		"safe":        {"", func(r *run, c *call) value { return markup{text: r.str(c.subject)} }},
		"striptags":   {"", stripTags},
		"xmlattr":     {"autospace?", xmlAttributes},
	}
}

func (r *run) escape(v value) string {
	if safe, ok := v.(markup); ok {
		return safe.certain()
	}
	return r.escapeEach(r.str(v), func(c rune) string {
		if !strings.ContainsRune(`<>&'"`, c) {
			return ""
		}
		return html.EscapeString(string(c))
	})
}

func stripTags(r *run, c *call) value {
	text := r.withoutSpans(r.withoutSpans(r.str(c.subject), "<!--", "-->"), "<", ">")
	if strings.Contains(text, "&#") && !onlyPlainReferences(text) {
		c.fail("a reference to a control character is not supported")
	}
	return starlark.String(html.UnescapeString(strings.Join(strings.FieldsFunc(text, pyre.IsSpace), " ")))
}

// onlyPlainReferences reports whether each &# in text is followed by the decimal code of printable ASCII.
func onlyPlainReferences(text string) bool {
	for _, after := range strings.Split(text, "&#")[1:] {
		if code := (&scanner{after}).number(); code < ' ' || code > '~' {
			return false
		}
	}
	return true
}

func (r *run) withoutSpans(text, opening, closing string) string {
	for {
		r.chargeText(text)
		start := strings.Index(text, opening)
		_, after, closed := strings.Cut(text[max(start, 0):], closing)
		if start < 0 || !closed {
			return text
		}
		text = text[:start] + after
	}
}

func xmlAttributes(r *run, c *call) value {
	out := r.newBuffer()
	for key, item := range c.dict(subjectName).entries() {
		if item == starlark.None || is[blank](item) {
			continue
		}
		name, ok := asText(key)
		if !ok || strings.ContainsAny(name, " \t\n\r\f\v/>=") {
			c.fail("%v cannot name an attribute", r.brief(key))
		}
		if out.text.Len() > 0 || c.flag("autospace", true) {
			out.write(" ")
		}
		out.write(r.escape(key), `="`, r.escape(item), `"`)
	}
	return out.value()
}
