package jinja

import (
	"go.starlark.net/starlark"
)

// global returns what a name means if no variable has it, or nil.
func global(name string) value {
	switch name {
	case "omit":
		return omit
	case "now", "lipsum", "template_run_date", "template_mtime", "template_host", "template_uid", "template_path", "template_fullpath", "template_destpath":
		panic(errorf("%s is not supported, since it could differ at each run or checkout", name).withHint("pass a value of that name to the template"))
	}
	if f, ok := builtins().globals[name]; ok {
		return method(name, nil, f)
	}
	return nil
}

func globalFunctions() functions {
	return functions{
		"range":     {"first second? step? /", rangeOf},
		"dict":      {"items? / **", func(r *run, c *call) value { return r.newDict(c) }},
		"namespace": {"items? / **", func(r *run, c *call) value { return &namespace{fields: r.newDict(c)} }},
		"cycler":    {"item / *", cycler},
		"joiner":    {"sep?", joiner},
		"undef": {"hint?", func(r *run, c *call) value {
			return r.missing("%v", r.str(c.or("hint", starlark.String("a mandatory variable has not been given a value"))))
		}},
		"lookup": {"name / * **", func(r *run, c *call) value { return r.lookup(c, false) }},
		"query":  {"name / * **", func(r *run, c *call) value { return r.lookup(c, true) }},
		"q":      {"name / * **", func(r *run, c *call) value { return r.lookup(c, true) }},
	}
}

func rangeOf(r *run, c *call) value {
	bound := func(name string, fallback int) int {
		const largest = 1<<31 - 2
		number := c.int(name, fallback)
		if number > largest || number < -largest {
			c.fail("numbers beyond %d are not supported", largest)
		}
		return number
	}
	if c.get("second") == nil {
		return r.newRange(0, bound("first", 0), 1)
	}
	if bound("step", 1) == 0 {
		c.fail("the step cannot be 0")
	}
	return r.newRange(bound("first", 0), bound("second", 0), bound("step", 1))
}

// newDict is Python's dict(...).
func (r *run) newDict(c *call) *dict {
	result := &dict{}
	if len(c.positional) > 0 {
		r.update(result, c.positional[0])
	}
	r.update(result, keywordDict(c.keywords))
	return result
}

func cycler(_ *run, c *call) value {
	items, index := c.positional, 0
	return &object{kind: "Cycler", attribute: func(name string) value {
		switch name {
		case "current":
			return items[index]
		case "items":
			return newTuple(items...)
		case "pos":
			return starlark.MakeInt(index)
		case "next":
			return method(name, nil, function{"", func(*run, *call) value {
				current := items[index]
				index = (index + 1) % len(items)
				return current
			}})
		case "reset":
			return method(name, nil, function{"", func(*run, *call) value {
				index = 0
				return starlark.None
			}})
		}
		return nil
	}}
}

func joiner(_ *run, c *call) value {
	separator, used := c.or("sep", starlark.String(", ")), false
	return method("joiner", nil, function{"", func(*run, *call) value {
		if used {
			return separator
		}
		used = true
		return starlark.String("")
	}})
}
