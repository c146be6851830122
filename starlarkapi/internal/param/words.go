package param

import (
	"strconv"
	"strings"

	"github.com/starprov/starprov/runtime"
)

// QuotedChoices is [OneOf] with each word in quotes.
func QuotedChoices(choices []string) string {
	quoted := make([]string, len(choices))
	for i, choice := range choices {
		quoted[i] = strconv.Quote(choice)
	}
	return OneOf(quoted)
}

// OneOf joins words as "a, b or c".
func OneOf(words []string) string {
	if len(words) < 2 {
		return strings.Join(words, "")
	}
	return strings.Join(words[:len(words)-1], ", ") + " or " + words[len(words)-1]
}

// HasWord reports whether word is one of words, which have a space between them.
func HasWord(words, word string) bool {
	for candidate := range strings.SplitSeq(words, " ") {
		if candidate == word {
			return true
		}
	}
	return false
}

// DescribeKind names a result of deferred.TypeOf for a sentence: "an int".
func DescribeKind(kind string) string {
	switch kind {
	case "":
		return "a deferred value"
	case "NoneType":
		return "None"
	case "builtin_function_or_method":
		return "a function"
	}
	return WithArticle(kind)
}

// WithArticle puts "a" or "an" before noun.
func WithArticle(noun string) string {
	if strings.ContainsAny(noun[:1], "aeiou") {
		return "an " + noun
	}
	return "a " + noun
}

// KindName names the type of v as a script sees it, to which a path is a string.
func KindName(v runtime.Value) string {
	if v.Kind() == runtime.KindPath {
		return "string"
	}
	return v.Kind().String()
}
