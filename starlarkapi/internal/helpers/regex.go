package helpers

import (
	"regexp"
	"sync/atomic"

	"go.starlark.net/starlark"

	"github.com/starprov/starprov/starlarkapi/internal/eval"
	"github.com/starprov/starprov/starlarkapi/internal/param"
)

// maxPattern bounds a regular expression, whose size multiplies the time of a search.
const maxPattern = 4 << 10

func regexBuiltin() eval.Builtin {
	var recent recentPatterns
	return eval.Helper(eval.Builtin{
		Name: "regex_search", Yields: true,
		Doc:     "Finds the first match of a regular expression, written as for Go or RE2.",
		Returns: "a list of the match and its groups, or `None`",
		Params:  []param.Param{param.Required("pattern", param.String, "What to look for."), textParam("Where to look.")},
		Example: `regex_search(r"nginx/([0-9.]+)", "nginx version: nginx/1.22.1")[1]`,
	}, "", func(c *eval.Call) (starlark.Value, error) {
		compiled, err := recent.prepare(c)
		if err != nil {
			return nil, err
		}
		return groupsOf(compiled, c.Text("text")), nil
	})
}

// prepare compiles the argument pattern, and charges for a search of the argument text.
func (r *recentPatterns) prepare(c *eval.Call) (*regexp.Regexp, error) {
	pattern := c.Text("pattern")
	if len(pattern) > maxPattern {
		return nil, c.Errorf("pattern", "pattern is longer than the limit of %d KiB", maxPattern>>10).Safe()
	}
	compiled, err := r.compile(pattern)
	if err != nil {
		return nil, c.Errorf("pattern", "%v", err).Hint("it has no look-around and no back-references")
	}
	return compiled, c.Engine.Charge(len(c.Text("text")) / 16 * (1 + len(pattern)/16))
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

func groupsOf(pattern *regexp.Regexp, text string) starlark.Value {
	places := pattern.FindStringSubmatchIndex(text)
	if places == nil {
		return starlark.None
	}
	var groups []starlark.Value
	for i := 0; i < len(places); i += 2 {
		if places[i] < 0 {
			groups = append(groups, starlark.None)
		} else {
			groups = append(groups, starlark.String(text[places[i]:places[i+1]]))
		}
	}
	return starlark.NewList(groups)
}
