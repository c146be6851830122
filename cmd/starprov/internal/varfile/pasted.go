package varfile

import (
	"fmt"
	"strings"

	"github.com/starprov/starprov/runtime"
)

// Text that was copied from a web page or a chat brings characters that look like others.

const noBreakSpace = "\u00a0"

// invalid reports a syntax error. If it has no hint, it looks for what pasting may have left.
func (f *file) invalid(pos runtime.Pos, summary, hint string) error {
	if strings.HasPrefix(strings.TrimSpace(f.text), "```") {
		hint = "remove the ``` lines around the text"
	}
	for i, line := range strings.Split(f.text, "\n") {
		// The YAML parser may stop a line after the fault.
		if hint == "" && (i+1 == pos.Line || i+2 == pos.Line) && strings.Contains(line, noBreakSpace) {
			hint = fmt.Sprintf("line %d has a no-break space; type an ordinary one", i+1)
		}
	}
	return f.fail(pos, summary, hint)
}

// refuseLookalikes checks an unquoted key or value, of which they would silently become a part.
func (f *file) refuseLookalikes(pos runtime.Pos, unquoted string) error {
	switch {
	case strings.IndexAny(unquoted, "“”‘’") == 0:
		return f.fail(pos, "this text starts with a curly quote", `use straight quotes (" or ')`)
	case strings.Trim(unquoted, noBreakSpace) != unquoted || strings.Contains(unquoted, ":"+noBreakSpace) || strings.HasPrefix(unquoted, "-"+noBreakSpace):
		return f.fail(pos, "there is a no-break space here", "type an ordinary one, or put the text in quotes if it is meant")
	}
	return nil
}
