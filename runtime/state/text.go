package state

import (
	"bytes"

	"golang.org/x/text/encoding/unicode"
)

// asUTF8 undoes what editors and PowerShell's `>` do to a text file: a byte order mark, or UTF-16.
func asUTF8(data []byte) []byte {
	if bytes.HasPrefix(data, []byte("\xff\xfe")) || bytes.HasPrefix(data, []byte("\xfe\xff")) {
		if text, err := unicode.UTF16(unicode.LittleEndian, unicode.ExpectBOM).NewDecoder().Bytes(data); err == nil {
			return text
		}
	}
	return bytes.TrimPrefix(data, []byte("\xef\xbb\xbf"))
}
