// Package encoded reads the text that a string holds in base64. What shows such text and what looks for
// secrets in it must agree on it.
package encoded

import (
	"bytes"
	"compress/gzip"
	"encoding/base64"
	"io"
	"strings"
	"unicode"
	"unicode/utf8"
)

const (
	// minLength keeps words that happen to be valid base64 from being taken for it.
	minLength = 16
	// maxUnzipped bounds what a small string may unfold to.
	maxUnzipped = 4 << 20
)

// Text returns the text that the whole of s encodes, and how: "base64" or "gzip and base64". how is
// empty if s encodes no text.
func Text(s string) (text, how string) {
	if len(s) < minLength || strings.ContainsAny(s[:minLength], " .:-_{") {
		return "", ""
	}
	data, err := base64.StdEncoding.Strict().DecodeString(s)
	if err != nil {
		return "", ""
	}
	how = "base64"
	if unzipped, ok := unzip(data); ok {
		data, how = unzipped, "gzip and base64"
	}
	isBinary := func(r rune) bool { return unicode.IsControl(r) && !unicode.IsSpace(r) }
	if len(data) == 0 || !utf8.Valid(data) || bytes.ContainsFunc(data, isBinary) {
		return "", ""
	}
	return string(data), how
}

func unzip(data []byte) ([]byte, bool) {
	if !bytes.HasPrefix(data, []byte{0x1f, 0x8b}) {
		return nil, false
	}
	reader, err := gzip.NewReader(bytes.NewReader(data))
	if err != nil {
		return nil, false
	}
	unzipped, err := io.ReadAll(io.LimitReader(reader, maxUnzipped+1))
	return unzipped, err == nil && len(unzipped) <= maxUnzipped
}
