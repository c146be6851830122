package helpers

import (
	"cmp"
	"fmt"
	"regexp"
	"sync/atomic"

	"go.starlark.net/starlark"

	"github.com/starprov/starprov/starlarkapi/internal/deferred"
	"github.com/starprov/starprov/starlarkapi/internal/eval"
	"github.com/starprov/starprov/starlarkapi/internal/param"
)

// maxPattern bounds a regular expression, whose size multiplies the time of a search.
const maxPattern = 4 << 10

// stepsPerByte is what a search with a short pattern may cost, if no plain text in that lets it skip ahead.
const stepsPerByte = 5

// mostPlaces bounds the matches of one search, times their groups.
const mostPlaces = 1 << 22

// regexRun is a function of the module re, once its pattern is compiled.
type regexRun func(c *eval.Call, pattern *regexp.Regexp) (starlark.Value, error)

func regexBuiltins() []eval.Builtin {
	var recent recentPatterns
	pattern := param.Required("pattern", param.String, "What to look for, written as for Go or RE2.")
	text := textParam("Where to look.")
	// anchored is the format of the pattern that is run.
	helper := func(b eval.Builtin, result, anchored string, run regexRun) eval.Builtin {
		b.Yields = true
		return eval.Helper(b, result, func(c *eval.Call) (starlark.Value, error) {
			compiled, err := recent.prepare(c, anchored)
			if err != nil {
				return nil, err
			}
			return run(c, compiled)
		})
	}
	finder := func(name, anchored, doc, example string) eval.Builtin {
		return helper(eval.Builtin{
			Name: name, Doc: doc, Params: []param.Param{pattern, text}, Example: example,
			Returns: "a list of the match and its groups, or `None`",
		}, "", anchored, firstMatch)
	}
	return []eval.Builtin{
		finder("re.search", "%s", "Finds the first match of a regular expression. Flags such as `(?i)` go in the pattern, and without `(?m)`, `$` is only the very end.",
			`re.search(r"nginx/([0-9.]+)", "nginx version: nginx/1.22.1")[1]`),
		finder("re.match", `\A(?:%s)`, "Matches a regular expression at the start of a text.", `re.match(r"(\d+)\.(\d+)", "16.4 (Debian)")[1]`),
		finder("re.fullmatch", `\A(?:%s)\z`, "Matches a regular expression against the whole of a text.", `re.fullmatch(r"[a-z][a-z0-9-]*", "web-1") != None`),
		helper(eval.Builtin{
			Name: "re.findall", Doc: "Finds each match of a regular expression. An empty match right after another is passed over.",
			Returns: "a list of the matches; if the pattern has one group, of its texts; if it has more, of a list of them for each match",
			Params:  []param.Param{pattern, text}, Example: `re.findall(r"\d+", "80, 443")`,
		}, "list", "%s", findAll),
		helper(eval.Builtin{
			Name: "re.sub", Doc: "Replaces the matches of a regular expression.", Returns: "a string",
			Params: []param.Param{
				pattern,
				param.Required("replacement", param.String, "Text in which `\\1` to `\\9` and `\\g<name>` stand for groups, `\\n` and `\\t` for a line end and a tab, and `\\\\` for a backslash."),
				text,
				param.Option("count", param.Count, "Replaces only this many, if it is not 0.").WithDefault("0"),
			},
			Example: `re.sub(r"(\w+)@(\w+)", r"\2/\1", "ann@web")`,
		}, "string", "%s", substitute),
		helper(eval.Builtin{
			Name: "re.split", Doc: "Cuts a text at the matches of a regular expression.", Returns: "a list of the parts, with the texts of the pattern's groups between them",
			Params:  []param.Param{pattern, text, param.Option("maxsplit", param.Count, "Cuts only this many times, if it is not 0.").WithDefault("0")},
			Example: `re.split(r"[,\s]+", "web1, web2 web3")`,
		}, "list", "%s", split),
		eval.Helper(eval.Builtin{
			Name: "re.escape", Yields: true, Doc: "Makes the pattern that matches exactly a text.", Returns: "a string",
			Params: []param.Param{textParam("What to match.")}, Example: `re.escape("10.0.0.1")`,
		}, "string", func(c *eval.Call) (starlark.Value, error) {
			return starlark.String(regexp.QuoteMeta(c.Text("text"))), nil
		}),
	}
}

// prepare compiles the argument pattern, and charges for a search of the argument text.
func (r *recentPatterns) prepare(c *eval.Call, anchored string) (*regexp.Regexp, error) {
	pattern := c.Text("pattern")
	if len(pattern) > maxPattern {
		return nil, c.Errorf("pattern", "pattern is longer than the limit of %d KiB", maxPattern>>10).Safe()
	}
	compiled, err := r.compile(pattern) // alone first, since the anchors' parentheses would mend "a)(b"
	if err == nil && anchored != "%s" {
		compiled, err = r.compile(fmt.Sprintf(anchored, pattern))
	}
	if err != nil {
		return nil, c.Errorf("pattern", "%v", err).Hint("it has no look-around and no back-references")
	}
	return compiled, c.Engine.Charge(len(c.Text("text")) * (stepsPerByte + len(pattern)/32))
}

// recentPatterns keeps the last few patterns, since loops over lines and hosts use the same ones many times.
type recentPatterns struct {
	kept  [16]atomic.Pointer[regexp.Regexp]
	count atomic.Uint32
}

func (r *recentPatterns) compile(pattern string) (*regexp.Regexp, error) {
	for i := range r.kept {
		if compiled := r.kept[i].Load(); compiled != nil && compiled.String() == pattern {
			return compiled, nil
		}
	}
	compiled, err := regexp.Compile(pattern)
	if err == nil {
		r.kept[r.count.Add(1)%uint32(len(r.kept))].Store(compiled)
	}
	return compiled, err
}

// groupsOf returns the match and then its groups, with absent for one that took no part.
func groupsOf(text string, places []int, absent starlark.Value) (groups []starlark.Value) {
	for i := 0; i < len(places); i += 2 {
		if places[i] < 0 {
			groups = append(groups, absent)
		} else {
			groups = append(groups, starlark.String(text[places[i]:places[i+1]]))
		}
	}
	return groups
}

func firstMatch(c *eval.Call, pattern *regexp.Regexp) (starlark.Value, error) {
	places := pattern.FindStringSubmatchIndex(c.Text("text"))
	if places == nil {
		return starlark.None, nil
	}
	return starlark.NewList(groupsOf(c.Text("text"), places, starlark.None)), nil
}

// allMatches returns the places of the first count matches, or with 0 of all. Each one makes about cost items.
func allMatches(c *eval.Call, pattern *regexp.Regexp, count, cost int) ([][]int, error) {
	limit := mostPlaces / (pattern.NumSubexp() + cost)
	matches := pattern.FindAllStringSubmatchIndex(c.Text("text"), min(cmp.Or(count, limit+1), limit+1))
	if len(matches) > limit {
		return nil, c.Errorf("pattern", "the pattern matches more than %d times, which is the limit", limit).Safe()
	}
	return matches, c.Engine.Charge(len(matches) * (pattern.NumSubexp() + cost))
}

// listedMatches is allMatches for a list of them and their groups. It looks no further than is needed to refuse that.
func listedMatches(c *eval.Call, pattern *regexp.Regexp, count int) ([][]int, error) {
	items := 1 + pattern.NumSubexp()
	tooMany := deferred.MaxItems/items + 1
	matches, err := allMatches(c, pattern, min(cmp.Or(count, tooMany), tooMany), 1)
	return matches, cmp.Or(err, c.Engine.ReserveItems(len(matches)*items))
}

func findAll(c *eval.Call, pattern *regexp.Regexp) (starlark.Value, error) {
	matches, err := listedMatches(c, pattern, 0)
	if err != nil {
		return nil, err
	}
	found := make([]starlark.Value, len(matches))
	for i, places := range matches {
		groups := groupsOf(c.Text("text"), places, starlark.String(""))
		found[i] = groups[len(groups)-1]
		if pattern.NumSubexp() > 1 {
			found[i] = starlark.NewList(groups[1:])
		}
	}
	return starlark.NewList(found), nil
}

func split(c *eval.Call, pattern *regexp.Regexp) (starlark.Value, error) {
	matches, err := listedMatches(c, pattern, c.Number("maxsplit", 0))
	if err != nil {
		return nil, err
	}
	text := c.Text("text")
	var parts []starlark.Value
	end := 0
	for _, places := range matches {
		parts = append(parts, starlark.String(text[end:places[0]]))
		parts = append(parts, groupsOf(text, places[2:], starlark.None)...)
		end = places[1]
	}
	return starlark.NewList(append(parts, starlark.String(text[end:]))), nil
}
