package files

import (
	"errors"

	"go.starlark.net/starlark"

	"github.com/starprov/starprov/runtime"
	"github.com/starprov/starprov/starlarkapi/internal/deferred"
	"github.com/starprov/starprov/starlarkapi/internal/eval"
	"github.com/starprov/starprov/starlarkapi/internal/jinja"
	"github.com/starprov/starprov/starlarkapi/internal/param"
)

func jinjaBuiltins() []eval.Builtin {
	return []eval.Builtin{{
		Name: "jinja", Returns: "a string, deferred if any value is", Run: renderJinja, SpreadsLazily: true,
		Doc: "Renders a Jinja template as Ansible's `template` module does, with Jinja's filters and tests and the most used of Ansible's. " +
			"An undefined name is an error, and so is whatever is not supported. It may include, import and extend other files.",
		Params: []param.Param{
			{Name: "path", Type: param.String, Passing: param.Positional, Required: true, Immediate: true, Doc: "The template."},
			{Name: "values", Passing: param.RestKeywords, Doc: "What the template reads, as `{{ name }}`. `**host.vars` adds those of an inventory's host, with `hostvars` and `groups`."},
		},
		Example: eval.ExampleInTask(`file("/etc/nginx/conf.d/app.conf", content = jinja(path("app.conf.j2"), port = 8080))`),
	}}
}

// rendering is one call of jinja.
type rendering struct {
	file   *jinja.File
	loader *jinjaLoader
	call   runtime.Pos
	host   HostVariables // nil if the call has none
}

func renderJinja(c *eval.Call) (starlark.Value, error) {
	file, err := readNow(c, "a relative path starts at the main script's folder")
	if err != nil {
		return nil, err
	}
	host, values, err := splitHost(c)
	if err != nil {
		return nil, err
	}
	if _, err := c.Engine.ToExpr(values); err != nil {
		return nil, err
	}
	r := &rendering{file: file.asJinja(), loader: newJinjaLoader(c.Eval, file.at), call: c.Pos, host: host}
	isDeferred, _, err := c.Engine.Holds(values)
	if err == nil && isDeferred {
		err = r.prepare(c.Engine, values)
	}
	if err != nil {
		return nil, err
	}
	identity := file.name + file.hash
	if host != nil {
		identity += host.Identity()
	}
	return c.Engine.Apply(deferred.Operation{Name: "jinja", Result: "string", Run: r.render}, starlark.Tuple{starlark.String(identity), values}, nil)
}

// prepare reads every file that the template may need later, so that a plan is bound to them and
// their faults are found before anything is applied.
func (r *rendering) prepare(engine *deferred.Engine, values *starlark.Dict) error {
	_, err := r.withVariables(engine, values, func(lookup Lookup) (string, error) { return "", r.preload(engine, values, lookup) })
	return err
}

// withVariables calls render with the call's values, over the host's variables if it has any.
func (r *rendering) withVariables(engine *deferred.Engine, values *starlark.Dict, render func(Lookup) (string, error)) (starlark.Value, error) {
	given := func(name string) (starlark.Value, error) {
		v, found, _ := values.Get(starlark.String(name)) // a string can be a key
		if !found {
			return nil, nil
		}
		return deferred.Known(deferred.Plain(v), "a template")
	}
	switch {
	case r.host == nil:
		text, err := render(given)
		return starlark.String(text), err
	case values.Len() == 0:
		return r.host.Render(engine, nil, render)
	}
	return r.host.Render(engine, given, render)
}

func (r *rendering) preload(engine *deferred.Engine, values *starlark.Dict, lookup Lookup) error {
	unknown, err := jinja.Preload(r.file, r.environment(engine, lookup))
	r.loader.close()
	if err == nil && unknown != nil {
		err = &jinja.Error{
			Place: *unknown, Message: "the name of this file must be known now, since the template has a deferred or secret value",
			Hint: "write the name out, or make it only from values of the call that are neither",
		}
	}
	return r.problem(err, values)
}

// render takes the file's identity, and a dict of values.
func (r *rendering) render(engine *deferred.Engine, args starlark.Tuple, _ []starlark.Tuple) (starlark.Value, error) {
	values := args[1].(*starlark.Dict)
	return r.withVariables(engine, values, func(lookup Lookup) (string, error) {
		text, err := jinja.Render(r.file, r.environment(engine, lookup))
		return text, r.problem(err, values)
	})
}

func (r *rendering) environment(engine *deferred.Engine, lookup Lookup) jinja.Environment {
	return jinja.Environment{Meter: engine, Load: r.loader.load, Lookup: lookup}
}

// problem places an error at the template's line, and notes what led there.
func (r *rendering) problem(err error, values *starlark.Dict) error {
	const mostCallers = 8
	fault, ok := errors.AsType[*jinja.Error](err)
	if !ok {
		return err
	}
	problem, isOurs := errors.AsType[*deferred.Problem](fault.Cause)
	if !isOurs {
		problem = deferred.Errorf("%s", fault.Message).Hint(fault.Hint)
	}
	if fault.Safe {
		problem = problem.Safe()
	}
	if fault.Variable != "" {
		var names []string
		for _, key := range values.Keys() {
			names = append(names, string(key.(starlark.String)))
		}
		problem = problem.Hint("add " + fault.Variable + " = ... to the call of jinja").Hint(runtime.DidYouMean(fault.Variable, names))
		if r.host != nil {
			problem = problem.Hint(r.host.MissingHint(fault.Variable))
		}
	}
	if isOurs && problem.Pos.File != "" && r.host != nil { // it arose in a variable
		return problem.Note(r.call, "rendered here")
	}
	for _, caller := range fault.Callers[:min(len(fault.Callers), mostCallers)] {
		problem = problem.Note(runtime.Pos{File: caller.File, Line: caller.Line}, "reached from here")
	}
	return problem.At(runtime.Pos{File: fault.File, Line: fault.Line}).Note(r.call, "rendered here")
}
