package jinja

import (
	"slices"
	"strings"

	"go.starlark.net/starlark"

	"github.com/starprov/starprov/starlarkapi/internal/jinja/pyre"
	"github.com/starprov/starprov/starlarkapi/internal/jinja/syntax"
)

// lookups each give a list.
func lookups() functions {
	return functions{
		"vars":                        {"* default?", eachTerm(lookupVariable)},
		"env":                         {"* default?", eachTerm(lookupEnv)},
		"file":                        {"* lstrip? rstrip?", eachTerm(lookupFile)},
		"template":                    {"* template_vars?", eachTerm(lookupTemplate)},
		"flattened":                   {"*", lookupFlattened},
		"community.general.flattened": {"*", lookupFlattened},
	}
}

func (r *run) lookup(c *call, wantList bool) value {
	name := c.text("name")
	f, fault := find("lookup", builtins().lookups, name)
	if fault != nil {
		panic(fault)
	}
	given := arguments{positional: r.items(newList(c.positional[1:]))}
	for _, k := range c.keywords {
		defined(k.value)
		if k.name != "wantlist" && k.name != "errors" {
			given.add(k.name, k.value)
		}
	}
	wantList = wantList || c.flag("wantlist", false)
	results := r.lookupAll(f, given, c.choice("errors", "strict", "ignore", "warn") != "strict")
	switch {
	case results == nil && wantList:
		return &list{}
	case results == nil:
		return starlark.None
	case wantList || len(results.items) == 0:
		return results
	case len(results.items) == 1:
		return results.items[0]
	case slices.ContainsFunc(results.items, func(item value) bool { return !is[starlark.String](item) }):
		return results
	}
	return r.join(results.items, ",")
}

// lookupAll gives nil if a file is not there and that is allowed.
func (r *run) lookupAll(f function, given arguments, mayBeMissing bool) (results *list) {
	fault := r.attempt(func() { results = r.invoke("lookup", f, nil, given).(*list) })
	if fault != nil && (!fault.missingFile || !mayBeMissing) {
		panic(fault)
	}
	return results
}

func eachTerm(look func(r *run, c *call, term string) value) func(*run, *call) value {
	return func(r *run, c *call) value {
		var results []value
		for _, term := range c.positional {
			name, ok := asText(term)
			if !ok {
				c.fail("it takes names, not %s", aType(term))
			}
			results = append(results, look(r, c, name))
		}
		return newList(results)
	}
}

func lookupVariable(r *run, c *call, name string) value {
	if v := r.variables.get(r, name); v != nil {
		return v
	}
	if fallback := c.optional("default"); fallback != nil {
		return fallback
	}
	return defined(r.missing("there is no variable named %q", name))
}

func (r *run) environmentVariables() *dict {
	given, ok := r.variables.get(r, EnvironmentVariables).(*dict)
	if !ok {
		panic(errorf("the lookup env has no environment to read").withHint(
			`a script sees none of its own; give it one with inventory(path, env = {"NAME": var("name")}), or set the variable itself`))
	}
	return given
}

func lookupEnv(r *run, c *call, term string) value {
	words := strings.FieldsFunc(term, pyre.IsSpace)
	if len(words) == 0 {
		c.fail("the name is empty")
	}
	if v := r.environmentVariables().field(words[0]); v != nil {
		return starlark.String(r.str(defined(v)))
	}
	if fallback := c.optional("default"); fallback != nil {
		return fallback
	}
	return starlark.String("")
}

func (r *run) mustLoad(folder Folder, name string) *File {
	file := r.load(folder, name)
	if file == nil {
		failOnMissing(strings.TrimSuffix(string(folder), "s"), r.quote(name, false))
	}
	return file
}

func lookupFile(r *run, c *call, name string) value {
	text := r.mustLoad(Files, name).text
	if c.flag("lstrip", false) {
		text = strings.TrimLeftFunc(text, pyre.IsSpace)
	}
	if c.flag("rstrip", true) {
		text = strings.TrimRightFunc(text, pyre.IsSpace)
	}
	return starlark.String(text)
}

// lookupTemplate renders a file on its own, with the first template's variables.
func lookupTemplate(r *run, c *call, name string) (result value) {
	file, more := r.mustLoad(Templates, name), &dict{}
	if c.get("template_vars") != nil {
		more = c.dict("template_vars")
	}
	outer, options := r.variables, r.options
	defer func() { r.variables, r.options = outer, options }()
	r.variables = &variables{known: map[string]value{}, lookup: func(name string) (starlark.Value, error) {
		if v := more.field(name); v != nil {
			return v, nil
		}
		return outer.lookup(name)
	}}
	r.within(file.name, func() { result = r.finalize(r.renderFile(file, syntax.Defaults()), true) })
	return result
}

func lookupFlattened(r *run, c *call) value { return newList(r.flattenTerms(nil, c.positional)) }

// flattenTerms strips strings, and leaves out the rest of a list from a string that spells null.
func (r *run) flattenTerms(flat, terms []value) []value {
	r.descend()
	defer r.ascend()
	for _, term := range terms {
		if text, _ := asText(defined(term)); text == "None" || text == "null" {
			break
		}
		if text, ok := asText(term); ok {
			term = like(term, strings.TrimFunc(text, pyre.IsSpace))
		}
		if inner, ok := term.(*list); ok && inner.kind == plainList {
			flat = r.flattenTerms(flat, inner.all())
		} else {
			flat = r.grown(flat, term)
		}
	}
	return flat
}
