package jinja

import (
	"maps"
	"slices"
	"strings"
	"sync"

	"go.starlark.net/starlark"

	"github.com/starprov/starprov/runtime"
	"github.com/starprov/starprov/starlarkapi/internal/jinja/syntax"
)

type functions = map[string]function

// library has every function. It is built when a template first needs it.
type library struct {
	filters, tests, globals, lookups      functions
	textMethods, listMethods, dictMethods functions
}

var (
	libraryOnce  sync.Once
	builtLibrary library
)

func builtins() *library {
	libraryOnce.Do(func() {
		builtLibrary = library{
			filters: merged(valueFilters(), textFilters(), layoutFilters(), htmlFilters(), numberFilters(), listFilters(), selectFilters(), setFilters(),
				dictFilters(), regexFilters(), jsonFilters(), yamlFilters(), encodingFilters(), pathFilters(), randomFilters(), addressFilters()),
			tests:   merged(valueTests(), regexTests(), versionTests()),
			globals: globalFunctions(), lookups: lookups(),
			textMethods: textMethods(), listMethods: listMethods(), dictMethods: dictMethods(),
		}
	})
	return &builtLibrary
}

func merged(families ...functions) functions {
	all := functions{}
	for _, family := range families {
		maps.Copy(all, family)
	}
	return all
}

// shortName drops the collection that Ansible keeps a filter or a test in.
func shortName(name string) string {
	i := strings.LastIndexByte(name, '.')
	if i < 0 {
		return name
	}
	collection, short := name[:i], name[i+1:]
	collections := []string{"ansible.builtin", "ansible.legacy"}
	if isAddressFilter(short) {
		collections = []string{"ansible.utils", "ansible.netcommon"}
	}
	if slices.Contains(collections, collection) {
		return short
	}
	return name
}

// find returns a filter or a test, or else an error without a place.
func find(kind string, all functions, name string) (function, *Error) {
	f, ok := all[shortName(name)]
	if ok {
		return f, nil
	}
	if reason := refusal(kind, shortName(name)); reason != "" {
		return f, errorf("the %s %v is not supported", kind, name).withHint(reason)
	}
	hint := runtime.DidYouMean(name, slices.Collect(maps.Keys(all)))
	if hint == "" {
		hint = "Python plugins are not run; " + passHint
	}
	return f, errorf("there is no %s named %v", kind, name).withHint(hint)
}

const passHint = "work the value out in the script, and pass it to the template"

// refusal says why something that Ansible has is left out.
func refusal(kind, name string) string {
	switch kind + " " + name {
	case "filter strftime", "filter to_datetime", "lookup random_choice", "lookup password", "filter password_hash", "filter vault":
		return "its result could differ at each run, which would rerun the task; " + passHint
	case "filter expanduser", "filter expandvars", "filter realpath", "filter fileglob", "lookup pipe", "lookup fileglob", "lookup url",
		"test exists", "test file", "test directory", "test link":
		return "a template cannot look at the machine that renders it; " + passHint
	case "filter urlize", "filter log", "filter json_query", "filter community.general.json_query", "filter unvault":
		return passHint
	}
	return ""
}

// checkNames refuses a template that names what there is not, even in a branch that may not run.
func checkNames(file *File, parsed *syntax.Template) {
	checkName := func(kind string, all functions, name string, line int) {
		if _, fault := find(kind, all, name); fault != nil {
			fault.Place, fault.Safe = Place{file.name, line}, true
			panic(fault)
		}
	}
	for _, test := range parsed.Tests {
		checkName("test", builtins().tests, test.Name, test.At())
	}
	for _, filter := range parsed.Filters {
		checkName("filter", builtins().filters, filter.Name, filter.At())
		place, isSelector := namePlaces()[shortName(filter.Name)]
		name, isLiteral := literalArgument(filter.Arguments, place)
		switch {
		case !isSelector || !isLiteral:
		case shortName(filter.Name) == "map":
			checkName("filter", builtins().filters, name, filter.At())
		default:
			checkName("test", builtins().tests, name, filter.At())
		}
	}
}

// namePlaces says which argument of a filter names another filter, or a test.
func namePlaces() map[string]int {
	return map[string]int{"map": 0, "select": 0, "reject": 0, "selectattr": 1, "rejectattr": 1}
}

func literalArgument(given syntax.Arguments, place int) (string, bool) {
	if place < len(given.Positional) {
		if literal, ok := given.Positional[place].(*syntax.Literal); ok {
			return asText(literal.Value)
		}
	}
	return "", false
}

// takesUndefined reports whether a function is called even if an argument is undefined.
func takesUndefined(name string) bool {
	switch name {
	case "default", "d", "ternary", "mandatory", "type_debug", "defined", "undefined", "lookup", "query", "q":
		return true
	}
	return false
}

func (r *run) filter(name string, subject value, given arguments) value {
	result := r.apply("filter", builtins().filters, name, subject, given)
	text, isText := result.(starlark.String)
	if isText && is[markup](subject) {
		return markup{text: string(text), doubtful: true}
	}
	if isText {
		r.reserve(len(text))
	}
	return r.adoptResult(result)
}

func (r *run) test(name string, subject value, given arguments) value {
	return r.apply("test", builtins().tests, name, subject, given)
}

func (r *run) apply(kind string, all functions, name string, subject value, given arguments) value {
	f, fault := find(kind, all, name)
	if fault != nil {
		panic(fault)
	}
	name = shortName(name)
	given, missing := given.adopted(r)
	if isUndefined(subject) {
		missing = subject
	}
	if missing != nil && !takesUndefined(name) {
		return missing
	}
	return r.orUndefined(func() value { return r.invoke(name, f, r.adopt(subject), given) })
}
