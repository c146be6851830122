package starlarkapi

import (
	"bytes"
	"crypto/sha256"
	"encoding/binary"
	"encoding/hex"
	"strings"
	"unicode/utf16"
	"unicode/utf8"

	"github.com/starprov/starprov/runtime"
)

// DecodeText returns the text of a file, however an editor saved it: as UTF-8 or UTF-16, with or
// without a byte order mark, and with CRLF line ends, which become LF. Anything else, a NUL
// included, gives a *[runtime.Diagnostic] whose Pos lacks only the File.
func DecodeText(data []byte) (string, error) {
	if order := utf16Order(data); order != nil {
		data = fromUTF16(data, order)
	}
	text := strings.ReplaceAll(strings.TrimPrefix(string(data), "\ufeff"), "\r\n", "\n")
	if utf8.ValidString(text) && !strings.Contains(text, "\x00") {
		return text, nil
	}
	problem := &runtime.Diagnostic{Pos: runtime.Pos{Line: 1, Column: 1}, Summary: "this is not UTF-8 or UTF-16 text", Hint: "save the file as UTF-8"}
	for i, r := range text {
		if r == 0 {
			problem.Summary, problem.Hint = "there is a NUL character here", "the file is damaged or is not text; save it as UTF-8"
			break
		} else if r == utf8.RuneError && !strings.HasPrefix(text[i:], "\ufffd") {
			break
		} else if problem.Pos.Column++; r == '\n' {
			problem.Pos = runtime.Pos{Line: problem.Pos.Line + 1, Column: 1}
		}
	}
	return "", problem
}

// utf16Order returns the byte order of UTF-16 text, or nil. Without a mark, it takes text that starts
// with ASCII and has zeros in most of the high bytes.
func utf16Order(data []byte) binary.ByteOrder {
	switch {
	case bytes.HasPrefix(data, []byte{0xff, 0xfe}):
		return binary.LittleEndian
	case bytes.HasPrefix(data, []byte{0xfe, 0xff}):
		return binary.BigEndian
	case len(data) < 2 || len(data)%2 != 0 || (data[0] == 0) == (data[1] == 0) || bytes.Count(data, []byte{0})*4 < len(data):
		return nil
	case data[0] == 0:
		return binary.BigEndian
	}
	return binary.LittleEndian
}

// fromUTF16 converts to UTF-8. At the first fault it ends with a byte that is not UTF-8 either.
func fromUTF16(data []byte, order binary.ByteOrder) (out []byte) {
	for len(data) >= 2 {
		r := rune(order.Uint16(data))
		if utf16.IsSurrogate(r) {
			if len(data) < 4 {
				break
			}
			if r = utf16.DecodeRune(r, rune(order.Uint16(data[2:]))); r == utf8.RuneError {
				break
			}
			data = data[2:]
		}
		out, data = utf8.AppendRune(out, r), data[2:]
	}
	if len(data) > 0 {
		out = append(out, 0xff)
	}
	return out
}

func hashText(text string) string {
	sum := sha256.Sum256([]byte(text))
	return hex.EncodeToString(sum[:])
}
