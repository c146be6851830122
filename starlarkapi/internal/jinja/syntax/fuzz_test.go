package syntax

import (
	"errors"
	"strings"
	"testing"
)

func FuzzParse(f *testing.F) {
	for _, text := range []string{
		"a {{ b.c[1:2] | d(e=-1.5e3, *f) if g is not h 0x1 else {'i\\n': (j, k)} }}\n",
		"{%- for a, (b, c) in d if e recursive +%}{# f -#}{% else %}{% raw %}{{{% endraw %}{% endfor %}",
		"{% macro a(b=1) %}{% call(c) d() %}{% set e.f | g %}{% endset %}{% endcall %}{% endmacro %}",
		"{% extends 'a' %}{% block b scoped %}{% from c import d as e with context %}{% endblock b %}",
		"#jinja2: lstrip_blocks: True, variable_start_string: '[%', variable_end_string: '%]'\r\n  {% with a = 1 %}[% a %]{% endwith %}",
	} {
		f.Add(text)
	}
	f.Fuzz(func(t *testing.T, text string) {
		options := Defaults()
		rest, err := options.CutHeader(text)
		if err == nil {
			_, err = Parse(rest, options, 1)
		}
		lines := 1 + strings.Count(text, "\n") + strings.Count(text, "\r")
		if fault, ok := errors.AsType[*Error](err); err != nil && (!ok || fault.Line < 1 || fault.Line > lines) {
			t.Errorf("the error is at no line of the text: %v", err)
		}
	})
}
