package syntax

import (
	"strings"

	starlarksyntax "go.starlark.net/syntax"
)

// Options say how a template is written.
type Options struct {
	BlockStart, BlockEnd       string
	VariableStart, VariableEnd string
	CommentStart, CommentEnd   string
	// Newline is what each line end of the template becomes.
	Newline                                       string
	TrimBlocks, LstripBlocks, KeepTrailingNewline bool
	// LiteralBackslashes turns off escapes in the strings of a {{ }}, as Ansible does in a variable's value.
	LiteralBackslashes bool
}

// Defaults returns the options of Ansible's template module.
func Defaults() Options {
	return Options{
		BlockStart: "{%", BlockEnd: "%}", VariableStart: "{{", VariableEnd: "}}", CommentStart: "{#", CommentEnd: "#}",
		Newline: "\n", TrimBlocks: true,
	}
}

// HeaderPrefix starts a first line that sets options.
const HeaderPrefix = "#jinja2:"

// CutHeader applies a first line that sets options, if there is one, and returns the text after it.
func (o *Options) CutHeader(text string) (rest string, err error) {
	settings, found := strings.CutPrefix(text, HeaderPrefix)
	if !found {
		return text, nil
	}
	defer catch(&err)
	settings, rest, found = strings.Cut(settings, "\n")
	if !found && strings.Contains(settings, "\r") {
		failWithHint(1, "save the file with LF or CRLF line ends", "the %s line ends in a carriage return alone", HeaderPrefix)
	}
	if !found {
		fail(1, "nothing follows the %s line", HeaderPrefix)
	}
	for setting := range strings.SplitSeq(settings, ",") {
		name, value, found := strings.Cut(setting, ":")
		if !found {
			failWithHint(1, "write it as #jinja2: lstrip_blocks: True, trim_blocks: False", "a setting in the %s line has no colon", HeaderPrefix)
		}
		o.set(strings.TrimSpace(name), strings.TrimSpace(value))
	}
	if o.BlockStart == o.VariableStart || o.VariableStart == o.CommentStart || o.CommentStart == o.BlockStart {
		fail(1, "blocks, variables and comments must start with different strings")
	}
	if o.Newline != "\n" && o.Newline != "\r\n" && o.Newline != "\r" {
		fail(1, `newline_sequence must be '\n', '\r\n' or '\r'`)
	}
	return rest, nil
}

func (o *Options) set(name, value string) {
	flags := map[string]*bool{"trim_blocks": &o.TrimBlocks, "lstrip_blocks": &o.LstripBlocks, "keep_trailing_newline": &o.KeepTrailingNewline}
	texts := map[string]*string{
		"block_start_string": &o.BlockStart, "block_end_string": &o.BlockEnd,
		"variable_start_string": &o.VariableStart, "variable_end_string": &o.VariableEnd,
		"comment_start_string": &o.CommentStart, "comment_end_string": &o.CommentEnd,
		"newline_sequence": &o.Newline,
	}
	switch {
	case flags[name] != nil:
		if value != "True" && value != "False" {
			fail(1, "%s must be True or False, without quotes", name)
		}
		*flags[name] = value == "True"
	case texts[name] != nil:
		*texts[name] = quotedSetting(name, value)
	default:
		fail(1, "the setting %q is not supported in the %s line", name, HeaderPrefix)
	}
}

func quotedSetting(name, value string) string {
	const longest = 100
	if len(value) <= longest {
		parsed, _ := new(starlarksyntax.FileOptions).ParseExpr("", value, 0)
		if literal, ok := parsed.(*starlarksyntax.Literal); ok && literal.Token == starlarksyntax.STRING && literal.Value != "" {
			return literal.Value.(string)
		}
	}
	fail(1, "%s must be a string in quotes", name)
	return ""
}

// HasTags reports whether text holds anything but plain text.
func (o *Options) HasTags(text string) bool {
	return strings.Contains(text, o.VariableStart) || strings.Contains(text, o.BlockStart) || strings.Contains(text, o.CommentStart)
}
