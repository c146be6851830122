package jinja

import (
	"strings"
	"unicode"
	"unicode/utf8"

	"go.starlark.net/starlark"

	"github.com/starprov/starprov/starlarkapi/internal/jinja/pyre"
)

func textFilters() functions {
	return functions{
		"string": {"", func(r *run, c *call) value {
			if is[markup](c.subject) {
				return c.subject
			}
			return starlark.String(r.str(c.subject))
		}},
		"upper":      {"", changesText(upper)},
		"lower":      {"", changesText(lower)},
		"capitalize": {"", changesText(capitalize)},
		"title":      {"", changesText(title)},
		"trim":       {"chars?", stripping(strings.TrimFunc)},
		"split":      {"sep? maxsplit?", splitText},
		"format":     {"* **", formatFilter},
		"truncate":   {"length? killwords? end? leeway?", truncate},
		"quote":      {"", shellQuote},
		"pprint":     {"", prettyPrint},
		"replace": {"old new count?", func(r *run, c *call) value {
			return starlark.String(r.replace(r.str(c.subject), r.str(c.get("old")), r.str(c.get("new")), c.optionalInt("count", -1)))
		}},
		"center": {"width?", func(r *run, c *call) value {
			return starlark.String(r.center(r.str(c.subject), c.int("width", 80), " "))
		}},
		"wordcount": {"", func(r *run, c *call) value {
			count := 0
			for range strings.FieldsFuncSeq(r.str(c.subject), func(c rune) bool { return !isWordCharacter(c) }) {
				count++
			}
			return starlark.MakeInt(count)
		}},
	}
}

func isWordCharacter(c rune) bool { return c == '_' || unicode.IsLetter(c) || unicode.IsNumber(c) }

// title, unlike the method, leaves the letter after an apostrophe alone.
func title(text string) string {
	return eachWord(text, func(c rune) bool { return !pyre.IsSpace(c) && !strings.ContainsRune("-({[<", c) }, func(word string) string {
		_, size := utf8.DecodeRuneInString(word)
		return upper(word[:size]) + lower(word[size:])
	})
}

func formatFilter(r *run, c *call) value {
	switch {
	case is[markup](c.subject):
		c.wrongType(subjectName, "a plain string")
	case len(c.keywords) == 0:
		return r.percent(r.str(c.subject), newTuple(c.positional...))
	case len(c.positional) > 0:
		c.fail("either all arguments have names, or none")
	}
	return r.percent(r.str(c.subject), keywordDict(c.keywords))
}

// plainText returns a string that is not markup, which Python would escape other text for.
func (c *call) plainText(name string) string {
	if is[markup](c.get(name)) {
		c.wrongType(name, "a plain string")
	}
	return c.text(name)
}

func truncate(r *run, c *call) value {
	characters := r.characters(starlark.String(c.plainText(subjectName)))
	length, leeway, end := c.int("length", 255), c.optionalInt("leeway", 5), "..."
	if c.get("end") != nil {
		end = c.plainText("end")
	}
	room := length - utf8.RuneCountInString(end)
	if room < 0 || leeway < 0 {
		c.fail("the length must have room for the end, and the leeway cannot be negative")
	}
	if len(characters) <= length+leeway {
		return c.subject
	}
	kept := string(characters[:room])
	if space := strings.LastIndexByte(kept, ' '); space >= 0 && !c.flag("killwords", false) {
		kept = kept[:space]
	}
	return starlark.String(kept + end)
}

const lettersAndDigits = "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789"

func shellQuote(r *run, c *call) value {
	text := ""
	if c.subject != starlark.None {
		text = r.str(c.subject)
	}
	if is[markup](c.subject) {
		c.wrongType(subjectName, "a plain string")
	}
	if text != "" && strings.Trim(text, lettersAndDigits+"_@%+=:,./-") == "" {
		return starlark.String(text)
	}
	return starlark.String("'" + r.replace(text, "'", `'"'"'`, -1) + "'")
}

// prettyPrint takes only what is not a list or dict: Ansible's own types decide how those come out.
func prettyPrint(r *run, c *call) value {
	const width = 80
	text := r.repr(c.subject)
	if is[*list](c.subject) || is[*dict](c.subject) || utf8.RuneCountInString(text) > width {
		panic(c.errorf("only a short string or a number is supported").withHint("use to_nice_json or to_nice_yaml"))
	}
	return starlark.String(text)
}
