package varfile

import (
	"cmp"
	"strings"

	"github.com/starprov/starprov/internal/lazyre"
	"github.com/starprov/starprov/runtime"
	"github.com/starprov/starprov/starlarkapi"
)

// Shells, Docker and the dotenv libraries each read these files in their own way. This reads what
// they agree on, and refuses the rest.

var (
	envName      = lazyre.New(`^(?:export[ \t]+)?([\pL_][\pL\d_.-]*)[ \t]*=`)
	envQuoted    = lazyre.New(`^(?s:'[^']*'|"(?:\\.|[^\\"])*")`)
	envComment   = lazyre.New(`[ \t]#.*`)
	envEscape    = lazyre.New(`(?s)\\.`)
	envExpansion = lazyre.New(`\$[A-Za-z_{(]`)
	windowsPath  = lazyre.New(`^[A-Za-z]:\\[^\\]`)
	envEscapes   = map[string]string{`\n`: "\n", `\r`: "\r", `\t`: "\t", `\"`: `"`, `\\`: `\`, `\$`: "$"}
)

const singleQuoteHint = "put the value in single quotes to keep it exactly as it is"

func parseEnv(f *file) ([]starlarkapi.Input, error) {
	var fields entries
	for rest := f.text; ; {
		rest = strings.TrimLeft(rest, " \t\n")
		if rest == "" {
			return fields.list, nil
		}
		if rest[0] == '#' {
			_, rest, _ = strings.Cut(rest, "\n")
			continue
		}
		pos := f.at(len(f.text) - len(rest))
		name := envName().FindStringSubmatch(rest)
		if name == nil {
			return nil, f.invalid(pos, "this line is not NAME=VALUE; a value of several lines needs quotes", "")
		}
		value, after, err := f.envValue(pos, rest[len(name[0]):])
		if err != nil {
			return nil, err
		}
		entry := starlarkapi.Input{Name: strings.TrimPrefix(name[1], "STARPROV_VAR_"), Value: runtime.String(value), Text: true, Origin: pos}
		if err := fields.add(entry); err != nil {
			return nil, err
		}
		rest = after
	}
}

// envValue reads the value at the start of text, and returns what follows its line.
func (f *file) envValue(pos runtime.Pos, text string) (value, rest string, err error) {
	start := strings.TrimLeft(text, " \t")
	if !strings.HasPrefix(start, `"`) && !strings.HasPrefix(start, "'") {
		line, rest, _ := strings.Cut(text, "\n")
		value = strings.Trim(envComment().ReplaceAllString(line, ""), " \t")
		return value, rest, cmp.Or(f.refuseLookalikes(pos, value), f.refuseExpansion(pos, value))
	}
	quoted := envQuoted().FindString(start)
	if quoted == "" {
		return "", "", f.fail(pos, "this value's quote is never closed", "")
	}
	trailer, rest, _ := strings.Cut(start[len(quoted):], "\n")
	trailer = strings.TrimSpace(trailer)
	if trailer != "" && trailer[0] != '#' {
		return "", "", f.fail(pos, "there is more text after this value's closing quote", `inside double quotes, write a quote as \"`)
	}
	value = quoted[1 : len(quoted)-1]
	if quoted[0] == '\'' {
		return value, rest, nil
	}
	known := !windowsPath().MatchString(value)
	unescaped := envEscape().ReplaceAllStringFunc(value, func(escape string) string {
		known = known && envEscapes[escape] != ""
		return envEscapes[escape]
	})
	if !known {
		return "", "", f.fail(pos, "a backslash in this value could be text or an escape", singleQuoteHint)
	}
	return unescaped, rest, f.refuseExpansion(pos, envEscape().ReplaceAllString(value, " "))
}

func (f *file) refuseExpansion(pos runtime.Pos, value string) error {
	if envExpansion().MatchString(value) {
		return f.fail(pos, "this value holds a $, and starprov expands no variables", singleQuoteHint)
	}
	return nil
}
