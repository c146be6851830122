package files

import (
	"errors"
	"regexp"
	"strconv"
	"strings"

	"github.com/starprov/starprov/starlarkapi/internal/eval"
	"github.com/starprov/starprov/starlarkapi/internal/param"
	"github.com/starprov/starprov/starlarkapi/internal/source"

	"go.starlark.net/starlark"

	"github.com/starprov/starprov/runtime"
	"github.com/starprov/starprov/starlarkapi/internal/deferred"
	"github.com/starprov/starprov/starlarkapi/internal/render"
)

func templateBuiltins() []eval.Builtin {
	return []eval.Builtin{{
		Name: "template", Returns: "a string, deferred if any value is", Run: renderTemplate,
		Doc: "Renders a file written as a Go `text/template`. A missing value is an error, and `None` is empty. Beside Go's functions it has `join SEPARATOR LIST`, `json VALUE` and `shell_quote VALUE`, and for a key that may be missing `has DICT KEY` and `get DICT KEY DEFAULT`.",
		Params: []param.Param{
			{Name: "path", Type: param.String, Passing: param.Positional, Required: true, Immediate: true, Doc: "The template."},
			{Name: "values", Passing: param.RestKeywords, Doc: "What the template reads, as `{{.name}}`."},
		},
		Example: eval.ExampleInTask(`file("/etc/motd", content = template(path("motd.tmpl"), owner = "ops"))`),
	}}
}

func renderTemplate(c *eval.Call) (starlark.Value, error) {
	file, err := readNow(c, "a relative path starts at the main script's folder")
	if err != nil {
		return nil, err
	}
	if file.template == nil {
		if len(file.text) > source.MaxScriptSize {
			return nil, c.Errorf("path", "%s is larger than the limit of %d MiB", file.name, source.MaxScriptSize>>20).Hint("split it, or send it with file(..., source = ...)")
		}
		file.template, err = render.Parse(file.text)
		if err != nil {
			return nil, templateError(file, err).Hint("templates are written as in Go: {{.name}}, {{if .x}}...{{end}}, {{range .items}}{{.}}{{end}}")
		}
	}
	values := eval.DictOf(c.Keywords)
	if _, err := c.Engine.ToExpr(values); err != nil {
		return nil, err
	}
	var names []string
	for _, keyword := range c.Keywords {
		names = append(names, string(keyword[0].(starlark.String)))
	}
	if name, line := file.template.Missing(names); name != "" {
		return nil, c.Errorf("", "%s needs a value for %s", file.name, name).Note(runtime.Pos{File: file.name, Line: line}, "read here").
			Hint("add " + name + " = ... to the call").Hint(runtime.DidYouMean(name, names))
	}
	if name, line := file.template.Foreign(names); name != "" {
		return nil, c.Errorf("", "%s has ${%s}, which a template leaves as it is", file.name, name).Note(runtime.Pos{File: file.name, Line: line}, "written here").
			Hint("write {{." + name + "}}")
	}
	return c.Engine.Apply(deferred.Operation{Name: "template", Result: "string", Run: file.render}, starlark.Tuple{starlark.String(file.name + file.hash), values}, nil)
}

// render takes the file's identity, and a dict of values.
func (f *textFile) render(engine *deferred.Engine, args starlark.Tuple, _ []starlark.Tuple) (starlark.Value, error) {
	values, err := engine.Copy(args[1])
	if err != nil {
		return nil, err
	}
	data, err := engine.ToValue(values)
	if err != nil {
		return nil, err
	}
	text, err := f.template.Execute(data, engine)
	if limit, ok := errors.AsType[*deferred.Problem](err); ok {
		return nil, limit
	} else if err != nil {
		return nil, templateError(f, err).Hint("check the values that the template is given")
	}
	return starlark.String(text), nil
}

// templateError puts an error of text/template in a script author's words.
func templateError(file *textFile, err error) *deferred.Problem {
	pos := runtime.Pos{File: file.name}
	message := err.Error()
	if parts := regexp.MustCompile(`(?s)^template: [^:]*:(\d+)(?::\d+)?: (?:executing "[^"]*" )?(.*)`).FindStringSubmatch(message); parts != nil {
		pos.Line, _ = strconv.Atoi(parts[1])
		message = parts[2]
	}
	message = strings.NewReplacer(
		"map has no entry for key", "there is no value for", "map[string]interface {}", "dict", "[]interface {}", "list",
		" in type interface {}", "", "interface {}", "value", "float64", "float", "int64", "int",
	).Replace(message)
	return deferred.Errorf("template: %s", message).Note(pos, "in this template")
}
