package powershell

import (
	"errors"
	"io"
	"strings"
	"testing"
)

const testMark = "~MARK~"

// writeInPieces writes text size bytes at a time, and flushes.
func writeInPieces(t *testing.T, w io.Writer, flush func() error, text string, size int) {
	var err error
	for ; text != "" && err == nil; text = text[min(size, len(text)):] {
		_, err = io.WriteString(w, text[:min(size, len(text))])
	}
	err = errors.Join(err, flush())
	if err != nil {
		t.Fatal(err)
	}
}

func FuzzMarkedOutput(f *testing.F) {
	for size, text := range []string{"", "~", "a~MARK", "~MARK~x;", "~~MAR~MARK~more than a number;", "é\r\n;"} {
		f.Add(text, uint8(size))
	}
	f.Fuzz(func(t *testing.T, text string, size uint8) {
		if matches(testMark+`[-+]?\d+;`, text) {
			return // a real mark is random, so no output holds one
		}
		var got strings.Builder
		output := newMarkedOutput(testMark, &got)
		writeInPieces(t, output, output.flush, "noise"+testMark+"12;"+text+"."+testMark+"-3;late", int(size)+1)
		if got.String() != text+"." || output.numbers != [2]int64{12, -3} || output.preamble.Trimmed() != "noise" {
			t.Errorf("got %q and %v", got.String(), output.numbers)
		}
	})
}

func FuzzPlainErrors(f *testing.F) {
	const document = clixmlHeader + "\r\n" + `<Objs V="1"><Obj S="progress"/><S S="warning">_xD83D__xDE42_</S></Objs>`
	for size, text := range []string{"plain\n", "#< CLI", "<Objs ", document, "a\n" + document + "b", clixmlHeader + "\n<Objs <broken></Objs>"} {
		f.Add(text, uint8(size))
	}
	f.Fuzz(func(t *testing.T, text string, size uint8) {
		convert := func(size int) string {
			var got strings.Builder
			plain := &plainErrors{target: &got}
			writeInPieces(t, plain, plain.flush, text, size)
			return got.String()
		}
		whole := convert(len(text))
		if pieces := convert(int(size) + 1); pieces != whole {
			t.Errorf("in pieces it gives %q, and whole %q", pieces, whole)
		}
		if !strings.Contains(text, clixmlHeader) && whole != text || text == document && whole != "WARNING: 🙂\n" {
			t.Errorf("got %q", whole)
		}
	})
}
