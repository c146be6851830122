package deferred

import (
	"cmp"
	"regexp"
	"strings"

	"github.com/starprov/starprov/runtime"
)

// interpreterHints explains the errors that the interpreter words itself. The first match counts.
var interpreterHints = [...]struct{ pattern, hint string }{
	{typeName, "a " + typeName + " is not known until apply;\n" + waitHint("value")},
	{`frozen`, "a value cannot change once its file is loaded, or once deferred work holds it;\nchange a copy, such as list(x) or dict(x)"},
	{`called recursively`, "Starlark has no recursion; use a loop"},
	{`during iteration$`, "loop over a copy, such as list(x)"},
	{`referenced before assignment$`, "give it a value before this line; a function that assigns a name cannot read the outer one"},
	{`^unknown binary op: .*NoneType|^NoneType |NoneType.* not implemented$`, "a value is None; look for a function that returns nothing"},
	{`^unknown binary op: (.*resource|.*task)`, "use one of its attributes, such as .id or .stdout"},
	{`^unknown binary op: (.*step|dict \+ dict)`, "join steps as [a, b] + more, and dicts as a | b"},
	{`^unknown binary op: (string \+ |\w+ \+ string)`, `use str(x), or "%s" % x`},
	{`^unknown (binary|unary) op: |^\w+ [<>]=? \w+ not implemented$`, "convert one side with str(x), int(x) or list(x)"},
	{`^string value is not iterable$`, "use text.split(), text.splitlines() or text.elems(), or put it in a list"},
	{`^int value is not iterable$`, "use range(n)"},
	{`not iterable$|has no len$`, "a list, a tuple or a dict is needed here"},
	{`in sequence assignment$|values to unpack`, "there must be one value for each name; for a dict's keys and values, use .items()"},
	{`index .* out of range`, "indexes start at 0, and -1 is the last; check len(x) first"},
	{`format requires|for format string$|^unknown conversion|^incomplete format`, "each %s or %d takes one value, and %% is a percent sign; there are no widths, as in %02d"},
	{`^format: `, "each {} takes one value, and {{ and }} are braces"},
	{`^invalid call of non-function`, "look for a name that is assigned twice, or a missing comma"},
	{`^can't assign to \.`, "give it as an argument when the value is made"},
	{`^unhashable`, "a key must be a string, a number or a tuple"},
	{`^duplicate key`, "remove one of them"},
	{`by zero$`, "check the divisor first"},
	{`^(int|float): invalid`, "the text must be a number and nothing else; strip() removes spaces"},
	{`^\w+: .*got \w+.*, want `, "convert it with str(x), int(x) or list(x)"},
}

func interpreterHint(message string) string {
	for _, known := range interpreterHints {
		if regexp.MustCompile(known.pattern).MatchString(message) {
			return known.hint
		}
	}
	return ""
}

// explainCall handles arguments that do not fit a script's function, which the interpreter places in
// the function. It returns the frames from the call on.
func (e *Engine) explainCall(diagnostic *runtime.Diagnostic, frames []runtime.Pos) []runtime.Pos {
	misfit := regexp.MustCompile(`^function (\S+) (?:accepts|missing|got multiple|got an unexpected keyword argument "(.*?)")`).FindStringSubmatch(diagnostic.Summary)
	if misfit == nil || len(frames) < 2 {
		return frames
	}
	function, start := e.functionAround(misfit[1], frames[0])
	if function == nil {
		return frames
	}
	diagnostic.Summary, _, _ = strings.Cut(diagnostic.Summary, " (did you mean")
	diagnostic.Hint = "it takes " + cmp.Or(strings.Join(function.parameters, ", "), "nothing")
	if misfit[2] != "" {
		diagnostic.Hint = cmp.Or(runtime.DidYouMean(misfit[2], function.parameters), diagnostic.Hint)
	}
	if !IsStandard(frames[0]) {
		diagnostic.Notes = append(diagnostic.Notes, runtime.Note{Pos: start, Text: "it is defined here"})
	}
	return frames[1:]
}

// functionAround finds the last function of a name that starts by pos, in the files that e or its
// parents have run, and where it starts.
func (e *Engine) functionAround(name string, pos runtime.Pos) (found *uses, start runtime.Pos) {
	for e != nil && e.units[pos.File] == nil {
		e = e.parent
	}
	if e == nil {
		return nil, start
	}
	order := func(a, b runtime.Pos) int { return cmp.Or(a.Line-b.Line, a.Column-b.Column) }
	for place, function := range e.units[pos.File].uses {
		at := runtime.Pos{File: pos.File, Line: int(place.Line), Column: int(place.Column)}
		if function.name == name && order(at, pos) <= 0 && order(at, start) > 0 {
			found = function
			start = at
		}
	}
	return found, start
}
