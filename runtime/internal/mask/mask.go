// Package mask hides known secrets in text.
package mask

import (
	"cmp"
	"encoding/json"
	"slices"
	"strconv"
	"strings"
	"sync"

	"github.com/starprov/starprov/internal/ansi"
)

// Placeholder stands where a secret was.
const Placeholder = "(secret)"

const (
	// minPiece is the length below which a piece of a secret is left alone: hiding every "a" or
	// "}" would make all output unreadable.
	minPiece = 4
	// MinDistinct is the length from which finding a secret in another text is taken as no accident.
	MinDistinct = 6
)

// Masker knows secrets. The zero Masker knows none. Its methods may be called concurrently.
type Masker struct {
	mu sync.RWMutex
	// secrets and parts are only ever appended to. seen holds the secrets.
	secrets, parts  []string
	seen, seenParts map[string]bool
	longest         int
}

// Add hides secret, however short, also line by line and as quoting would spell it.
func (m *Masker) Add(secret string) {
	secret = strings.TrimSpace(secret)
	if secret == "" || m.knows(secret) {
		return
	}
	m.insert(secret)
	for _, line := range strings.FieldsFunc(secret, func(r rune) bool { return r == '\n' || r == '\r' }) {
		line = strings.TrimSpace(line)
		if len(line) >= minPiece {
			m.insert(line)
		}
	}
	for _, spelling := range spellings(secret) {
		m.insert(spelling)
	}
}

// spellings returns secret as it is, and as it stands between the quotes of JSON, Go and a shell.
func spellings(secret string) []string {
	asJSON, _ := json.Marshal(secret)
	asGo := strconv.Quote(secret)
	return []string{secret, string(asJSON[1 : len(asJSON)-1]), asGo[1 : len(asGo)-1], strings.ReplaceAll(secret, "'", `'\''`)}
}

// Holds reports whether the whole of secret stands in text, as it is or quoted.
func Holds(text, secret string) bool {
	secret = strings.TrimSpace(secret)
	return secret != "" && slices.ContainsFunc(spellings(secret), func(spelling string) bool { return strings.Contains(text, spelling) })
}

// AddDerived hides a text that was computed from secrets. One that merely surrounds a known secret,
// as a rendered file does, needs nothing more, and the rest of it stays readable.
func (m *Masker) AddDerived(text string) {
	secrets, _ := m.known()
	surrounds := func(secret string) bool { return len(secret) >= MinDistinct && strings.Contains(text, secret) }
	if len(strings.TrimSpace(text)) >= minPiece && !slices.ContainsFunc(secrets, surrounds) {
		m.Add(text)
	}
}

func (m *Masker) knows(secret string) bool {
	m.mu.RLock()
	defer m.mu.RUnlock()
	return m.seen[secret]
}

func (m *Masker) insert(secret string) {
	m.mu.Lock()
	defer m.mu.Unlock()
	if m.seen == nil {
		m.seen = map[string]bool{}
	}
	if !m.seen[secret] {
		m.seen[secret] = true
		m.secrets, m.longest = append(m.secrets, secret), max(m.longest, len(secret))
	}
}

func (m *Masker) known() (secrets []string, longest int) {
	m.mu.RLock()
	defer m.mu.RUnlock()
	return m.secrets, m.longest
}

// Empty reports whether m knows no secret.
func (m *Masker) Empty() bool {
	secrets, _ := m.known()
	return len(secrets)+len(m.knownParts()) == 0
}

// Text returns text with each secret replaced by [Placeholder]. Where colours run through a secret,
// as grep's do, the text loses them: on a screen the pieces would join again.
func (m *Masker) Text(text string) string {
	text = m.replace(text)
	if plain := ansi.Strip(text); len(plain) < len(text) && len(m.find(plain)) > 0 {
		return m.replace(plain)
	}
	return text
}

func (m *Masker) replace(text string) string {
	spans := m.find(text)
	if len(spans) == 0 {
		return text
	}
	var out strings.Builder
	at := 0
	for _, found := range spans {
		out.WriteString(text[at:found.start])
		out.WriteString(Placeholder)
		at = found.end
	}
	out.WriteString(text[at:])
	return out.String()
}

type span struct{ start, end int }

// find returns where secrets stand in text, in order, with overlapping ones merged.
func (m *Masker) find(text string) []span {
	secrets, _ := m.known()
	return merge(append(spansOf(secrets, text), spansOf(m.knownParts(), text)...))
}

func spansOf(secrets []string, text string) (spans []span) {
	for _, secret := range secrets {
		for at := 0; ; at++ {
			offset := strings.Index(text[at:], secret)
			if offset < 0 {
				break
			}
			at += offset
			spans = append(spans, span{at, at + len(secret)})
		}
	}
	return spans
}

func merge(spans []span) []span {
	slices.SortFunc(spans, func(a, b span) int { return cmp.Compare(a.start, b.start) })
	merged := spans[:0]
	for _, next := range spans {
		if last := len(merged) - 1; last >= 0 && next.start <= merged[last].end {
			merged[last].end = max(merged[last].end, next.end)
		} else {
			merged = append(merged, next)
		}
	}
	return merged
}
