// Package varfile reads the files given to --var-file. Where a value could be read in two ways, it
// says so rather than choose.
package varfile

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"unicode/utf8"

	"github.com/starprov/starprov/internal/encrypted"
	"github.com/starprov/starprov/runtime"
	"github.com/starprov/starprov/starlarkapi"
)

const (
	maxSize  = 8 << 20
	maxDepth = 100
	// maxValues counts a YAML alias as all that it stands for.
	maxValues = 2_000_000
)

var parsers = map[string]func(*file) ([]starlarkapi.Input, error){
	"json": parseJSON, "yaml": parseYAML, "yml": parseYAML, "toml": parseTOML, "env": parseEnv,
}

// Read returns the variables in a file. Its format comes from its name, or from a prefix such as
// "yaml:", which serves for pipes. Errors quote no line, since any line may hold a secret.
func Read(argument string) ([]starlarkapi.Input, error) {
	format, path := formatOf(argument)
	f := &file{name: filepath.ToSlash(path)}
	data, err := readLimited(path)
	isEncrypted := encrypted.FormatOf(data) != encrypted.Plain || encrypted.PlainName(path) != path
	if parsers[format] == nil && strings.HasSuffix(path, ".tfvars") {
		return nil, f.fail(runtime.Pos{}, "--var-file does not read Terraform's format",
			`give the file to the project: terraform_module("", ".", var_files = ["`+f.name+`"])`)
	}
	if parsers[format] == nil && !isEncrypted {
		return nil, f.fail(runtime.Pos{}, "cannot tell this variable file's format from its name",
			"end the name in .json, .yaml, .toml or .env, or put the format first: --var-file yaml:"+path)
	}
	if err != nil {
		return nil, f.fail(runtime.Pos{}, "cannot read this variable file: "+err.Error(), "")
	}
	if isEncrypted {
		return f.readEncrypted(format, data)
	}
	return f.parse(format, data)
}

func (f *file) parse(format string, data []byte) (inputs []starlarkapi.Input, err error) {
	f.text, err = starlarkapi.DecodeText(data)
	if err != nil {
		diagnostic := runtime.Diagnostics(err)[0]
		return nil, f.fail(diagnostic.Pos, diagnostic.Summary, diagnostic.Hint)
	}
	f.text = strings.ReplaceAll(f.text, "\r", "\n")
	inputs, err = parsers[format](f)
	if err != nil {
		return nil, err
	}
	for _, input := range inputs {
		if err := cmp.Or(f.refuseCiphertext(input, input.Value), f.refusePlaceholders(input, input.Value)); err != nil {
			return nil, err
		}
	}
	return inputs, nil
}

func formatOf(argument string) (format, path string) {
	if format, path, found := strings.Cut(argument, ":"); found && parsers[format] != nil {
		return format, path
	}
	name := strings.ToLower(filepath.Base(encrypted.PlainName(argument)))
	format = strings.TrimPrefix(filepath.Ext(name), ".")
	if parsers[format] == nil && strings.HasPrefix(name, ".env.") {
		format = "env"
	}
	return format, argument
}

func readLimited(path string) (data []byte, err error) {
	source, err := os.Open(path)
	if err == nil {
		defer source.Close()
		data, err = io.ReadAll(io.LimitReader(source, maxSize+1))
	}
	if pathErr, ok := errors.AsType[*fs.PathError](err); ok {
		return nil, pathErr.Err
	}
	if len(data) > maxSize {
		return nil, fmt.Errorf("it is larger than %d MiB", maxSize>>20)
	}
	return data, err
}

type file struct {
	name, text string

	// The last position that was asked for, so that walking through the file stays linear.
	lastOffset, lastLine, lastColumn int
}

func (f *file) at(offset int) runtime.Pos {
	offset = min(offset, len(f.text))
	if offset < f.lastOffset {
		f.lastOffset = 0
		f.lastLine = 0
		f.lastColumn = 0
	}
	passed := f.text[f.lastOffset:offset]
	if i := strings.LastIndexByte(passed, '\n'); i >= 0 {
		f.lastLine += strings.Count(passed, "\n")
		f.lastColumn = 0
		passed = passed[i+1:]
	}
	f.lastOffset, f.lastColumn = offset, f.lastColumn+utf8.RuneCountInString(passed)
	return runtime.Pos{File: f.name, Line: f.lastLine + 1, Column: f.lastColumn + 1}
}

func (f *file) fail(pos runtime.Pos, summary, hint string) error {
	pos.File = f.name
	return &runtime.Diagnostic{Pos: pos, Summary: summary, Hint: hint}
}

func (f *file) tooDeep(pos runtime.Pos) error {
	return f.fail(pos, fmt.Sprintf("values are nested more than %d deep", maxDepth), "")
}

// entries collects the keys of one mapping, each once.
type entries struct {
	list []starlarkapi.Input
	seen map[string]runtime.Pos
}

func (e *entries) add(entry starlarkapi.Input) error {
	if first, found := e.seen[entry.Name]; found {
		return &runtime.Diagnostic{
			Pos: entry.Origin, Summary: fmt.Sprintf("%q is set twice", entry.Name),
			Notes: []runtime.Note{{Pos: first, Text: "first set here"}},
		}
	}
	if e.seen == nil {
		e.seen = map[string]runtime.Pos{}
	}
	e.seen[entry.Name] = entry.Origin
	e.list = append(e.list, entry)
	return nil
}

func asMap(entries []starlarkapi.Input) runtime.Value {
	fields := make([]runtime.Field, len(entries))
	for i, entry := range entries {
		fields[i] = runtime.Field{Key: entry.Name, Value: entry.Value}
	}
	return runtime.Map(fields...)
}
