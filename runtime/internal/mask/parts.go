package mask

import (
	"slices"
	"strings"
	"unicode"

	"github.com/starprov/starprov/internal/ansi"
)

// A part is a number in a secret, or a text that a computation has cut out of one. It is hidden like
// a secret. But it may well be common, as a port or a host's name is, so it makes no other value secret.

// maxCutSize is the size of the longest secret whose parts are looked for. A longer one has its lines.
const maxCutSize = 64 << 10

// AddPart hides a part, unless it is very short.
func (m *Masker) AddPart(part string) {
	if len(part) < minPiece {
		return
	}
	m.mu.Lock()
	defer m.mu.Unlock()
	if m.seenParts == nil {
		m.seenParts = map[string]bool{}
	}
	for _, spelling := range spellings(part) {
		if !m.seenParts[spelling] && !m.seen[spelling] {
			m.seenParts[spelling] = true
			m.parts = append(m.parts, spelling)
			m.longest = max(m.longest, len(spelling))
		}
	}
}

func (m *Masker) knownParts() []string {
	m.mu.RLock()
	defer m.mu.RUnlock()
	return m.parts
}

// HasSecret reports whether text holds a secret, and not just a part of one.
func (m *Masker) HasSecret(text string) bool {
	secrets, _ := m.known()
	plain := ansi.Strip(text)
	return slices.ContainsFunc(secrets, func(secret string) bool {
		return strings.Contains(text, secret) || len(plain) < len(text) && strings.Contains(plain, secret)
	})
}

// SecretsInside returns, sorted, the secrets that are a part of text and of no other such secret. A text that is
// itself a known secret has none.
func (m *Masker) SecretsInside(text string) (inside []string) {
	if m.knows(strings.TrimSpace(text)) {
		return nil
	}
	secrets, _ := m.known()
	var found []string
	for _, secret := range secrets {
		if strings.Contains(text, secret) {
			found = append(found, secret)
		}
	}
	for _, secret := range found {
		if !slices.ContainsFunc(found, func(other string) bool { return other != secret && strings.Contains(other, secret) }) {
			inside = append(inside, secret)
		}
	}
	slices.Sort(inside)
	return inside
}

// AddCutParts hides what results have in common with the secrets in inputs, from [MinDistinct] bytes
// up. A command may print such a part without the text that the computation put around it.
func (m *Masker) AddCutParts(inputs, results []string) {
	known, _ := m.known()
	var whole, cut []string
	for _, secret := range known {
		holds := func(text string) bool { return strings.Contains(text, secret) }
		switch {
		case len(secret) <= MinDistinct || !slices.ContainsFunc(inputs, holds):
		case slices.ContainsFunc(results, holds):
			whole = append(whole, secret)
		default:
			cut = append(cut, secret)
		}
	}
	if len(whole)+len(cut) == 0 {
		return
	}
	wholeGrams, cutGrams := gramsOf(whole), gramsOf(cut)
	for _, result := range results {
		for _, rest := range outside(merge(spansOf(whole, result)), result) {
			for _, part := range runsOf(cutGrams, rest) {
				m.AddPart(part)
			}
			// Beside a secret that came through whole, a plain word is the template's own: the "postgres" of a URL.
			for _, part := range runsOf(wholeGrams, rest) {
				if strings.ContainsFunc(part, unicode.IsDigit) {
					m.AddPart(part)
				}
			}
		}
	}
}

// gramsOf returns every stretch of MinDistinct bytes in secrets.
func gramsOf(secrets []string) map[string]bool {
	grams := map[string]bool{}
	for _, secret := range secrets {
		for at := 0; at+MinDistinct <= len(secret) && len(secret) <= maxCutSize; at++ {
			grams[secret[at:at+MinDistinct]] = true
		}
	}
	return grams
}

// runsOf returns the stretches of text that grams cover, without the punctuation at their ends,
// which may be the surrounding text's.
func runsOf(grams map[string]bool, text string) (runs []string) {
	var covered []span
	for at := 0; at+MinDistinct <= len(text) && len(grams) > 0; at++ {
		if grams[text[at:at+MinDistinct]] {
			covered = append(covered, span{at, at + MinDistinct})
		}
	}
	isEdge := func(r rune) bool { return !unicode.IsLetter(r) && !unicode.IsDigit(r) }
	for _, found := range merge(covered) {
		for line := range strings.Lines(text[found.start:found.end]) {
			if run := strings.TrimFunc(line, isEdge); len(run) >= MinDistinct {
				runs = append(runs, run)
			}
		}
	}
	return runs
}

// outside returns the stretches of text between spans.
func outside(spans []span, text string) (rest []string) {
	at := 0
	for _, found := range spans {
		rest = append(rest, text[at:found.start])
		at = found.end
	}
	return append(rest, text[at:])
}
