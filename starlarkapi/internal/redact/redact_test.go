package redact

import (
	"strings"
	"testing"
	"unicode/utf8"
)

var sources = map[string]string{
	`x = secret("abc") + "d"`:                    `x = secret("***") + "d"`,
	`ssh("h", password = 'é1', port = 22)`:       `ssh("h", password = '**', port = 22)`,
	`var("p", "abc", secret = True, help = "h")`: `var("p", "***", secret = True, help = "h")`,
	`var("p", default = "abc")`:                  `var("p", default = "abc")`,
	`{"api_key": "abc", "name": "n"}`:            `{"api_key": "***", "name": "n"}`,
	`token = var("token")`:                       `token = var("token")`,
	`state("postgres://u:p@db/x")`:               `state("postgres://***@db/x")`,
	"secret(\"\"\"a\nb":                          "secret(\"\"\"*\n*",
}

func TestSource(t *testing.T) {
	for source, want := range sources {
		if got := Source(source); got != want {
			t.Errorf("Source(%s) = %s, want %s", source, got, want)
		}
	}
}

// FuzzSource checks that only stars take the place of characters, so that positions stay right.
func FuzzSource(f *testing.F) {
	for source := range sources {
		f.Add(source)
	}
	f.Fuzz(func(t *testing.T, source string) {
		if !utf8.ValidString(source) {
			return
		}
		got, original := []rune(Source(source)), []rune(source)
		if len(got) != len(original) || strings.Count(string(got), "\n") != strings.Count(source, "\n") {
			t.Fatalf("%q became %q", source, string(got))
		}
		for i, r := range got {
			if r != original[i] && r != '*' {
				t.Fatalf("%q became %q", source, string(got))
			}
		}
	})
}
