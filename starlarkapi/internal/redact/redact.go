// Package redact hides the literals of a script that are, or look like, secrets.
//
// It works on text rather than on a syntax tree, since the line that an error quotes may not parse.
// Each hidden character becomes "*", so lines and columns stay as they are.
package redact

import (
	"cmp"
	"slices"
	"strconv"
	"strings"
	"unicode/utf8"
)

type tokenKind uint8

const (
	word tokenKind = iota
	number
	quoted
	punctuation
)

// token is a piece of the source. For a quoted string, start and end bound its content.
type token struct {
	kind       tokenKind
	start, end int
}

// Source returns a script's text with these hidden: literals in secret(...), the default of a
// secret var, literals given to a password-like name, and the credentials in URLs.
func Source(text string) string {
	s := scanner{text: text, tokens: tokenize(text)}
	for i, t := range s.tokens {
		switch name := s.spelling(i); {
		case t.kind == word && name == "secret" && s.is(i+1, "("):
			s.hideUntil(i+2, "")
		case t.kind == word && name == "var" && s.is(i+1, "("):
			s.hideSecretDefault(i + 2)
		case (t.kind == word && s.is(i+1, "=") || t.kind == quoted && (s.is(i+1, ":") || s.is(i+1, "]") && s.is(i+2, "="))) && isSecretName(name):
			s.hideValue(i)
		case t.kind == quoted:
			s.hideCredentials(t)
		}
	}
	return s.result()
}

func isSecretName(name string) bool {
	name = strings.ToLower(name)
	return slices.ContainsFunc([]string{"password", "passwd", "passphrase", "secret", "token", "private_key", "secret_key", "api_key", "access_key"},
		func(suffix string) bool { return strings.HasSuffix(name, suffix) })
}

type scanner struct {
	text   string
	tokens []token
	hidden []bool // for each byte; nil while there is none
	// work counts the tokens looked at, so that deep nesting cannot make the scan quadratic.
	work int
}

func (s *scanner) spelling(i int) string { return s.text[s.tokens[i].start:s.tokens[i].end] }

func (s *scanner) is(i int, spelling string) bool {
	return i < len(s.tokens) && s.tokens[i].kind != quoted && s.spelling(i) == spelling
}

// end returns the first token from i on that closes the bracket around i, or is one of stops outside inner brackets.
func (s *scanner) end(i int, stops string) int {
	if s.work > 50*len(s.tokens) {
		s.hide(0, len(s.text))
		return i
	}
	for depth := 0; i < len(s.tokens); i++ {
		s.work++
		if s.tokens[i].kind != punctuation {
			continue
		}
		switch mark := s.spelling(i); {
		case mark == "(", mark == "[", mark == "{":
			depth++
		case mark == ")", mark == "]", mark == "}":
			depth--
			if depth < 0 {
				return i
			}
		case depth == 0 && strings.Contains(stops, mark):
			return i
		}
	}
	return i
}

func (s *scanner) hideUntil(i int, stops string) {
	for end := s.end(i, stops); i < end; i++ {
		t := s.tokens[i]
		isName := i >= 2 && s.is(i-1, "(") && (s.is(i-2, "var") || s.is(i-2, "read_file") || s.is(i-2, "path"))
		if (t.kind == quoted || t.kind == number) && !isName {
			s.hide(t.start, t.end)
		}
	}
}

// hideValue hides what is given to the name at i.
func (s *scanner) hideValue(i int) {
	for i += 2; s.is(i, "\n") || s.is(i, "="); {
		i++
	}
	s.hideUntil(i, ",;\n")
}

func (s *scanner) hideSecretDefault(first int) {
	end := s.end(first, "")
	isSecret := first < len(s.tokens) && isSecretName(s.spelling(first))
	for i := first; i < end; i++ {
		isSecret = isSecret || s.is(i, "secret") && s.is(i+1, "=") && !s.is(i+2, "False") || s.is(i, "True") && !s.is(i-1, "=")
	}
	for i := s.end(first, ",") + 1; isSecret && i < end; i = s.end(i, ",") + 1 {
		for s.is(i, "\n") {
			i++
		}
		if !s.is(i, "help") && !s.is(i, "type") {
			s.hideUntil(i, ",")
		}
	}
}

// hideCredentials hides the user and password of each URL in a string. An SSH user alone is no secret.
func (s *scanner) hideCredentials(t token) {
	for at := t.start; ; {
		i := strings.Index(s.text[at:t.end], "://")
		if i < 0 {
			return
		}
		scheme := s.text[at : at+i]
		at += i + len("://")
		authority := s.text[at:t.end]
		if end := strings.IndexAny(authority, "/ \n"); end >= 0 {
			authority = authority[:end]
		}
		length := strings.LastIndexByte(authority, '@')
		if length > 0 && (strings.Contains(authority[:length], ":") || !strings.HasSuffix(scheme, "ssh")) {
			s.hide(at, at+length)
		}
	}
}

func (s *scanner) hide(start, end int) {
	if s.hidden == nil {
		s.hidden = make([]bool, len(s.text))
	}
	if start == 0 && end == len(s.text) && s.hidden[0] {
		return
	}
	for i := start; i < end; i++ {
		s.hidden[i] = true
	}
}

func (s *scanner) result() string {
	if s.hidden == nil {
		return s.text
	}
	var out strings.Builder
	for i, r := range s.text {
		if s.hidden[i] && r != '\n' {
			r = '*'
		}
		out.WriteRune(r)
	}
	return out.String()
}

// Texts returns a replacer that hides each line of secrets wherever it stands. Lines of fewer than
// four characters are left, since hiding them would garble the text and give them away.
func Texts(secrets []string) *strings.Replacer {
	var lines []string
	for _, secret := range secrets {
		for line := range strings.Lines(secret) {
			line = strings.TrimSpace(line)
			if len(line) >= 4 {
				quoted := strconv.Quote(line)
				lines = append(lines, line, quoted[1:len(quoted)-1])
			}
		}
	}
	slices.SortFunc(lines, func(a, b string) int { return cmp.Or(len(b)-len(a), strings.Compare(a, b)) })
	var pairs []string
	for _, line := range slices.Compact(lines) {
		pairs = append(pairs, line, strings.Repeat("*", utf8.RuneCountInString(line)))
	}
	if len(pairs) == 2 { // for one pair alone, a Replacer takes quadratic time to prepare
		pairs = append(pairs, pairs...)
	}
	return strings.NewReplacer(pairs...)
}
