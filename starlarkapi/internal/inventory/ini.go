package inventory

import (
	"strings"
	"unicode"

	"go.starlark.net/starlark"

	"github.com/starprov/starprov/runtime"
	"github.com/starprov/starprov/starlarkapi/internal/deferred"
)

const maxLineLength = 1 << 20

var sectionKinds = []string{"hosts", "vars", "children"}

// iniReader reads one file. No error quotes a variable's value, which may be a password.
type iniReader struct {
	builder
	origin origin
	pos    runtime.Pos
	group  *group
	kind   string
	// undeclared lists the groups that the file has used before any section declared them.
	undeclared []*use
	useOf      map[string]*use
}

// use is the mention of a group that a later section must declare.
type use struct {
	name    string
	pos     runtime.Pos
	parents []*group
}

// readINI adds what a file in the INI format holds.
func (b builder) readINI(from origin, text string) error {
	r := &iniReader{builder: b, origin: from, group: b.inventory.groupByName[ungrouped], kind: "hosts", useOf: map[string]*use{}}
	r.pos.File = from.name
	for line := range strings.Lines(text) {
		r.pos.Line++
		if len(line) > maxLineLength {
			return r.errorf("this line is longer than 1 MiB, which is the limit").Hint("put a long value in a YAML file in group_vars or host_vars")
		}
		// A comma may stand for an item of a list.
		if err := charge(r.engine, r.pos, 5+len(line)+stepsPerVariable*strings.Count(line, ",")); err != nil {
			return err
		}
		if err := r.readLine(strings.TrimSpace(line)); err != nil {
			return err
		}
	}
	for _, missing := range r.undeclared {
		if r.useOf[missing.name] != nil {
			return deferred.Errorf("there is no group %s", missing.name).At(missing.pos).
				Hint("declare it with a section [" + missing.name + "], which may be empty").Hint(runtime.DidYouMean(missing.name, r.declaredNames()))
		}
	}
	return nil
}

func (r *iniReader) declaredNames() (names []string) {
	for _, g := range r.inventory.groups {
		if r.useOf[g.name] == nil {
			names = append(names, g.name)
		}
	}
	return names
}

func (r *iniReader) errorf(format string, args ...string) *deferred.Problem {
	return r.origin.errorf(r.pos, format, args...)
}

func (r *iniReader) readLine(line string) error {
	switch {
	case line == "" || line[0] == '#' || line[0] == ';':
		return nil
	case isConflictMarker(line):
		return conflictError(r.pos)
	case isSectionHeading(line):
		return r.readHeading(line)
	case r.kind == "vars":
		return r.readVariable(line)
	case r.kind == "children":
		return r.readChild(line)
	}
	return r.readHosts(line)
}

func isConflictMarker(line string) bool { return strings.HasPrefix(line, "<<<<<<< ") }

func conflictError(pos runtime.Pos) *deferred.Problem {
	return deferred.Errorf("a merge conflict starts here").At(pos).Hint("resolve it, and remove its markers")
}

// isSectionHeading tells "[web]" from hosts such as "[a:c].example.com" and "[::1]:22".
func isSectionHeading(line string) bool {
	_, rest, isClosed := strings.Cut(line, "]")
	rest = strings.TrimSpace(rest)
	return line[0] == '[' && (!isClosed || rest == "" || rest[0] == '#' || rest[0] == ';')
}

func (r *iniReader) readHeading(line string) error {
	inside, _, isClosed := strings.Cut(line[1:], "]")
	if !isClosed {
		return r.errorf("this section's name has no ]").Hint("write [web], [web:vars] or [web:children]")
	}
	name, kind, hasKind := strings.Cut(inside, ":")
	if !hasKind {
		kind = "hosts"
	}
	if problem := CheckGroupName(name); problem != nil {
		return problem.At(r.pos)
	}
	if kind != "hosts" && kind != "vars" && kind != "children" {
		return r.errorf("[%s] is no kind of section", inside).Hint("write [web], [web:vars] or [web:children]").Hint(runtime.DidYouMean(kind, sectionKinds))
	}
	if kind == "vars" && r.inventory.groupByName[name] == nil {
		r.noteUse(name)
	}
	r.group, r.kind = r.inventory.group(name, r.pos), kind
	if earlier := r.useOf[name]; earlier != nil && kind != "vars" {
		delete(r.useOf, name)
		for _, parent := range earlier.parents {
			if err := r.addChild(parent, r.group, r.pos); err != nil {
				return err
			}
		}
	}
	return nil
}

func (r *iniReader) noteUse(name string) *use {
	if r.useOf[name] == nil {
		r.useOf[name] = &use{name: name, pos: r.pos}
		r.undeclared = append(r.undeclared, r.useOf[name])
	}
	return r.useOf[name]
}

func (r *iniReader) readChild(line string) error {
	name, _, _ := strings.Cut(line, "#")
	name = strings.TrimSpace(name)
	if strings.ContainsAny(name, "= \t") {
		return r.errorf("a line under [%s:children] holds one group's name, and nothing else", r.group.name).Hint("hosts go under [" + r.group.name + "]")
	}
	if problem := CheckGroupName(name); problem != nil {
		return problem.At(r.pos)
	}
	if child := r.inventory.groupByName[name]; child != nil {
		return r.addChild(r.group, child, r.pos)
	}
	later := r.noteUse(name)
	later.parents = append(later.parents, r.group)
	return nil
}

func (r *iniReader) readVariable(line string) error {
	name, text, found := strings.Cut(line, "=")
	name = strings.TrimSpace(name)
	if !found || name == "" {
		return r.errorf("a line under [%s:vars] is name=value", r.group.name).Hint("hosts go under [" + r.group.name + "], and an INI file has no `name: value`")
	}
	defer r.origin.names.enter(r.group.name)()
	value, err := r.value(name, strings.TrimSpace(text))
	if err != nil {
		return err
	}
	return r.group.setVariable(name, value)
}

func (r *iniReader) readHosts(line string) error {
	words, isClosed := splitWords(line, true)
	if !isClosed {
		return r.errorf("a quote on this line is not closed, or it ends in a backslash").Hint("a host and its variables stand on one line")
	}
	hosts, err := r.addHosts(r.group, words[0], r.pos, len(words)-1)
	if err != nil {
		return err
	}
	defer r.origin.names.enter(words[0])()
	for _, word := range words[1:] {
		name, text, found := strings.Cut(word, "=")
		if !found || name == "" {
			return r.errorf("what follows the host %s is not name=value", words[0]).
				Hint(`put a value that has spaces in quotes, as in motd="hello there", and no spaces around =; a comment starts with #`)
		}
		value, err := r.value(name, text)
		if err != nil {
			return err
		}
		for _, host := range hosts {
			host.own.set(name, value)
		}
	}
	return nil
}

// value reads text as a Python literal if it is one, and else as a string.
func (r *iniReader) value(name, text string) (*node, error) {
	switch {
	case strings.ContainsFunc(name, func(c rune) bool { return !unicode.IsPrint(c) }):
		return nil, r.errorf("a variable's name has a character that does not show").Hint("type the name again")
	case strings.HasPrefix(text, "“") || strings.HasPrefix(text, "‘"):
		return nil, r.errorf("the value of %s starts with a curly quote", name).Hint(`use straight quotes: " or '`)
	case strings.HasPrefix(text, "!vault"):
		return nil, r.errorf("an INI file cannot hold a !vault value").Hint("move " + name + " to a YAML file in group_vars or host_vars")
	}
	defer r.origin.names.enter(name)()
	constant := pythonLiteral(text)
	if constant == nil {
		constant = starlark.String(text)
	}
	return r.origin.nodeOf(r.pos, constant), nil
}

// splitWords splits a line as a shell does, with comments up to a # outside quotes. There is at least one word.
func splitWords(line string, hasComments bool) (words []string, isClosed bool) {
	var word []byte
	var quote byte
	inWord := false
	for i := 0; i < len(line); i++ {
		switch c := line[i]; {
		case c == '\\' && quote != '\'':
			i++
			if i == len(line) {
				return nil, false
			}
			if quote != 0 && line[i] != quote && line[i] != c {
				word = append(word, c)
			}
			word = append(word, line[i])
			inWord = true
		case quote != 0 && c == quote:
			quote = 0
		case quote != 0:
			word = append(word, c)
		case c == '"' || c == '\'':
			quote = c
			inWord = true
		case c == '#' && hasComments:
			i = len(line)
		case c != ' ' && c != '\t':
			word = append(word, c)
			inWord = true
		case inWord:
			words = append(words, string(word))
			word = word[:0]
			inWord = false
		}
	}
	if inWord || len(words) == 0 {
		words = append(words, string(word))
	}
	return words, quote == 0
}
