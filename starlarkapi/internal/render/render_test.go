package render

import (
	"errors"
	"strings"
	"testing"

	"github.com/starprov/starprov/runtime"
)

var errLimit = errors.New("over the limit")

type smallMeter struct{ steps int }

func (m *smallMeter) Charge(steps int) error {
	if m.steps += steps; m.steps > 100_000 {
		return errLimit
	}
	return nil
}

func (m *smallMeter) Reserve(size int) error {
	if size > piece {
		return errLimit
	}
	return m.Charge(size / 256)
}

func rendered(text string) (string, error) {
	parsed, err := Parse(text)
	if err != nil {
		return "", err
	}
	parsed.Missing(nil)
	items := runtime.List(runtime.Int(1), runtime.String("b"))
	return parsed.Execute(runtime.Map(runtime.Field{Key: "items", Value: items}, runtime.Field{Key: "none"}), &smallMeter{})
}

var results = map[string]string{
	`{{shell_quote .items "c d"}}`:                                                 "1 b 'c d'",
	`{{define "i"}}<{{.}}>{{end}}{{range .items}}{{template "i" .}}{{end}}`:        "<1><b>",
	`{{define "i"}}{{end}}{{range 500}}{{template "i"}}{{end}}`:                    "",
	`{{printf "%3d%%|%-2s|" (index .items 0) (index .items 1)}}{{.none}}` + "\x00": "  1%|b |\x00",
}

var refusals = map[string]string{
	`{{range 1000000000}}{{end}}`:                                 "over the limit",
	`{{define "a"}}{{template "a"}}{{end}}{{template "a"}}`:       "more than 100 deep",
	`{{printf "%999999v" .items}}`:                                "over the limit",
	`{{printf "%d" "a"}}`:                                         "does not fit",
	`{{.itmes}}`:                                                  "no entry",
	strings.Repeat("{{if 1}}", 600):                               "nested more than 500",
	"{{if 0}}" + strings.Repeat("{{else if 0}}", 600) + "{{end}}": "nested more than 500",
}

func TestExecute(t *testing.T) {
	for text, want := range results {
		if got, err := rendered(text); got != want || err != nil {
			t.Errorf("%s gives %q, %v; want %q", text, got, err, want)
		}
	}
	for text, want := range refusals {
		if _, err := rendered(text); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%.80s gives %v, want %s", text, err, want)
		}
	}
}

// FuzzExecute checks that every template ends, within its meter.
func FuzzExecute(f *testing.F) {
	for text := range results {
		f.Add(text)
	}
	for text := range refusals {
		f.Add(text)
	}
	f.Fuzz(func(t *testing.T, text string) {
		if got, _ := rendered(text); len(got) > 2*piece {
			t.Errorf("%d bytes were written", len(got))
		}
	})
}
