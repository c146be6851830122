package jinja

import (
	"errors"
	"path"
	"slices"
	"strings"

	"go.starlark.net/starlark"

	"github.com/starprov/starprov/starlarkapi/internal/jinja/syntax"
)

// MaxFileSize bounds the text of a template.
const MaxFileSize = 2 << 20

// template is a parsed file.
type template struct {
	file *File
	*syntax.Template
}

// parse parses text, which is the file's own or what follows its header, with the run's options.
func (r *run) parse(file *File, text string) *template {
	if len(file.text) > MaxFileSize {
		fail("%v is larger than the limit of %d MiB", file.name, MaxFileSize>>20)
	}
	key := parseKey{r.options, len(text) < len(file.text)}
	file.mutex.Lock()
	defer file.mutex.Unlock()
	if parsed := file.parsed[key]; parsed != nil {
		return &template{file, parsed}
	}
	r.charge(len(text))
	firstLine := 1
	if key.afterHeader {
		firstLine = 2
	}
	parsed, err := syntax.Parse(text, r.options, firstLine)
	checkSyntax(file, err)
	checkNames(file, parsed)
	if file.parsed == nil {
		file.parsed = map[parseKey]*syntax.Template{}
	}
	file.parsed[key] = parsed
	return &template{file, parsed}
}

type parseKey struct {
	options     syntax.Options
	afterHeader bool
}

func checkSyntax(file *File, err error) {
	if fault, ok := errors.AsType[*syntax.Error](err); ok {
		panic(&Error{Place: Place{file.name, fault.Line}, Message: fault.Message, Hint: fault.Hint, Safe: true})
	}
}

// parseFirst parses the file that a rendering starts at. Only its header counts, and does for all that it includes.
func (r *run) parseFirst(file *File, options syntax.Options) *template {
	text, err := options.CutHeader(file.text)
	checkSyntax(file, err)
	r.options = options
	first := r.parse(file, text)
	r.options.LiteralBackslashes = false
	return first
}

// renderFile gives what a file prints. A string ends in at least as many line ends as the file does.
func (r *run) renderFile(file *File, options syntax.Options) value {
	if !IsTemplate(file.text) && len(file.text) <= MaxFileSize {
		return starlark.String(file.text)
	}
	out := r.newOutput()
	r.render(newPage(&scope{}, r.variables), r.parseFirst(file, options), out)
	result := out.result()
	if out.count == 1 {
		r.place = out.firstPlace
	}
	text, isText := asText(result)
	if !isText {
		return result
	}
	source, _ := options.CutHeader(file.text)
	return starlark.String(text + r.repeat("\n", trailingNewlines(source)-trailingNewlines(text)))
}

func trailingNewlines(text string) int { return len(text) - len(strings.TrimRight(text, "\n")) }

// load returns nil for a file that is not there.
func (r *run) load(folder Folder, name string) *File {
	if r.environment.Load == nil {
		fail("no other file can be read from here")
	}
	file, err := r.environment.Load(folder, name)
	check(err)
	r.charge(100)
	return file
}

// template finds the first of one or several names. It returns nil for none if that is allowed.
func (r *run) template(names value, mayBeMissing bool) (found *template) {
	candidates := []value{names}
	if several, ok := names.(*list); ok {
		candidates = several.all()
	}
	for _, candidate := range candidates {
		name, ok := asText(candidate)
		if !ok {
			fail("a template's name must be a string, not %s", aType(candidate))
		}
		if slices.Contains(strings.Split(name, "/"), "..") {
			fail("a template's name cannot have .. in it, as %q does", name)
		}
		if file := r.load(Templates, path.Clean("/" + name)[1:]); file != nil {
			r.within(file.name, func() { found = r.parse(file, file.text) })
			return found
		}
	}
	if !mayBeMissing {
		failOnMissing("template", r.repr(names))
	}
	return nil
}

func failOnMissing(kind, name string) {
	fault := errorf("there is no %s %v", kind, name)
	fault.missingFile = true
	panic(fault.withHint("it is looked for in the role's " + kind + "s folder, beside the main script, and beside the first template"))
}
