package source

import (
	"bytes"
	"crypto/sha256"
	"encoding/hex"
	"strings"
	"unicode/utf8"

	"github.com/starprov/starprov/internal/hint"
	"github.com/starprov/starprov/internal/text"
	"github.com/starprov/starprov/runtime"
)

// DecodeText returns the text of a file, however an editor saved it: as UTF-8, with or without a byte
// order mark, or as UTF-16 with one, and with CRLF line ends, which become LF. Anything else, a NUL
// included, gives a *[runtime.Diagnostic] whose Pos lacks only the File.
func DecodeText(data []byte) (string, error) {
	decoded, err := text.Decode(data)
	if err != nil {
		return "", &runtime.Diagnostic{Pos: runtime.Pos{Line: 1, Column: 1}, Summary: err.Error(), Hint: hint.Of(err)}
	}
	content := strings.ReplaceAll(string(decoded), "\r\n", "\n")
	// Decode puts U+FFFD for damaged UTF-16, so one that the file does not spell is a fault.
	spellsReplacement := bytes.Contains(data, []byte("\ufffd")) || bytes.Contains(data, []byte{0xfd, 0xff}) || bytes.Contains(data, []byte{0xff, 0xfd})
	pos := runtime.Pos{Line: 1, Column: 1}
	for i, r := range content {
		switch {
		case r == 0:
			return "", &runtime.Diagnostic{Pos: pos, Summary: "there is a NUL character here", Hint: "the file is damaged or is not text; save it as UTF-8"}
		case r == utf8.RuneError && (!spellsReplacement || !strings.HasPrefix(content[i:], "\ufffd")):
			return "", &runtime.Diagnostic{Pos: pos, Summary: "this is not UTF-8 or UTF-16 text", Hint: "save the file as UTF-8"}
		case r == '\n':
			pos = runtime.Pos{Line: pos.Line + 1, Column: 1}
		default:
			pos.Column++
		}
	}
	return content, nil
}

// HashText returns the SHA-256 hash of content, in hex.
func HashText(content string) string {
	sum := sha256.Sum256([]byte(content))
	return hex.EncodeToString(sum[:])
}
