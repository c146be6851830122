// Package sshconfig works out a host's settings from OpenSSH's client configuration, as `ssh -G` does.
package sshconfig

import (
	"cmp"
	"errors"
	"fmt"
	"strings"
)

// A block is a Host or Match line and the directives under it. A file's first block has no such line.
type block struct {
	condition  *directive
	directives []directive
}

type directive struct {
	keyword string // in lower case
	args    []string
	rest    string // the arguments as written, for commands
	path    string
	line    int
}

func (d *directive) errorf(format string, args ...any) error {
	return fmt.Errorf("%s:%d: %w", d.path, d.line, fmt.Errorf(format, args...))
}

// parse keeps only the keywords that matter here, so that no other line can make a file unreadable.
func parse(path, text string) ([]block, error) {
	blocks := []block{{}}
	for i, line := range strings.Split(text, "\n") {
		line = strings.TrimSpace(line)
		end := strings.IndexAny(line+" ", " \t=")
		keyword := strings.ToLower(strings.Trim(line[:end], `"`))
		d := directive{keyword: cmp.Or(formerNames[keyword], keyword), path: path, line: i + 1}
		d.rest = strings.TrimSpace(strings.TrimPrefix(strings.TrimSpace(line[end:]), "="))
		opens := d.keyword == "host" || d.keyword == "match"
		if _, known := keywords[d.keyword]; !known && !opens && d.keyword != "include" {
			continue
		}
		var err error
		if d.keyword == "proxycommand" && d.rest != "" {
			d.args = []string{d.rest}
		} else {
			d.args, err = split(d.rest)
		}
		if err != nil {
			return nil, d.errorf("%w", err)
		}
		if len(d.args) == 0 {
			return nil, d.errorf("%s needs a value", line[:end])
		}
		if last := &blocks[len(blocks)-1]; opens {
			blocks = append(blocks, block{condition: &d})
		} else {
			last.directives = append(last.directives, d)
		}
	}
	return blocks, nil
}

// split cuts text into words, obeying quotes and ending at a comment. A backslash escapes only a
// quote, a space or itself, so Windows paths need no doubling.
func split(text string) ([]string, error) {
	var words []string
	for {
		text = strings.TrimLeft(text, " \t")
		if text == "" || text[0] == '#' {
			return words, nil
		}
		var word []byte
		var quote byte
		for ; text != "" && (quote != 0 || text[0] != ' ' && text[0] != '\t'); text = text[1:] {
			switch c := text[0]; {
			case c == '\\' && len(text) > 1 && (strings.IndexByte(`'"\`, text[1]) >= 0 || quote == 0 && text[1] == ' '):
				text = text[1:]
				word = append(word, text[0])
			case quote == 0 && (c == '"' || c == '\''):
				quote = c
			case quote != 0 && c == quote:
				quote = 0
			default:
				word = append(word, c)
			}
		}
		if quote != 0 {
			return nil, errors.New("a quote is not closed")
		}
		words = append(words, string(word))
	}
}
