package mask

import (
	"encoding/base64"
	"encoding/hex"
	"slices"
	"strings"

	"github.com/starprov/starprov/internal/encoded"
)

const (
	// minEncoded is the length of the shortest distinct secret in base64.
	minEncoded = MinDistinct * 4 / 3
	// wrappedLine is the length from which a line of base64 is taken to go on in the next.
	wrappedLine = 60
	// maxLayers bounds how often a text may have been encoded.
	maxLayers = 4
)

// Count returns a number that grows whenever m learns something.
func (m *Masker) Count() int {
	secrets, _ := m.known()
	return len(secrets) + len(m.knownParts())
}

// TextDecoding is [Masker.Text] that also hides each stretch of base64 or hex that holds a secret.
func (m *Masker) TextDecoding(text string) string {
	if m.Empty() {
		return text
	}
	return m.textDecoding(text, maxLayers)
}

func (m *Masker) textDecoding(text string, layers int) string {
	if m.encodesSecret(text, layers) {
		return Placeholder
	}
	text = m.Text(text)
	runs := encodedRuns(text)
	if len(runs) == 0 {
		return text
	}
	var all []byte
	for _, run := range runs {
		all = appendDecodings(all, text[run.start:run.end])
	}
	anyHolds := m.holdsDistinct(all) // one search settles it for most texts
	runs = slices.DeleteFunc(runs, func(run span) bool {
		word := text[run.start:run.end]
		holds := anyHolds && m.holdsDistinct(appendDecodings(nil, word))
		return !holds && (len(word) == len(text) || !m.encodesSecret(strings.ReplaceAll(word, " ", ""), layers))
	})
	return strings.Join(outside(runs, text), Placeholder)
}

// encodesSecret reports whether the whole of text encodes another that holds a secret, however short.
func (m *Masker) encodesSecret(text string, layers int) bool {
	inner, how := encoded.Text(text)
	return how != "" && layers > 0 && m.textDecoding(inner, layers-1) != inner
}

func (m *Masker) holdsDistinct(data []byte) bool {
	secrets, _ := m.known()
	text := string(data)
	return slices.ContainsFunc(secrets, func(secret string) bool { return len(secret) >= MinDistinct && strings.Contains(text, secret) })
}

func isBase64(c byte) bool {
	return 'a' <= c && c <= 'z' || 'A' <= c && c <= 'Z' || '0' <= c && c <= '9' || c == '+' || c == '/' || c == '-' || c == '_'
}

// encodedRuns returns the stretches of text that may be base64 or hex, with their padding.
func encodedRuns(text string) (runs []span) {
	for at := 0; at < len(text); at++ {
		start := at
		for {
			line := at
			for at < len(text) && isBase64(text[at]) {
				at++
			}
			if at-line < wrappedLine {
				break
			}
			next := strings.TrimLeft(text[at:], "\r\n ")
			if next == "" || !isBase64(next[0]) || text[at] == ' ' {
				break
			}
			at = len(text) - len(next)
		}
		if at-start >= minEncoded {
			runs = append(runs, span{start, len(text) - len(strings.TrimLeft(text[at:], "="))})
		}
	}
	return runs
}

var toStandardBase64 = strings.NewReplacer("-", "+", "_", "/", "\r", "", "\n", "", " ", "", "=", "")

// appendDecodings appends what a run spells, wherever in it the encoding starts.
func appendDecodings(out []byte, run string) []byte {
	word := []byte(toStandardBase64.Replace(run))
	for skip := range 4 {
		out, _ = base64.RawStdEncoding.AppendDecode(out, word[skip:]) // what comes before a flaw counts
	}
	for skip := range 2 {
		out, _ = hex.AppendDecode(out, word[skip:])
	}
	return out
}
