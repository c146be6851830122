package source

import (
	"errors"
	"fmt"
	"regexp"
	"strings"

	"go.starlark.net/syntax"

	"github.com/starprov/starprov/runtime"
	"github.com/starprov/starprov/starlarkapi/internal/deferred"
	"github.com/starprov/starprov/starlarkapi/internal/redact"
	"github.com/starprov/starprov/starlarkapi/internal/rewrite"
)

const (
	// MaxScriptSize is the size of the largest script or template.
	MaxScriptSize = 2 << 20
	// MaxErrors is how many errors one evaluation reports.
	MaxErrors = 100
)

// FileOptions returns the dialect of Starlark that scripts are written in.
func FileOptions() *syntax.FileOptions {
	return &syntax.FileOptions{Set: true, TopLevelControl: true, GlobalReassign: true}
}

// Parse decodes a script as [DecodeText] does, and parses it with its comments, within the limits on
// size and nesting. name is for positions. Its error is a *[runtime.Diagnostic].
func Parse(name string, source []byte) (text string, file *syntax.File, err error) {
	text, err = DecodeScript(name, source)
	if err != nil {
		return "", nil, err
	}
	// Attaching comments walks the tree by recursion, so its depth is checked first.
	file, err = FileOptions().Parse(name, text, 0)
	if err == nil {
		_, err = rewrite.File(file)
	}
	if err == nil {
		file, err = FileOptions().Parse(name, text, syntax.RetainComments)
	}
	if err != nil {
		return text, nil, ExplainSyntax(err, text)[0]
	}
	return text, file, nil
}

// DecodeScript is [DecodeText] for the script with the given name.
func DecodeScript(name string, source []byte) (string, error) {
	if len(source) > MaxScriptSize {
		return "", ScriptTooLarge(name)
	}
	text, err := DecodeText(source)
	if problem, ok := errors.AsType[*runtime.Diagnostic](err); ok {
		problem.Pos.File = name
	}
	return strings.ReplaceAll(text, "\r", "\n"), err // the parser takes a lone CR as a line end too
}

// ScriptTooLarge is the error for a script beyond [MaxScriptSize].
func ScriptTooLarge(name string) error {
	return &runtime.Diagnostic{
		Pos: runtime.Pos{File: name}, Summary: fmt.Sprintf("this script is larger than the limit of %d MiB", MaxScriptSize>>20),
		Hint: "keep data in a file of its own, and use json.decode(read_file(...)); or split the script with load(...)",
	}
}

// syntaxHints pairs a pattern of a line that does not parse, usually a habit from another language, with
// what to write instead. The first match counts.
var syntaxHints = [...]struct{ pattern, hint string }{
	{`\b[rR]?[fF][rR]?["']`, `Starlark has no f-strings; write "%s:%d" % (host, port) or "{}:{}".format(host, port)`},
	{`^\s*(import|from)\s`, `use load("file.star", "name")`},
	{`^\s*while\b`, "Starlark has no while; use `for _ in range(n)` with break"},
	{`^\s*(try|except|finally|raise)\b`, "Starlark has no exceptions; fail(message) stops the script"},
	{`^\s*class\s`, "Starlark has no classes; use struct(...) and functions"},
	{`^\s*(global|nonlocal)\s`, "a function cannot assign outer names; return the value, or change a list or dict"},
	{`^\s*del\s`, "use x.pop(key)"},
	{`^\s*(resource|variable|provider|data|module|output)\s+"`, "this looks like Terraform; a script calls functions, as in instance(\"web\", ssh(\"host\"))"},
	{`\sis\s`, "use == or != instead of `is`"},
	{`[“”‘’]`, `use straight quotes: " or '`},
	{"\u00a0", "there is a no-break space on this line; type an ordinary one"},
	{`&&|\|\|`, "outside a string, use `and` and `or`"},
	{`\w\s*\*\*\s*\w`, "use math.pow(x, y)"},
	{`^\s*(if|elif|else|for|def)\b[^:]*$`, "end the line with a colon"},
}

// ExplainSyntax gives each of the parser's errors its line of text and a hint.
func ExplainSyntax(err error, text string) []*runtime.Diagnostic {
	lines := strings.Split(text, "\n")
	shown := strings.Split(redact.Source(text), "\n")
	problems := deferred.SyntaxErrors(err)
	problems = problems[:min(len(problems), MaxErrors)]
	for _, problem := range problems {
		at := &problem.Pos
		if strings.HasPrefix(problem.Summary, "got newline") && at.Column == 1 && at.Line > 1 { // the scanner has passed it
			at.Line, at.Column = at.Line-1, len([]rune(lines[at.Line-2]))+1
		}
		line := ""
		if at.Line > 0 && at.Line <= len(lines) {
			line, problem.Source = lines[at.Line-1], Quotable(shown[at.Line-1])
		}
		problem.Hint = syntaxHint(problem.Summary, Quotable(line))
	}
	return problems
}

func syntaxHint(message, line string) string {
	switch {
	case strings.Contains(message, "escape"):
		return `write \\ for a backslash, or use a raw string: r"C:\temp"`
	case strings.Contains(message, "in string"):
		return `close the quote; a string of several lines takes triple quotes, """like this"""`
	case strings.Contains(message, "indent"):
		return "indent all the lines of a block alike, and only after a colon"
	case strings.Contains(message, "chained or nested"), strings.Contains(message, "nesting"):
		return "name the parts, or put them in a list or dict"
	case strings.Contains(message, "arguments in call"):
		return "pass a list or a dict instead"
	}
	for _, known := range syntaxHints {
		if regexp.MustCompile(known.pattern).MatchString(line) {
			return known.hint
		}
	}
	if strings.HasPrefix(message, "got ") {
		return "look for a missing comma, bracket or quote, here or on the line before"
	}
	return ""
}

// IsTestFile reports whether a script holds tests.
func IsTestFile(name string) bool { return strings.HasSuffix(name, "_test.star") }

// Quotable returns a source line, or nothing if it is too long to help.
func Quotable(line string) string {
	if len(line) > 500 {
		return ""
	}
	return line
}
