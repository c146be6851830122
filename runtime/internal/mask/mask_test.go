package mask

import (
	"math/rand/v2"
	"slices"
	"strings"
	"testing"
)

func linesOf(m *Masker, text string, chunk func() int) []string {
	var lines []string
	writer := m.Lines(func(line string) { lines = append(lines, line) })
	for text != "" {
		n := min(len(text), chunk())
		_, _ = writer.Write([]byte(text[:n]))
		text = text[n:]
	}
	writer.Flush()
	return lines
}

func TestLineEnds(t *testing.T) {
	for size := 1; size < 20; size++ {
		got := linesOf(&Masker{}, "a\r\n\r\nb\n\n10%\r20%\r\nend", func() int { return size })
		if want := []string{"a", "", "b", "", "10%", "20%", "end"}; !slices.Equal(got, want) {
			t.Fatalf("in chunks of %d: %q", size, got)
		}
	}
}

func TestSecretIsMaskedWhereverChunksAndLongLinesSplitIt(t *testing.T) {
	const secret = "SECRET-WORD"
	var m Masker
	m.Add(secret)
	random := rand.New(rand.NewPCG(1, 1))
	for offset := maxLine - 15; offset < maxLine+15; offset++ {
		text := strings.Repeat("x", offset) + secret + strings.Repeat("é", maxLine) + secret
		got := strings.Join(linesOf(&m, text, func() int { return 1 + random.IntN(3000) }), "")
		if got != strings.ReplaceAll(text, secret, Placeholder) {
			t.Fatalf("at offset %d the output is not the text with its secrets masked", offset)
		}
	}
}

func TestText(t *testing.T) {
	var m Masker
	m.Add("abcdef")
	m.Add("defghi")
	m.Add("first line\nsecond\n}\n")
	m.Add(`qu"ote`)
	m.AddDerived("password = abcdef\nport = 80")
	m.AddDerived("no")
	for text, want := range map[string]string{
		"1 abcdefghi 2":    "1 (secret) 2",
		"> second }":       "> (secret) }",
		`{"a":"qu\"ote"}`:  `{"a":"(secret)"}`,
		"port = 80, or no": "port = 80, or no",

		"\x1b[1m1 ab\x1b[01;31m\x1b[Kcd\x1b(B\x1b[mef": "1 (secret)",
		"\x1b[1m1 abcdef": "\x1b[1m1 (secret)",
	} {
		if got := m.Text(text); got != want {
			t.Errorf("%q gave %q", text, got)
		}
	}
}
