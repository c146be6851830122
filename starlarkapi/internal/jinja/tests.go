package jinja

import (
	"math"
	"slices"
	"strings"

	"go.starlark.net/starlark"
)

func valueTests() functions {
	tests := functions{
		"defined":   kindTest(func(v value) bool { return !isUndefined(v) && !is[blank](v) }),
		"undefined": kindTest(func(v value) bool { return isUndefined(v) || is[blank](v) }),
		"none":      kindTest(func(v value) bool { return v == starlark.None }),
		"true":      kindTest(func(v value) bool { return v == starlark.True }),
		"false":     kindTest(func(v value) bool { return v == starlark.False }),
		"boolean":   kindTest(func(v value) bool { return is[starlark.Bool](v) }),
		"integer":   kindTest(func(v value) bool { return is[starlark.Int](v) }),
		"float":     kindTest(func(v value) bool { return is[starlark.Float](v) }),
		"number":    kindTest(isNumber),
		"string":    kindTest(isText),
		"mapping":   kindTest(func(v value) bool { return is[*dict](v) }),
		"sequence":  kindTest(isSequence),
		"iterable":  kindTest(func(v value) bool { return isSequence(v) || is[*loop](v) }),
		"callable":  kindTest(isCallable),
		"escaped": kindTest(func(v value) bool {
			safe, ok := v.(markup)
			return ok && safe.certain() == safe.text
		}),
		"nan": kindTest(func(v value) bool {
			number, _ := toFloat(v)
			return is[starlark.Float](v) && math.IsNaN(number)
		}),
		"lower":       {"", func(r *run, c *call) value { return starlark.Bool(allCased(r.str(c.subject), isLower)) }},
		"upper":       {"", func(r *run, c *call) value { return starlark.Bool(allCased(r.str(c.subject), isUpper)) }},
		"even":        {"", func(r *run, c *call) value { return r.leaves(c, starlark.MakeInt(2), 0) }},
		"odd":         {"", func(r *run, c *call) value { return r.leaves(c, starlark.MakeInt(2), 1) }},
		"divisibleby": {"num", func(r *run, c *call) value { return r.leaves(c, c.get("num"), 0) }},
		"sameas":      {"other", sameAs},
		"in":          {"seq", membership("seq", subjectName)},
		"contains":    {"value", membership(subjectName, "value")},
		"subset":      {"b", func(r *run, c *call) value { return r.isSubset(c.subject, c.get("b")) }},
		"superset":    {"b", func(r *run, c *call) value { return r.isSubset(c.get("b"), c.subject) }},
		"any":         {"", func(r *run, c *call) value { return starlark.Bool(slices.ContainsFunc(r.elements(c.subject), truth)) }},
		"all": {"", func(r *run, c *call) value {
			return starlark.Bool(!slices.ContainsFunc(r.elements(c.subject), func(item value) bool { return !truth(item) }))
		}},
		"truthy": {"convert_bool?", func(r *run, c *call) value { return starlark.Bool(r.isTruthy(c)) }},
		"falsy":  {"convert_bool?", func(r *run, c *call) value { return starlark.Bool(!r.isTruthy(c)) }},
		"abs":    {"", func(_ *run, c *call) value { return starlark.Bool(strings.HasPrefix(c.subjectText(), "/")) }},
		"filter": {"", func(_ *run, c *call) value { return exists(c, builtins().filters) }},
		"test":   {"", func(_ *run, c *call) value { return exists(c, builtins().tests) }},
	}
	tests["isnan"] = tests["nan"]
	tests["issubset"] = tests["subset"]
	tests["issuperset"] = tests["superset"]
	tests["is_abs"] = tests["abs"]
	for _, names := range []string{"== eq equalto", "!= ne", "< lt lessthan", "<= le", "> gt greaterthan", ">= ge"} {
		operator, _, _ := strings.Cut(names, " ")
		for name := range strings.FieldsSeq(names) {
			tests[name] = function{"other /", failingOnUndefined(func(r *run, c *call) value {
				r.checkDefined(c.subject)
				r.checkDefined(c.get("other"))
				return starlark.Bool(r.relation(operator, c.subject, c.get("other")))
			})}
		}
	}
	return tests
}

func membership(whole, part string) func(*run, *call) value {
	return failingOnUndefined(func(r *run, c *call) value {
		r.checkDefined(c.get(part))
		return starlark.Bool(r.contains(c.get(whole), c.get(part)))
	})
}

func kindTest(holds func(value) bool) function {
	return function{"", func(_ *run, c *call) value { return starlark.Bool(holds(c.subject)) }}
}

func isText(v value) bool { return is[starlark.String](v) || is[markup](v) }

func isSequence(v value) bool { return isText(v) || isContainer(v) || is[blank](v) }

func isCallable(v value) bool {
	o, isObject := v.(*object)
	return isObject && o.function != nil || is[*macro](v) || is[*loop](v) || is[blank](v)
}

// leaves reports whether dividing the subject leaves that remainder.
func (r *run) leaves(c *call, divisor value, remainder int) value {
	if !isNumber(c.subject) {
		c.wrongType(subjectName, "a number")
	}
	return starlark.Bool(r.equal(r.binary("%", c.subject, divisor), starlark.MakeInt(remainder)))
}

// sameAs answers only where it does not matter how Python keeps its objects.
func sameAs(r *run, c *call) value {
	other := c.get("other")
	same := typeName(c.subject) == typeName(other) && r.equal(c.subject, other)
	if same && other != starlark.None && !is[starlark.Bool](other) {
		panic(c.errorf("only true, false and none can be told apart from an equal value").withHint("use =="))
	}
	return starlark.Bool(same)
}

func (r *run) isSubset(part, whole value) value {
	parts, members := r.newSet(r.items(part)), r.newSet(r.items(whole))
	if len(parts.others)+len(members.others) > 0 {
		fail("subset and superset cannot compare lists or dicts")
	}
	return starlark.Bool(!slices.ContainsFunc(r.items(part), func(item value) bool { return !members.has(item) }))
}

func (r *run) isTruthy(c *call) bool {
	if !c.flag("convert_bool", false) {
		return truth(c.subject)
	}
	r.checkDefined(c.subject)
	text, _ := asText(c.subject)
	spellsFalse := slices.Contains([]string{"n", "no", "off", "0", "false", "f"}, strings.ToLower(strings.TrimSpace(text)))
	return truth(c.subject) && !spellsFalse
}

// exists cannot say no, since Ansible may have what is missing here.
func exists(c *call, all functions) value {
	if _, fault := find(c.name, all, c.subjectText()); fault != nil {
		panic(fault)
	}
	return starlark.True
}
