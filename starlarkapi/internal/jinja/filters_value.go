package jinja

import (
	"slices"
	"strings"

	"go.starlark.net/starlark"
)

func valueFilters() functions {
	return functions{
		"default":   {"default_value? boolean?", defaultValue},
		"d":         {"default_value? boolean?", defaultValue},
		"mandatory": {"msg?", mandatory},
		"ternary":   {"true_val false_val none_val?", ternary},
		"bool":      {"", toBool},
		"type_debug": {"", func(_ *run, c *call) value {
			switch v := c.subject.(type) {
			case markup:
				v.certain()
			case *object, *loop:
				c.wrongType(subjectName, "data")
			}
			return starlark.String(typeName(c.subject))
		}},
		"attr": {"name", func(r *run, c *call) value {
			if result := r.attribute(c.subject, c.text("name")); result != nil {
				return result
			}
			return r.missing("%s has no attribute %q", aType(c.subject), c.text("name"))
		}},
	}
}

func defaultValue(_ *run, c *call) value {
	if boolean := c.get("boolean"); boolean != nil && !is[starlark.Bool](boolean) {
		panic(c.errorf("boolean must be a bool").withHint("write true or false, with no quotes"))
	}
	if isUndefined(c.subject) || c.flag("boolean", false) && !truth(c.subject) {
		return c.or("default_value", starlark.String(""))
	}
	return c.subject
}

func mandatory(r *run, c *call) value {
	missing, ok := c.subject.(*undefined)
	if !ok {
		return c.subject
	}
	if message := c.optional("msg"); message != nil && !isUndefined(message) {
		c.fail("%v", r.str(message))
	}
	reason := missing.reason
	reason.Undefined = false // so that default() does not replace it
	panic(&reason)
}

func ternary(_ *run, c *call) value {
	switch {
	case c.subject == starlark.None && c.optional("none_val") != nil:
		return c.get("none_val")
	case truth(c.subject):
		return c.get("true_val")
	}
	return c.get("false_val")
}

func toBool(r *run, c *call) value {
	if text, ok := asText(c.subject); ok {
		return starlark.Bool(slices.Contains([]string{"true", "yes", "on", "1"}, strings.ToLower(text)))
	}
	r.checkDefined(c.subject)
	return starlark.Bool(r.equal(c.subject, starlark.True))
}
