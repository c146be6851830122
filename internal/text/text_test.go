package text

import (
	"errors"
	"math/rand/v2"
	"strings"
	"testing"
)

func TestDecode(t *testing.T) {
	for data, want := range map[string]string{
		"":                             "",
		"a":                            "a",
		"a\r\n":                        "a\r\n",
		"\xef\xbb\xbfé":                "é",
		"\xff\xfe":                     "",
		"\xff\xfea\x00\xe9\x00":        "aé",
		"\xfe\xff\x00a\x00\xe9":        "aé",
		"\xfe\xff\xd8\x3d\xde\x00":     "😀",
		"\x7fELF\x02\x01\x01\x00\xff":  "\x7fELF\x02\x01\x01\x00\xff",
		"\x00asm\x01\x00\x00\x00":      "\x00asm\x01\x00\x00\x00",
		"\x00\x00\x00\x00":             "\x00\x00\x00\x00",
		"\xef\xbb\xbfnot UTF-8: \xe9.": "not UTF-8: \xe9.",
	} {
		if got, err := Decode([]byte(data)); string(got) != want || err != nil {
			t.Errorf("%q gives %q, %v; want %q", data, got, err, want)
		}
	}
	for _, data := range []string{"a\x00b\x00", "\x00a\x00b\x00\n"} {
		if _, err := Decode([]byte(data)); !errors.Is(err, ErrUnmarkedUTF16) {
			t.Errorf("%q gives the error %v", data, err)
		}
	}
}

func TestTailKeepsTheEndHoweverItIsWritten(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	for range 200 {
		tail := Tail{Size: 1 + random.IntN(20)}
		all := ""
		for i := range random.IntN(6) {
			part := strings.Repeat(string(rune('a'+i)), random.IntN(30))
			if n, err := tail.Write([]byte(part)); n != len(part) || err != nil {
				t.Fatalf("writing %q gives %d, %v", part, n, err)
			}
			all += part
		}
		if want := all[max(0, len(all)-tail.Size):]; tail.String() != want {
			t.Fatalf("%d bytes of %q: got %q", tail.Size, all, tail.String())
		}
	}
}

func TestTailAsText(t *testing.T) {
	for _, c := range []struct{ written, trimmed, wholeLines string }{
		{"ab\ncd\n", "ab\ncd", "ab\ncd\n"},
		{"éb\ncd\n", "?b\ncd", "cd\n"},
		{"one long line", "g line", ""},
	} {
		tail := Tail{Size: 6}
		_, _ = tail.Write([]byte(c.written))
		if tail.Trimmed() != c.trimmed || tail.WholeLines() != c.wholeLines {
			t.Errorf("%q gives %q and %q", c.written, tail.Trimmed(), tail.WholeLines())
		}
	}
}
