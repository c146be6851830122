// Package text turns bytes into text: a file however an editor saved it, and the end of a program's output.
package text

import (
	"errors"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"github.com/starprov/starprov/internal/hint"
)

// ErrUnmarkedUTF16 is the error for UTF-16 whose byte order would have to be guessed. It has a hint.
var ErrUnmarkedUTF16 = hint.With(errors.New("it looks like UTF-16 without a byte order mark"), "save it as UTF-8")

// Decode drops a byte order mark, and converts to UTF-8 if the mark is that of UTF-16, which is what
// PowerShell's > writes. Data without a mark comes back as it is, and need not be text. Damaged UTF-16
// gives U+FFFD.
func Decode(data []byte) ([]byte, error) {
	if startsAsUTF16(data) {
		return nil, ErrUnmarkedUTF16
	}
	decoded, _, err := transform.Bytes(unicode.BOMOverride(transform.Nop), data)
	return decoded, err
}

// startsAsUTF16 reports whether every other one of the first four bytes is zero, as for Latin letters.
func startsAsUTF16(data []byte) bool {
	if len(data) < 4 {
		return false
	}
	littleEndian := data[0] != 0 && data[1] == 0 && data[2] != 0 && data[3] == 0
	bigEndian := data[0] == 0 && data[1] != 0 && data[2] == 0 && data[3] != 0
	return littleEndian || bigEndian
}
