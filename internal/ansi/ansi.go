// Package ansi takes a terminal's control sequences out of text.
package ansi

import (
	"strings"

	"github.com/starprov/starprov/internal/lazyre"
)

// sequence matches CSI sequences (colours, cursor moves), OSC sequences (titles, the clipboard) and
// character set switches.
var sequence = lazyre.New(`\x1b(\[[0-?]*[ -/]*[@-~]|\][^\a\x1b]*(\a|\x1b\\)|[()][0-9A-Z]|[78=>])`)

// Strip returns text without its control sequences.
func Strip(text string) string {
	if !strings.Contains(text, "\x1b") {
		return text
	}
	return sequence().ReplaceAllString(text, "")
}
