package lsp

import (
	"slices"
	"strings"
	"sync"

	protocol "github.com/tliron/glsp/protocol_3_16"
	"go.starlark.net/starlark"

	"github.com/starprov/starprov/starlarkapi"
)

var languageBuiltins = sync.OnceValue(starlarkapi.Builtins)

// globalBuiltins lists the predeclared names. One such as cidr has the dotted builtins as members.
func (l *lookup) globalBuiltins(doc *document) (found []symbol) {
	builtins := slices.Concat(languageBuiltins(), l.server.extensions.Builtins)
	inTest := strings.HasSuffix(doc.path, "_test.star")
	for _, builtin := range builtins {
		family, _, dotted := strings.Cut(builtin.Name, ".")
		switch _, listed := find(found, family); {
		case builtin.Method || builtin.TestOnly && !inTest || listed:
		case dotted:
			found = append(found, symbol{name: family, kind: protocol.CompletionItemKindModule, members: func() []symbol { return builtinFamily(builtins, family) }})
		default:
			found = append(found, builtinSymbol(builtin))
		}
	}
	return append(found, universe()...)
}

func builtinFamily(builtins []starlarkapi.Builtin, family string) (found []symbol) {
	for _, builtin := range builtins {
		if strings.HasPrefix(builtin.Name, family+".") {
			found = append(found, builtinSymbol(builtin))
		}
	}
	return found
}

func resourceMethods() []symbol { return builtinFamily(languageBuiltins(), "resource") }

func hostMembers() []symbol {
	facts := symbol{name: "facts", kind: protocol.CompletionItemKindField, doc: "What the machine is: `os_family`, `cpus`, `ipv4` and so on.", members: func() []symbol { return nil }}
	return append(builtinFamily(languageBuiltins(), "host"), facts)
}

func builtinSymbol(builtin starlarkapi.Builtin) symbol {
	return symbol{
		name: builtin.Name[strings.LastIndex(builtin.Name, ".")+1:], kind: protocol.CompletionItemKindFunction,
		detail: builtin.Signature(), doc: builtin.Doc, explain: builtin.Markdown,
		inputs: func() []symbol { return keywordsOf(builtin) },
		result: func() []symbol {
			attributes := parameterSymbols(builtin.Attributes)
			if _, isResource := find(keywordsOf(builtin), "provision"); isResource {
				return append(attributes, resourceMethods()...)
			}
			return attributes
		},
	}
}

func keywordsOf(builtin starlarkapi.Builtin) []symbol {
	return parameterSymbols(slices.DeleteFunc(slices.Clone(builtin.Params), func(p starlarkapi.Param) bool {
		return p.Passing != starlarkapi.Either && p.Passing != starlarkapi.Keyword
	}))
}

func parameterSymbols(parameters []starlarkapi.Param) (found []symbol) {
	for _, p := range parameters {
		detail := p.Name + ": " + p.Type.String()
		if p.Default != "" {
			detail += " = " + p.Default
		}
		found = append(found, symbol{name: p.Name, kind: protocol.CompletionItemKindField, detail: detail, doc: p.Doc, required: p.Required, choices: p.Choices})
	}
	return found
}

// universe lists what Starlark itself predeclares.
func universe() (found []symbol) {
	for _, name := range starlark.Universe.Keys() {
		kind := protocol.CompletionItemKindValue
		if _, callable := starlark.Universe[name].(starlark.Callable); callable {
			kind = protocol.CompletionItemKindFunction
		}
		found = append(found, symbol{name: name, kind: kind})
	}
	return found
}
