package starlarkapi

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

// TypeAny takes every value.
const TypeAny Type = 0

// The kinds of value.
const (
	TypeString Type = 1 << iota // a path too
	TypeInt
	TypeFloat
	TypeBool
	TypeList // a tuple too
	TypeDict
	TypeDuration
	TypeConnection
	TypeFunction

	typeBytes
	typeStrings
	typeWords
	typeInts
	typeEnvironment
	typeMode
	typePort
	typeCount
	typeRollout
	typeSteps
	typeWaits
	typePlan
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
	{TypeString, "string", "string", nil},
	{TypeInt, "int", "int", nil},
	{TypeFloat, "float", "float int", nil},
	{TypeBool, "bool", "bool", nil},
	{TypeList, "list", "list tuple range", nil},
	{TypeDict, "dict", "dict struct", nil},
	{TypeDuration, "duration", "string int float", checkDuration},
	{TypeConnection, "connection", "connection", nil},
	{TypeFunction, "function", "function builtin_function_or_method", nil},
	{typeBytes, "bytes", "bytes", nil},
	{typeStrings, "list of strings", "list tuple", itemsOf("string")},
	{typeWords, "list of strings and numbers", "list tuple", itemsOf("string", "int", "float")},
	{typeInts, "list of ints", "list tuple range", itemsOf("int")},
	{typeEnvironment, "dict of strings", "dict", checkEnvironment},
	{typeMode, "file mode", "string int", checkMode},
	{typePort, "port number", "int string", checkPort},
	{typeCount, "count", "int", checkCount},
	{typePlan, "plan", "plan", nil},
	{typeRollout, "rollout", "rollout", nil},
	{typeSteps, "list of steps", "list tuple step", nil},
	{typeWaits, "list of resources, tasks and modules", "list tuple resource task module", nil},
}

// typeHandles are the kinds of value that a deferred value never turns out to be.
const typeHandles = TypeConnection | TypeFunction | typeRollout | typeSteps | typeWaits | typePlan

// String returns the type as help shows it: "string or list of strings".
func (t Type) String() string {
	var names []string
	for _, rule := range typeRules {
		if t&rule.bit != 0 {
			names = append(names, rule.name)
		}
	}
	return cmp.Or(oneOf(names), "any")
}

// check returns what is wrong with an argument, in words that follow the parameter's name.
func (p *Param) check(v starlark.Value) *deferred.Problem {
	kind := deferred.TypeOf(v)
	_, isDeferred := v.(*deferred.Value)
	if p.Type == TypeAny || isDeferred && (kind == "" || kind == "NoneType") && p.Type&^typeHandles != 0 {
		return nil
	}
	for _, rule := range typeRules {
		switch {
		case p.Type&rule.bit == 0 || !hasWord(rule.kinds, kind):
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
	return deferred.Errorf("must be %s, not %s", withArticle(p.Type.String()), describeKind(kind)).Hint(p.typeHint(v))
}

func hasWord(words, word string) bool {
	for candidate := range strings.SplitSeq(words, " ") {
		if candidate == word {
			return true
		}
	}
	return false
}

func describeKind(kind string) string {
	switch kind {
	case "":
		return "a deferred value"
	case "NoneType":
		return "None"
	case "builtin_function_or_method":
		return "a function"
	}
	return withArticle(kind)
}

func withArticle(noun string) string {
	if strings.ContainsAny(noun[:1], "aeiou") {
		return "an " + noun
	}
	return "a " + noun
}

func (p *Param) typeHint(v starlark.Value) string {
	kind := deferred.TypeOf(v)
	switch {
	case p.Name == "name" && p.Required && kind != "int":
		return "the name comes first, before the other arguments"
	case p.Type&TypeConnection != 0 && kind == "resource":
		return "use its .connection"
	case p.Type&TypeConnection != 0:
		return `write ssh("host", ...) or winrm("host", ...)`
	case p.Type&typeWaits != 0:
		return "name the resource or task itself, not its address or an attribute"
	case p.Type&typeSteps != 0 && kind == "NoneType":
		return "look for a function that makes steps and does not return them"
	case p.Type&typeSteps != 0:
		return `write steps such as [remote_exec("uptime")]; what is deferred cannot choose steps, except in module(..., late = True)`
	case kind == "resource" || kind == "task":
		names, _ := v.(deferred.Object).Fields()
		return "use one of its attributes, such as ." + names[0]
	case p.Type&TypeBool != 0:
		return "write True or False"
	case p.Type&(typeStrings|typeWords|typeInts|TypeList) != 0 && (kind == "string" || kind == "int"):
		return "put it in a list: [value]"
	case p.Type&TypeString != 0 && (kind == "int" || kind == "float" || kind == "bytes"):
		return "use str(value)"
	case p.Type&TypeString != 0 && (kind == "list" || kind == "dict"):
		return `use "\n".join(lines), json.encode(value) or yaml.encode(value)`
	}
	return p.Name + ": " + p.Doc
}

func (p *Param) checkChoice(v starlark.Value) *deferred.Problem {
	text, _ := starlark.AsString(v)
	if len(p.Choices) == 0 || slices.Contains(p.Choices, text) {
		return nil
	}
	return deferred.Errorf("must be %s, not %s", quotedChoices(p.Choices), v).Hint(p.Name + ": " + p.Doc).Hint(runtime.DidYouMean(text, p.Choices))
}

func itemsOf(kinds ...string) func(starlark.Value) *deferred.Problem {
	return func(list starlark.Value) *deferred.Problem {
		items := list.(starlark.Indexable)
		for i := range min(items.Len(), deferred.MaxItems) {
			if kind := deferred.TypeOf(items.Index(i)); kind != "" && !slices.Contains(kinds, kind) {
				return deferred.Errorf("has %s at index %d, where %s is needed", describeKind(kind), i, withArticle(kinds[0])).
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
		if kind := deferred.TypeOf(value); kind != "" && !hasWord("string int float bool NoneType", kind) {
			return deferred.Errorf("has %s under %s, where a string is needed", describeKind(kind), key).Hint(`use json.encode(value), or ",".join(items)`)
		}
	}
	return nil
}

func checkMode(v starlark.Value) *deferred.Problem {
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
