package terminal

import (
	"math/rand/v2"
	"strings"
	"testing"
	"unicode"
	"unicode/utf8"
)

func TestEscapeAndSanitize(t *testing.T) {
	for _, c := range []struct{ in, escaped, sanitized string }{
		{"plain\té", "plain\té", "plain\té"},
		{"\x1b[31mred\x1b[0m", `\x1b[31mred\x1b[0m`, "red"},
		{"\x1b]0;title\atext", `\x1b]0;title\x07text`, "text"},
		{"10%\r99%\r", `10%\r99%\r`, "99%"},
		{"a\bb\x1bc", `a\x08b\x1bc`, `a\x08b\x1bc`},
		{"caf\xe9 \ufffd", `caf\xe9 ` + "\ufffd", `caf\xe9 ` + "\ufffd"},
		{"a\u202eb\u009b", `a\u202eb\u009b`, `a\u202eb\u009b`},
	} {
		if got := Escape(c.in); got != c.escaped {
			t.Errorf("Escape(%q) = %q, want %q", c.in, got, c.escaped)
		}
		if got := Sanitize(c.in); got != c.sanitized {
			t.Errorf("Sanitize(%q) = %q, want %q", c.in, got, c.sanitized)
		}
	}
}

func TestAnyOutputFitsAndHoldsNoControl(t *testing.T) {
	pieces := []string{"a", "\t", "漢", "e\u0301", "🙂", "\x1b", "[", "2J", "]", "\a", "\r", "\n", "\xff", "\u0085"}
	random := rand.New(rand.NewPCG(1, 2))
	for range 5000 {
		var line strings.Builder
		for range random.IntN(20) {
			line.WriteString(pieces[random.IntN(len(pieces))])
		}
		columns := 1 + random.IntN(12)
		got := Fit(Sanitize(line.String()), columns)
		if Width(got) > columns || !utf8.ValidString(got) || strings.ContainsFunc(got, unicode.IsControl) {
			t.Fatalf("%q in %d columns is %q", line.String(), columns, got)
		}
		if padded := FitEnd(Escape(line.String()), columns); Width(padded) != columns {
			t.Fatalf("FitEnd(%q, %d) = %q", line.String(), columns, padded)
		}
	}
}

func TestCuttingKeepsCharactersWhole(t *testing.T) {
	const flag = "🇫🇷"
	for _, c := range []struct{ text, start, end string }{
		{"abcd", "abcd", "abcd"},
		{"abcde", "abc…", "…cde"},
		{"漢字漢", "漢…", "…漢 "},
		{"abe\u0301de", "abe\u0301…", "…e\u0301de"},
		{flag + flag + flag, flag + "…", "…" + flag + " "},
	} {
		if start, end := Fit(c.text, 4), FitEnd(c.text, 4); start != c.start || end != c.end {
			t.Errorf("%q in 4 columns: got %q and %q", c.text, start, end)
		}
	}
}
