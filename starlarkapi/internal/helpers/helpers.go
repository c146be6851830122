package helpers

import (
	"strings"

	"github.com/starprov/starprov/starlarkapi/internal/eval"
	"github.com/starprov/starprov/starlarkapi/internal/param"

	"go.starlark.net/lib/math"
	"go.starlark.net/starlark"
	"go.starlark.net/starlarkstruct"

	"github.com/starprov/starprov/internal/shellquote"
	"github.com/starprov/starprov/starlarkapi/internal/deferred"
)

func helperBuiltins() []eval.Builtin {
	return []eval.Builtin{
		eval.Helper(eval.Builtin{
			Name: "shell_quote", Doc: "Quotes a value so that a Unix shell takes it as one word. A list gives one word for each item.", Returns: "a string",
			Params:  []param.Param{param.Required("value", param.String|param.Int|param.Words, "What to quote.")},
			Example: eval.ExampleInTask(`remote_exec("echo " + shell_quote("it's $5"))`),
		}, "string", shellQuote),
		{
			Name: "struct", Doc: "Makes an immutable value with named fields.", Returns: "a struct", Pure: true,
			Params:  []param.Param{{Name: "fields", Passing: param.RestKeywords, Doc: "The fields."}},
			Example: `struct(host = "db", port = 5432).port`,
			Run: func(c *eval.Call) (starlark.Value, error) {
				return starlarkstruct.FromKeywords(starlarkstruct.Default, c.Keywords), nil
			},
		},
		mathModule(),
	}
}

func textParam(doc string) param.Param {
	return param.Required("text", param.String|param.Bytes, doc).WithoutPath(param.ReadItHint)
}

func shellQuote(c *eval.Call) (starlark.Value, error) {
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

func mathModule() eval.Builtin {
	module := &starlarkstruct.Module{Name: "math", Members: starlark.StringDict{}}
	for name, member := range math.Module.Members {
		module.Members[name] = member
		if member.Type() != "float" {
			module.Members[name] = deferred.Lift(member.(*starlark.Builtin), "")
		}
	}
	return eval.Builtin{
		Name: "math", Value: module, Example: `math.ceil(10 / 3)`,
		Doc: "Holds the usual functions and constants of arithmetic. They are `" + strings.Join(module.Members.Keys(), "`, `") + "`.",
	}
}
