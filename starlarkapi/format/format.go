// Package format lays out scripts in one style, and never changes what they mean.
package format

import (
	"slices"
	"strings"

	"github.com/bazelbuild/buildtools/build"
	"go.starlark.net/syntax"

	"github.com/starprov/starprov/starlarkapi"
)

// maxRounds bounds the search for a layout that formatting leaves alone. Two rounds are the rule.
const maxRounds = 5

// Source returns a script formatted, in UTF-8. It keeps CRLF line ends. The only error is that src is
// no valid script, as a *runtime.Diagnostic in the file called name.
func Source(name string, src []byte) ([]byte, error) {
	text, _, err := starlarkapi.Parse(name, src)
	if err != nil {
		return nil, err
	}
	for range maxRounds {
		next := layOut(text)
		if next == text {
			break
		}
		text = next
	}
	if firstLine, _, _ := strings.Cut(string(src), "\n"); strings.HasSuffix(strings.TrimRight(firstLine, "\x00"), "\r") {
		text = strings.ReplaceAll(text, "\n", "\r\n")
	}
	return []byte(text), nil
}

// layOut formats all of text that buildtools gets right. Its dialect is not quite ours, so a
// top-level statement that it refuses or would change stays as it is.
func layOut(text string) string {
	if formatted, ok := rewrite(text); ok {
		return formatted
	}
	var result strings.Builder
	for _, part := range splitStatements(text) {
		formatted, ok := rewrite(part)
		if !ok {
			formatted = strings.TrimRight(part, " \t\n") + "\n"
		}
		result.WriteString(formatted)
		if formatted != "" && strings.HasSuffix(part, "\n\n") {
			result.WriteString("\n")
		}
	}
	if joined := strings.TrimRight(result.String(), "\n") + "\n"; equivalent(text, joined) {
		return joined
	}
	return text
}

func rewrite(text string) (formatted string, ok bool) {
	defer func() { ok = recover() == nil && ok }() // the printer panics on trees that it does not expect
	masked, literals := mask(text)
	file, err := build.ParseDefault("", []byte(masked))
	if err != nil {
		return "", false
	}
	formatted = unmask(string(build.FormatWithoutRewriting(file)), literals)
	return formatted, equivalent(text, formatted)
}

// splitStatements cuts text before each line on which a top-level statement starts.
func splitStatements(text string) (parts []string) {
	file, err := parse(text)
	if err != nil {
		return []string{text}
	}
	lines := slices.Collect(strings.Lines(text))
	from := 0
	for _, statement := range file.Stmts {
		if start := syntax.Start(statement); start.Col == 1 {
			to := int(start.Line) - 1
			parts = append(parts, strings.Join(lines[from:to], ""))
			from = to
		}
	}
	return append(parts, strings.Join(lines[from:], ""))
}

func parse(text string) (*syntax.File, error) { return starlarkapi.FileOptions().Parse("", text, 0) }
