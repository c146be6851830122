package starlarkapi

import (
	"strings"

	"go.starlark.net/lib/math"
	"go.starlark.net/starlark"
	"go.starlark.net/starlarkstruct"

	"github.com/starprov/starprov/internal/shellquote"
	"github.com/starprov/starprov/starlarkapi/internal/deferred"
)

func helperBuiltins() []Builtin {
	return []Builtin{
		helper(Builtin{
			Name: "sha256", Doc: "Hashes a string.", Returns: "the SHA-256 hash, in hex",
			Params: []Param{textParam("What to hash.")}, Example: `sha256("hello")`,
		}, "string", func(c *Call) (starlark.Value, error) { return starlark.String(hashText(c.text("text"))), nil }),
		helper(Builtin{
			Name: "shell_quote", Doc: "Quotes a value so that a Unix shell takes it as one word. A list gives one word for each item.", Returns: "a string",
			Params:  []Param{dataParam("value", TypeString|TypeInt|typeWords, "What to quote.")},
			Example: `remote_exec("echo " + shell_quote("it's $5"))`,
		}, "string", shellQuote),
		{
			Name: "struct", Doc: "Makes an immutable value with named fields.", Returns: "a struct", pure: true,
			Params:  []Param{{Name: "fields", Passing: RestKeywords, Doc: "The fields."}},
			Example: `struct(host = "db", port = 5432).port`,
			Run: func(c *Call) (starlark.Value, error) {
				return starlarkstruct.FromKeywords(starlarkstruct.Default, c.keywords), nil
			},
		},
		mathModule(),
	}
}

// dataParam is a required parameter of a helper.
func dataParam(name string, t Type, doc string) Param {
	return Param{Name: name, Type: t, Required: true, Doc: doc}
}

const readItHint = "use read_file(path)"

func textParam(doc string) Param {
	return dataParam("text", TypeString|typeBytes, doc).withoutPath(readItHint)
}

func shellQuote(c *Call) (starlark.Value, error) {
	items, isList := c.Argument("value").(starlark.Iterable)
	if !isList {
		items = starlark.Tuple{c.Argument("value")}
	}
	var words []string
	for item := range starlark.Elements(items) {
		text, isString := starlark.AsString(item)
		if !isString {
			text = item.String()
		}
		words = append(words, shellquote.WordIfNeeded(text))
	}
	return starlark.String(strings.Join(words, " ")), nil
}

func mathModule() Builtin {
	module := &starlarkstruct.Module{Name: "math", Members: starlark.StringDict{}}
	for name, member := range math.Module.Members {
		if module.Members[name] = member; member.Type() != "float" {
			module.Members[name] = deferred.Lift(member.(*starlark.Builtin), "")
		}
	}
	return Builtin{
		Name: "math", value: module, Example: `math.ceil(10 / 3)`,
		Doc: "Holds the usual functions and constants of arithmetic. They are `" + strings.Join(module.Members.Keys(), "`, `") + "`.",
	}
}
