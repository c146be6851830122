package redact

import "strings"

// tokenize splits any text. A string that is never closed runs to the end of its line, or of the
// text if its quotes are triple. Comments are left out.
func tokenize(text string) (tokens []token) {
	for i := 0; i < len(text); {
		t := token{kind: punctuation, start: i, end: i + 1}
		switch c := text[i]; {
		case c == ' ' || c == '\t':
			i++
			continue
		case c == '\\' && strings.HasPrefix(text[i+1:], "\n"):
			i += 2
			continue
		case c == '#':
			for i < len(text) && text[i] != '\n' {
				i++
			}
			continue
		case c == '"' || c == '\'':
			t, i = quotedAt(text, i)
			tokens = append(tokens, t)
			continue
		case isWordByte(c):
			for t.end < len(text) && isWordByte(text[t.end]) {
				t.end++
			}
			t.kind = word
			if c >= '0' && c <= '9' {
				t.kind = number
			}
		}
		tokens = append(tokens, t)
		i = t.end
	}
	return tokens
}

func isWordByte(c byte) bool {
	return c == '_' || c >= 0x80 || c >= '0' && c <= '9' || c|0x20 >= 'a' && c|0x20 <= 'z'
}

func quotedAt(text string, i int) (t token, next int) {
	quote := text[i : i+1]
	if triple := strings.Repeat(quote, 3); strings.HasPrefix(text[i:], triple) {
		quote = triple
	}
	t = token{kind: quoted, start: i + len(quote)}
	for t.end = t.start; t.end < len(text); t.end++ {
		switch {
		case text[t.end] == '\\' && t.end+1 < len(text):
			t.end++
		case strings.HasPrefix(text[t.end:], quote):
			return t, t.end + len(quote)
		case text[t.end] == '\n' && len(quote) == 1:
			return t, t.end
		}
	}
	return t, t.end
}
