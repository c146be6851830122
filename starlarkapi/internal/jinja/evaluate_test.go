package jinja

import (
	"errors"
	"slices"
	"strings"
	"testing"

	"go.starlark.net/starlark"

	"github.com/starprov/starprov/starlarkapi/internal/deferred"
)

// lazyVariables resolves each variable when it is read, as an inventory does.
type lazyVariables struct {
	*starlark.Dict
	t    *testing.T
	read []string
}

func (v *lazyVariables) Get(key starlark.Value) (starlark.Value, bool, error) {
	text, found, _ := v.Dict.Get(key)
	if !found {
		return nil, false, nil
	}
	name := string(key.(starlark.String))
	v.read = append(v.read, name)
	result, err := v.evaluate(name, string(text.(starlark.String)))
	return result, true, err
}

func (v *lazyVariables) evaluate(name, text string) (starlark.Value, error) {
	return Evaluate(NewFile(name, text), Environment{Meter: deferred.NewEngine(v.t.Context(), nil), Lookup: func(name string) (starlark.Value, error) {
		if name == "all" {
			return v, nil
		}
		result, _, err := v.Get(starlark.String(name))
		return result, err
	}})
}

func TestVariablesAreResolvedOnlyWhenRead(t *testing.T) {
	definitions := starlark.NewDict(0)
	for pair := range slices.Chunk([]string{"port", "{{ 80 }}", "ports", "{{ [port, port + 1] }}", "gap", "{{ nope }}", "broken", "{{ 1 / 0 }}"}, 2) {
		if err := definitions.SetKey(starlark.String(pair[0]), starlark.String(pair[1])); err != nil {
			t.Fatal(err)
		}
	}
	for _, c := range []struct{ text, want, read string }{
		{"{{ ports }}", "[80, 81]", "ports port"},
		{"{{ port if true else broken }}/tcp", `"80/tcp"`, "port"},
		{"{{ all.port }}", "80", "port"},
		{"{{ all | list }}", `["port", "ports", "gap", "broken"]`, ""},
		{"{{ [gap | default(1), all.gap is defined] }}", "[1, False]", "gap gap"},
		{"\n{{ gap }}", "gap:1: nope is undefined", "gap"},
		{"{{ broken | default(1) }}", "broken:1: division by zero", "broken"},
		{"{% include 'a' %}", "main:1: no other file can be read from here", ""},
	} {
		variables := &lazyVariables{Dict: definitions, t: t}
		result, err := variables.evaluate("main", c.text)
		var got string
		if err != nil {
			got = err.Error()
		} else {
			got = result.String()
		}
		if read := strings.Join(variables.read, " "); got != c.want || read != c.read {
			t.Errorf("%q gives %s and reads %q, want %s and %q", c.text, got, read, c.want, c.read)
		}
	}
}

// TestSafeErrorsQuoteNoValue gives a secret to every function, in each place.
func TestSafeErrorsQuoteNoValue(t *testing.T) {
	const secret = "hunter2"
	environment := environmentOf(t, `{"p": "hunter2(", "l": ["hunter2"], "d": {"hunter2": "hunter2"}}`, t.TempDir())
	forms := []string{"%s[p]", "dict(**d).x(%s)", "range(%s, **d)", "lookup(%s)", "undef(%s)", "%s | map(p)", "%s | select(p)", "x | mandatory(%s)", "p % %s", "'%' ~ p % %s"}
	all := builtins()
	for pattern, family := range map[string]functions{"%s | NAME": all.filters, "%s is NAME": all.tests, "%s.NAME": merged(all.textMethods, all.listMethods, all.dictMethods)} {
		for name := range family {
			for _, given := range []string{"()", "(p)", "(p, p)", "(d)", "(**d)"} {
				forms = append(forms, strings.Replace(pattern, "NAME", name+given, 1))
			}
		}
	}
	hidden := 0
	for _, form := range forms {
		for _, subject := range []string{"p", "l", "d"} {
			text := "{{ " + strings.Replace(form, "%s", subject, 1) + " }}"
			_, err := Render(NewFile("main.j2", text), environment)
			fault, failed := errors.AsType[*Error](err)
			if !failed || !strings.Contains(fault.Message+fault.Hint, secret) {
				continue
			}
			hidden++
			if fault.Safe {
				t.Errorf("%s: %q is marked as safe", text, fault.Message)
			}
		}
	}
	if hidden == 0 {
		t.Error("no error quotes the secret, so this shows nothing")
	}
}
