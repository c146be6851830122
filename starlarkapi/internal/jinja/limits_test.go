package jinja

import (
	"context"
	"errors"
	"strings"
	"sync"
	"testing"

	"go.starlark.net/starlark"

	"github.com/starprov/starprov/starlarkapi/internal/deferred"
)

// nearlySpent is an environment with few steps left, so that a template without end is soon stopped.
func nearlySpent(t testing.TB, steps uint64) Environment {
	t.Helper()
	q := sample(t, "")
	environment := environmentOf(t, q.Values, q.Folder)
	environment.Meter.(*deferred.Engine).Thread.Steps = deferred.MaxSteps - steps
	return environment
}

func TestLimits(t *testing.T) {
	const doubling = "{% set ns = namespace(a=[1], b=[1]) %}{% for i in range(60) %}{% set ns.a, ns.b = [ns.a, ns.a], [ns.b, ns.b] %}{% endfor %}"
	for want, templates := range map[string][]string{
		"limit of 32 MiB": {
			"{{ 'x' * 10 ** 9 }}", "{{ word | center(10 ** 20) }}", "{{ lines | indent(10 ** 9) }}", "{{ '%999999999s' % 1 }}", "{{ '{:999999999999}'.format(1) }}",
			"{{ ('x' * 9999) | replace('x', 'y' * 9999) }}", "{{ word | comment(prefix_count=10 ** 9) }}", "{{ l | to_json(indent=10 ** 9) }}",
		},
		"1000000 items": {
			"{{ range(10 ** 9) }}", "{{ l * 10 ** 9 }}", "{{ l | slice(10 ** 9) }}", "{{ ('x' * 2000000) | list }}", "{{ range(2000) | product(range(2000)) }}",
		},
		"million steps": {
			"{% for i in range(999) %}{% for j in range(999) %}{% endfor %}{% endfor %}", "{% for i in l %}{{ l.append(i) }}{% endfor %}",
			"{% macro m(n) %}{% if n %}{{ m(n - 1) }}{{ m(n - 1) }}{% endif %}{% endmacro %}{{ m(60) }}",
			"{{ ('a' * 60) is match('(a+)+b') }}", "{{ range(20) | permutations }}", "{{ l | batch(10 ** 9, 0) }}",
			doubling + "{{ ns.a }}", doubling + "{{ ns.a == ns.b }}", doubling + "{{ ns.a | to_json }}", doubling + "{{ ns.a | flatten }}", doubling + "{{ ns.a | to_yaml }}",
		},
		"65536 bits":      {"{{ 9 ** (9 ** 9) }}", "{% set ns = namespace(n=3) %}{% for i in range(99) %}{% set ns.n = ns.n * ns.n %}{% endfor %}"},
		"contains itself": {"{{ l.append(l) }}{{ l }}", "{{ d.update(d=d) }}{{ d | to_json }}", "{{ ('[' * 999 + ']' * 999) | from_json }}"},
		"100 deep":        {"{% macro m() %}{{ m() }}{% endmacro %}{{ m() }}", "{% for i in l recursive %}{{ loop(l) }}{% endfor %}", "{% block a %}{{ self.a() }}{% endblock %}"},
		"500 deep":        {strings.Repeat("{% if 1 %}", 600), "{{ " + strings.Repeat("(", 600) + strings.Repeat(")", 600) + " }}", "{{ " + strings.Repeat("-", 600) + "1 }}"},
		"5000 deep":       {"{{ 1" + strings.Repeat("+1", 6000) + " }}"},
		"limit of 2 MiB":  {strings.Repeat("x", MaxFileSize+1)},
	} {
		for _, text := range templates {
			_, err := Render(NewFile("main.j2", text), nearlySpent(t, 200_000))
			if err == nil || !strings.Contains(err.Error(), want) {
				t.Errorf("%.200s: got %v, want %q", text, err, want)
			}
		}
	}
}

func TestRenderingStopsWithItsContext(t *testing.T) {
	ctx, cancel := context.WithCancel(t.Context())
	environment := Environment{Meter: deferred.NewEngine(ctx, nil), Lookup: func(string) (starlark.Value, error) {
		cancel()
		return nil, nil
	}}
	_, err := Render(NewFile("main.j2", "{% for i in range(99999) %}{{ x | d }}{% endfor %}"), environment)
	if !errors.Is(err, context.Canceled) {
		t.Errorf("got %v", err)
	}
}

func TestOneFileRendersManyTimesAtOnce(t *testing.T) {
	file := NewFile("main.j2", "{{ l.append(n) }}{{ l | join }} {{ '1' | from_yaml }}")
	var group sync.WaitGroup
	shared := nearlySpent(t, 0).Lookup
	for range 8 {
		group.Go(func() {
			text, err := Render(file, Environment{Meter: deferred.NewEngine(t.Context(), nil), Lookup: shared})
			if text != "1aNone3 1" || err != nil {
				t.Errorf("got %q, %v", text, err)
			}
		})
	}
	group.Wait()
}

// FuzzRender also covers the parser, and that of regular expressions.
func FuzzRender(f *testing.F) {
	for _, c := range readCases(f) {
		f.Add(c.text)
	}
	environment := nearlySpent(f, 0)
	f.Fuzz(func(t *testing.T, text string) {
		engine := deferred.NewEngine(t.Context(), nil)
		engine.Thread.Steps = deferred.MaxSteps - 100_000
		environment.Meter = engine
		_, renderErr := Render(NewFile("main.j2", text), environment)
		_, preloadErr := Preload(NewFile("main.j2", text), environment)
		for _, err := range []error{renderErr, preloadErr} {
			if fault, ok := errors.AsType[*Error](err); err != nil && (!ok || fault.File == "" || fault.Line < 1) {
				t.Errorf("the error has no place: %v", err)
			}
		}
	})
}
