package posix

import (
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"

	"github.com/starprov/starprov/internal/shellquote"
)

// quote makes text one word of sh.
func quote(text string) string { return shellquote.Word(text) }

// quoteAll makes each of words one word of sh.
func quoteAll(words []string) string {
	quoted := make([]string, len(words))
	for i, word := range words {
		quoted[i] = quote(word)
	}
	return strings.Join(quoted, " ")
}

// emit returns a command that writes any bytes to its stdout, without starting a program. It ends
// the shell instead if some of its text has been lost. That text is one line of ASCII, so its length
// is the same in every locale, and no part of it can be taken for a command of its own.
func emit[T string | []byte](data T) string {
	var text strings.Builder
	text.Grow(len(data) + len(data)/8)
	for i := range len(data) {
		switch c := data[i]; {
		case c == '\\':
			text.WriteString(`\\`)
		case c == '\n':
			text.WriteString(`\n`)
		case c == '\'' || c >= 0x7f || c < ' ':
			text.Write([]byte{'\\', '0', '0' + c>>6, '0' + c>>3&7, '0' + c&7})
		default:
			text.WriteByte(c)
		}
	}
	return "sp_write " + strconv.Itoa(text.Len()) + " '" + text.String() + "'"
}

// prelude defines the functions that write marks and bytes. In the Korn shells printf is a
// program, whose arguments every user could read.
func prelude(token string) string {
	return fmt.Sprintf(`if [ "${KSH_VERSION-}" ]; then sp_emit() { print -n -- "$1"; }; else sp_emit() { printf %%b "$1"; }; fi
sp_say() { sp_emit "\\0001%s $1\\n"; }
sp_write() { [ "${#2}" = "$1" ] || { echo '%s' >&2; exit 1; }; sp_emit "$2"; }
`, token, damagedText)
}

// script collects commands, one a line.
type script struct{ strings.Builder }

func (s *script) add(format string, operands ...any) { fmt.Fprintf(s, format+"\n", operands...) }

// each adds a command as often as it takes to give it all of names, in place of its {}.
func (s *script) each(command string, names []string) {
	const maxArgumentBytes = 32 << 10
	at := strings.LastIndex(command, "{}")
	for len(names) > 0 {
		count := 0
		for size := 0; count < len(names) && size < maxArgumentBytes; count++ {
			size += len(names[count]) + 9
		}
		s.add("%s%s%s", command[:at], quoteAll(names[:count]), command[at+2:])
		names = names[count:]
	}
}

// eachOf is each for several commands, in the order of their text.
func (s *script) eachOf(namesByCommand map[string][]string) {
	for _, command := range slices.Sorted(maps.Keys(namesByCommand)) {
		s.each(command, namesByCommand[command])
	}
}

// operand makes a user's path safe to give to a program: never an option, and found without CDPATH.
func operand(name string) string {
	if name == "~" || strings.HasPrefix(name, "~/") {
		return "." + name[1:]
	}
	if strings.HasPrefix(name, "/") {
		return name
	}
	return "./" + name
}

// enter returns a command that goes to the folder that programs find at name. A plain cd takes
// link/.. for the folder that holds the link.
func enter(name string) string { return "cd -P " + quote(name) }
