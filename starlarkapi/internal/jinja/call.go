package jinja

import (
	"slices"
	"strings"

	"go.starlark.net/starlark"
)

type keyword struct {
	name  string
	value value
}

type arguments struct {
	positional []value
	keywords   []keyword
}

func (a *arguments) add(name string, v value) {
	if a.keyword(name) != nil {
		fail("the argument %q is given twice", name)
	}
	a.keywords = append(a.keywords, keyword{name, v})
}

// keyword returns the argument that is given with that name, or nil.
func (a *arguments) keyword(name string) value {
	for _, k := range a.keywords {
		if k.name == name {
			return k.value
		}
	}
	return nil
}

// adopted returns a copy with each value adopted, and the first one that is undefined or else nil.
func (a *arguments) adopted(r *run) (result arguments, missing value) {
	take := func(v value) value {
		if missing == nil && isUndefined(v) {
			missing = v
		}
		return r.adopt(v)
	}
	for _, v := range a.positional {
		result.positional = append(result.positional, take(v))
	}
	for _, k := range a.keywords {
		result.keywords = append(result.keywords, keyword{k.name, take(k.value)})
	}
	return result, missing
}

func keywordDict(keywords []keyword) *dict {
	result := &dict{}
	for _, k := range keywords {
		result.set(starlark.String(k.name), k.value)
	}
	return result
}

// function is a filter, a test, a method or a global function.
type function struct {
	// params names its parameters, without the subject. One that ends in ? is optional. As in Python,
	// those before a / cannot be named, those after a | must be, and * and ** take any others.
	params string
	run    func(r *run, c *call) value
}

// failingOnUndefined makes an undefined item or attribute an error, which default() does not replace.
func failingOnUndefined(do func(*run, *call) value) func(*run, *call) value {
	return func(r *run, c *call) (result value) {
		fault := r.attempt(func() { result = do(r, c) })
		if fault != nil {
			fault.Undefined = false
			panic(fault)
		}
		return result
	}
}

func method(name string, subject value, f function) *object {
	return &object{kind: "function", name: name, subject: subject, function: &f}
}

// call is one call of a function.
type call struct {
	name string
	// subject is what is filtered or tested, or a method's receiver.
	subject value
	arguments
	// byPlace names the parameters that take the positional arguments.
	byPlace []string
}

func (r *run) invoke(name string, f function, subject value, given arguments) value {
	r.charge(10 + len(given.positional))
	if text, ok := asText(subject); ok {
		r.chargeText(text)
		checkUTF8(text)
	}
	c := &call{name: name, subject: subject, arguments: given}
	c.bind(f.params)
	return f.run(r, c)
}

// bind checks the arguments against the parameters.
func (c *call) bind(params string) {
	var byName, required []string
	anyPositional, anyKeyword, onlyByName := false, false, false
	for param := range strings.FieldsSeq(params) {
		switch name, optional := strings.CutSuffix(param, "?"); name {
		case "/":
			byName = nil
		case "|":
			onlyByName = true
		case "*":
			anyPositional, onlyByName = true, true
		case "**":
			anyKeyword = true
		default:
			byName = append(byName, name)
			if !onlyByName {
				c.byPlace = append(c.byPlace, name)
			}
			if !optional {
				required = append(required, name)
			}
		}
	}
	if len(c.positional) > len(c.byPlace) && !anyPositional {
		c.fail("it takes at most %d arguments without a name", len(c.byPlace))
	}
	for _, k := range c.keywords {
		if !slices.Contains(byName, k.name) && !anyKeyword {
			c.fail("the argument %q is not supported", k.name)
		}
		if i := slices.Index(c.byPlace, k.name); i >= 0 && i < len(c.positional) && slices.Contains(byName, k.name) {
			c.fail("%s is given twice", k.name)
		}
	}
	for _, name := range required {
		if c.get(name) == nil {
			c.fail("it needs the argument %s", name)
		}
	}
}

func (c *call) fail(format string, args ...any) { panic(c.errorf(format, args...)) }

func (c *call) errorf(format string, args ...any) *Error {
	return errorf("%s: "+format, append([]any{c.name}, args...)...)
}

// subjectName stands for the subject, wherever a parameter's name does.
const subjectName = "the value"

// get returns an argument, or nil.
func (c *call) get(name string) value {
	if name == subjectName {
		return c.subject
	}
	if i := slices.Index(c.byPlace, name); i >= 0 && i < len(c.positional) {
		return c.positional[i]
	}
	return c.keyword(name)
}

// or returns an argument, or else fallback.
func (c *call) or(name string, fallback value) value {
	if v := c.get(name); v != nil {
		return v
	}
	return fallback
}

// optional is like get, for a parameter whose default is None.
func (c *call) optional(name string) value {
	if v := c.get(name); v != starlark.None {
		return v
	}
	return nil
}

func (c *call) flag(name string, fallback bool) bool {
	return truth(c.or(name, starlark.Bool(fallback)))
}

func (c *call) wrongType(name, wanted string) {
	c.fail("%s must be %s, not %s", name, wanted, aType(c.get(name)))
}

func (c *call) text(name string) string {
	text, ok := asText(c.get(name))
	if !ok {
		c.wrongType(name, "a string")
	}
	return text
}

func (c *call) textOr(name, fallback string) string {
	if c.get(name) == nil {
		return fallback
	}
	return c.text(name)
}

func (c *call) subjectText() string { return c.text(subjectName) }

func (c *call) int(name string, fallback int) int {
	number, ok := asIndex(c.or(name, starlark.MakeInt(fallback)))
	if !ok {
		c.wrongType(name, "an int")
	}
	return number
}

// optionalInt is like int, for a parameter whose default is None.
func (c *call) optionalInt(name string, fallback int) int {
	if c.optional(name) == nil {
		return fallback
	}
	return c.int(name, fallback)
}

func (c *call) float(name string) float64 {
	number, ok := asFloat(c.get(name))
	if !ok {
		c.wrongType(name, "a number")
	}
	return number
}

func (c *call) dict(name string) *dict {
	d, ok := c.get(name).(*dict)
	if !ok {
		c.wrongType(name, "a dict")
	}
	return d
}

// choice returns an argument that must be one of choices. The first is its default.
func (c *call) choice(name string, choices ...string) string {
	text := c.textOr(name, choices[0])
	if !slices.Contains(choices, text) {
		c.fail("%s must be one of %s", name, strings.Join(slices.DeleteFunc(slices.Clone(choices), func(s string) bool { return s == "" }), ", "))
	}
	return text
}

// call calls a macro, a method or a function.
func (r *run) call(callee value, given arguments) value {
	given, missing := given.adopted(r)
	result := r.orUndefined(func() value {
		switch callee := defined(callee).(type) {
		case *macro:
			return r.callMacro(callee, given)
		case *loop:
			defined(missing)
			return r.invoke("loop", function{"iterable", callee.recurse}, nil, given)
		case *object:
			if callee.function != nil {
				if !takesUndefined(callee.name) || callee.subject != nil {
					defined(missing)
				}
				return r.invoke(callee.name, *callee.function, callee.subject, given)
			}
		}
		fail("cannot call %s", aType(callee))
		return nil
	})
	if o, ok := callee.(*object); ok && o.name == "range" {
		return result
	}
	return r.adoptResult(result)
}
