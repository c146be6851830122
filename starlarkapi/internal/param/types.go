package param

import (
	"cmp"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"go.starlark.net/starlark"

	"github.com/starprov/starprov/runtime"
	"github.com/starprov/starprov/starlarkapi/internal/deferred"
)

// Type is a set of the kinds of value that a parameter takes. Combine them with |. None always
// stands for an argument that is left out, except under TypeAny.
type Type uint32

// Any takes every value.
const Any Type = 0

// The kinds of value.
const (
	String Type = 1 << iota // a path too
	Int
	Float
	Bool
	List // a tuple too
	Dict
	Duration
	Connection
	Function

	// Only the language's own builtins have the kinds below.

	Bytes
	Strings
	Words
	Ints
	Environment
	Mode
	Port
	Count
	Rollout
	Steps
	Waits
	Plan
	Tasks
)

// typeRule says what one bit of a Type takes.
type typeRule struct {
	bit   Type
	name  string
	kinds string // what type() may give
	// refine, if not nil, checks a known value of such a kind.
	refine func(starlark.Value) *deferred.Problem
}

var typeRules = [...]typeRule{
	{String, "string", "string", nil},
	{Int, "int", "int", nil},
	{Float, "float", "float int", nil},
	{Bool, "bool", "bool", nil},
	{List, "list", "list tuple range", nil},
	{Dict, "dict", "dict struct", nil},
	{Duration, "duration", "string int float", checkDuration},
	{Connection, "connection", "connection", nil},
	{Function, "function", "function builtin_function_or_method", nil},
	{Bytes, "bytes", "bytes", nil},
	{Strings, "list of strings", "list tuple", itemsOf("string")},
	{Words, "list of strings and numbers", "list tuple", itemsOf("string", "int", "float")},
	{Ints, "list of ints", "list tuple range", itemsOf("int")},
	{Environment, "dict of strings", "dict", checkEnvironment},
	{Mode, "file mode", "string int", CheckMode},
	{Port, "port number", "int string", checkPort},
	{Count, "count", "int", checkCount},
	{Plan, "plan", "plan", nil},
	{Rollout, "rollout", "rollout", nil},
	{Steps, "list of steps", "list tuple step", nil},
	{Waits, "list of resources, tasks and modules", "list tuple resource task module requirement", nil},
	{Tasks, "list of tasks", "list tuple task", nil},
}

// typeHandles are the kinds of value that a deferred value never turns out to be.
const typeHandles = Connection | Function | Rollout | Steps | Waits | Plan | Tasks

// String returns the type as help shows it: "string or list of strings".
func (t Type) String() string {
	var names []string
	for _, rule := range typeRules {
		if t&rule.bit != 0 {
			names = append(names, rule.name)
		}
	}
	return cmp.Or(OneOf(names), "any")
}

// Check returns what is wrong with an argument, in words that follow the parameter's name.
func (p *Param) Check(v starlark.Value) *deferred.Problem {
	kind := deferred.TypeOf(v)
	_, isDeferred := v.(*deferred.Value)
	if p.Type == Any || isDeferred && (kind == "" || kind == "NoneType") && p.Type&^typeHandles != 0 {
		return nil
	}
	for _, rule := range typeRules {
		switch {
		case p.Type&rule.bit == 0 || !HasWord(rule.kinds, kind):
		case isDeferred && rule.bit&typeHandles != 0:
			kind = ""
		case isDeferred:
			return nil
		case rule.refine != nil:
			return rule.refine(v)
		default:
			return p.checkChoice(v)
		}
	}
	return deferred.Errorf("must be %s, not %s", WithArticle(p.Type.String()), DescribeKind(kind)).Hint(p.TypeHint(v))
}

// TypeHint says what to write instead of v, which does not fit the parameter.
func (p *Param) TypeHint(v starlark.Value) string {
	kind := deferred.TypeOf(v)
	switch {
	case p.Name == "name" && p.Required && kind != "int":
		return "the name comes first, before the other arguments"
	case p.Type&Connection != 0 && kind == "resource":
		return "use its .connection"
	case p.Type&Connection != 0:
		return `write ssh("host", ...) or winrm("host", ...)`
	case p.Type&Tasks != 0:
		return "name what provision(...) returned: config = web.provision(...), and then watch = [config]"
	case p.Type&Waits != 0:
		return "name the resource or task itself, not its address or an attribute"
	case p.Type&Steps != 0 && kind == "NoneType":
		return "look for a function that makes steps and does not return them"
	case p.Type&Steps != 0:
		return `write steps such as [remote_exec("uptime")]; what is deferred cannot choose steps, except in module(..., late = True)`
	case kind == "resource" || kind == "task":
		names, _ := v.(deferred.Object).Fields()
		return "use one of its attributes, such as ." + names[0]
	case p.Type&Bool != 0:
		return "write True or False"
	case p.Type&(Strings|Words|Ints|List) != 0 && (kind == "string" || kind == "int"):
		return "put it in a list: [value]"
	case p.Type&String != 0 && (kind == "int" || kind == "float" || kind == "bytes"):
		return "use str(value)"
	case p.Type&String != 0 && (kind == "list" || kind == "dict"):
		return `use "\n".join(lines), json.encode(value) or yaml.encode(value)`
	}
	return p.Name + ": " + p.Doc
}

func (p *Param) checkChoice(v starlark.Value) *deferred.Problem {
	text, _ := starlark.AsString(v)
	if len(p.Choices) == 0 || slices.Contains(p.Choices, text) {
		return nil
	}
	return deferred.Errorf("must be %s, not %s", QuotedChoices(p.Choices), v).Hint(p.Name + ": " + p.Doc).Hint(runtime.DidYouMean(text, p.Choices))
}

func itemsOf(kinds ...string) func(starlark.Value) *deferred.Problem {
	return func(list starlark.Value) *deferred.Problem {
		items := list.(starlark.Indexable)
		for i := range min(items.Len(), deferred.MaxItems) {
			if kind := deferred.TypeOf(items.Index(i)); kind != "" && !slices.Contains(kinds, kind) {
				return deferred.Errorf("has %s at index %d, where %s is needed", DescribeKind(kind), i, WithArticle(kinds[0])).
					Hint("convert the item or leave it out; join lists with +")
			}
		}
		return nil
	}
}

func checkDuration(v starlark.Value) *deferred.Problem {
	value := runtime.String("")
	if seconds, ok := starlark.AsFloat(v); ok {
		value = runtime.Float(seconds)
	} else if text, ok := starlark.AsString(v); ok {
		value = runtime.String(text)
	}
	if _, err := runtime.ParseDuration(value); err != nil {
		return deferred.Errorf("must be a duration, not %s", v).Hint(runtime.Diagnostics(err)[0].Hint)
	}
	return nil
}

func checkEnvironment(v starlark.Value) *deferred.Problem {
	for key, value := range v.(*starlark.Dict).Entries() {
		if name, _ := starlark.AsString(key); name == "" || strings.ContainsAny(name, "=\x00") {
			return deferred.Errorf("has the key %s, which cannot name a variable", key).Hint("use letters, digits and underscores")
		}
		if kind := deferred.TypeOf(value); kind != "" && !HasWord("string int float bool NoneType", kind) {
			return deferred.Errorf("has %s under %s, where a string is needed", DescribeKind(kind), key).Hint(`use json.encode(value), or ",".join(items)`)
		}
	}
	return nil
}

// CheckMode refuses what is no file mode, and a decimal number that was meant as octal.
func CheckMode(v starlark.Value) *deferred.Problem {
	const hint = `write it in octal: "0644" or 0o644`
	if text, ok := starlark.AsString(v); ok {
		if mode, err := strconv.ParseUint(strings.TrimPrefix(text, "0o"), 8, 32); err == nil && mode <= 0o7777 {
			return nil
		}
	} else if mode, err := starlark.AsInt32(v); err == nil && mode >= 0 && mode <= 0o7777 {
		if slices.Contains([]int{400, 440, 444, 500, 550, 555, 600, 640, 644, 660, 664, 666, 700, 750, 755, 770, 775, 777, 1777, 2755, 2775}, mode) {
			return deferred.Errorf("%d is decimal, and would give the mode %04o", mode, mode).
				Hint(fmt.Sprintf(`write "%04d"; if you do mean %04o, write "%04o"`, mode, mode, mode))
		}
		return nil
	}
	return deferred.Errorf("must be a file mode, not %s", v).Hint(hint)
}

func checkPort(v starlark.Value) *deferred.Problem {
	text, isString := starlark.AsString(v)
	if !isString {
		text = v.String()
	}
	if port, err := strconv.ParseUint(text, 10, 16); err != nil || port == 0 {
		return deferred.Errorf("must be a port number, not %s", v).Hint("ports go from 1 to 65535")
	}
	return nil
}

func checkCount(v starlark.Value) *deferred.Problem {
	if count, err := starlark.AsInt32(v); err != nil || count < 0 {
		return deferred.Errorf("must be a count, not %s", v).Hint("use a whole number from 0 up")
	}
	return nil
}
