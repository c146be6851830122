package jinja

import (
	"strings"

	"go.starlark.net/starlark"

	"github.com/starprov/starprov/starlarkapi/internal/jinja/pyre"
)

func regexFilters() functions {
	return functions{
		"regex_replace": {"pattern? replacement? ignorecase? multiline? count? mandatory_count?", regexReplace},
		"regex_search":  {"pattern / * ignorecase? multiline?", regexSearch},
		"regex_findall": {"pattern / multiline? ignorecase?", regexFindAll},
		"regex_escape":  {"re_type?", regexEscape},
	}
}

func regexTests() functions {
	return functions{
		"match":  {"pattern? ignorecase? multiline?", regexTest},
		"search": {"pattern? ignorecase? multiline?", regexTest},
		"regex":  {"pattern? ignorecase? multiline? match_type?", regexTest},
	}
}

type patternKey struct {
	text  string
	flags pyre.Flags
}

// pattern parses the arguments pattern, ignorecase and multiline.
func (r *run) pattern(c *call) *pyre.Pattern {
	const longest = 1 << 16
	key := patternKey{text: c.textOr("pattern", "")}
	if c.flag("ignorecase", false) {
		key.flags |= pyre.IgnoreCase
	}
	if c.flag("multiline", false) {
		key.flags |= pyre.Multiline
	}
	if known := r.patterns[key]; known != nil {
		return known
	}
	if len(key.text) > longest {
		c.fail("the pattern is longer than %d bytes, which is the limit", longest)
	}
	r.charge(10 * len(key.text))
	pattern, err := pyre.Compile(key.text, key.flags)
	if err != nil {
		c.fail("%.80q is not a regular expression: %v", key.text, err)
	}
	r.patterns[key] = pattern
	return pattern
}

// matches returns the first limit matches, or all if that is 0.
func (r *run) matches(c *call, text string, anchoring pyre.Anchoring, limit int) (all []pyre.Match) {
	err := r.pattern(c).Each(text, anchoring, r.charge, func(match pyre.Match) bool {
		all = append(all, match)
		r.countItems(len(all))
		return len(all) != limit
	})
	if err != nil {
		c.fail("cannot match the pattern: %s", err)
	}
	return all
}

func regexTest(r *run, c *call) value {
	kind := c.name
	if kind == "regex" {
		kind = c.choice("match_type", "search", "match", "fullmatch")
	}
	anchoring := map[string]pyre.Anchoring{"search": pyre.Anywhere, "match": pyre.AtStart, "fullmatch": pyre.Whole}[kind]
	return starlark.Bool(len(r.matches(c, r.str(c.subject), anchoring, 1)) > 0)
}

func regexReplace(r *run, c *call) value {
	replacement := c.textOr("replacement", "")
	r.charge(len(replacement))
	parts, err := r.pattern(c).Replacement(replacement)
	if err != nil {
		c.fail("%.80q is not a replacement: %v", replacement, err)
	}
	if c.int("count", 0) < 0 {
		c.fail("the count cannot be negative")
	}
	text, out, end := r.str(c.subject), r.newBuffer(), 0
	matches := r.matches(c, text, pyre.Anywhere, c.int("count", 0))
	if wanted := c.int("mandatory_count", 0); wanted != 0 && wanted != len(matches) {
		c.fail("the pattern matches %v times, not %v", len(matches), wanted)
	}
	for _, match := range matches {
		out.write(text[end:match[0]])
		end = match[1]
		for _, part := range parts {
			out.write(part.Text)
			if part.Group >= 0 {
				group, _ := match.Text(text, part.Group)
				out.write(group)
			}
		}
	}
	out.write(text[end:])
	return out.value()
}

func regexSearch(r *run, c *call) value {
	var groups []int
	for _, argument := range c.positional[1:] {
		groups = append(groups, groupNumber(c, r.pattern(c), argument))
	}
	text := r.str(c.subject)
	matches := r.matches(c, text, pyre.Anywhere, 1)
	if len(matches) == 0 {
		return starlark.None
	}
	group := func(number int) value {
		if found, tookPart := matches[0].Text(text, number); tookPart {
			return starlark.String(found)
		}
		return starlark.None
	}
	if len(groups) == 0 {
		return group(0)
	}
	result := &list{}
	for _, number := range groups {
		result.items = append(result.items, group(number))
	}
	return result
}

// groupNumber reads \1 or \g<name>.
func groupNumber(c *call, pattern *pyre.Pattern, argument value) int {
	text, _ := asText(argument)
	number := -1
	if name, found := strings.CutPrefix(text, `\g<`); found && strings.HasSuffix(name, ">") {
		number = pattern.Group(strings.TrimSuffix(name, ">"))
	} else if digits, found := strings.CutPrefix(text, `\`); found {
		number = (&scanner{digits}).number()
	}
	if number < 0 || number > pattern.Groups() {
		panic(c.errorf("%q is not a group of the pattern", text).withHint(`name one as '\\1' or '\\g<name>'`))
	}
	return number
}

func regexFindAll(r *run, c *call) value {
	text, groups := r.str(c.subject), r.pattern(c).Groups()
	result := &list{}
	for _, match := range r.matches(c, text, pyre.Anywhere, 0) {
		var found []value
		for number := min(1, groups); number <= groups; number++ {
			group, _ := match.Text(text, number)
			found = r.grown(found, starlark.String(group))
		}
		if len(found) == 1 {
			result.items = append(result.items, found[0])
		} else {
			result.items = append(result.items, newTuple(found...))
		}
	}
	return result
}

func regexEscape(r *run, c *call) value {
	special := "()[]{}?*+-|^$\\.&~# \t\n\r\v\f"
	if c.choice("re_type", "python", "posix_basic") == "posix_basic" {
		special = `].[^$*\`
	}
	return starlark.String(r.escapeEach(r.str(c.subject), func(character rune) string {
		if !strings.ContainsRune(special, character) {
			return ""
		}
		return `\` + string(character)
	}))
}
