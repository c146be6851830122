package lsp

import (
	"slices"
	"strings"

	protocol "github.com/tliron/glsp/protocol_3_16"
	"go.starlark.net/starlark"
	"go.starlark.net/syntax"
)

// maxDepth ends the search through names that are defined by one another.
const maxDepth = 20

// resolve follows a chain of names from offset.
func (l *lookup) resolve(doc *document, offset int, chain []string) (current symbol, found bool) {
	l.depth++
	defer func() { l.depth-- }()
	if len(chain) == 0 || l.depth > maxDepth {
		return symbol{}, false
	}
	visible := l.visible(doc, offset)
	if i := slices.IndexFunc(visible, func(b binding) bool { return b.name.Name == chain[0] }); i >= 0 {
		current = l.followed(doc, visible[i])
		found = true
	} else if chain[0] == stringLiteral {
		current = withMethodsOf(starlark.String(""))
		found = true
	} else {
		current, found = find(l.globalBuiltins(doc), chain[0])
	}
	for _, part := range chain[1:] {
		switch part {
		case called:
			current, found = symbol{members: current.result}, current.result != nil
		case indexed:
			current, found = symbol{members: current.item}, current.item != nil
		default:
			current, found = find(membersOf(current), part)
		}
	}
	return current, found
}

// followed describes a binding, with what can be told of its value.
func (l *lookup) followed(doc *document, b binding) symbol {
	s := l.bound(doc, b)
	switch {
	case b.value != nil:
		value := l.valueOf(doc, b.value)
		s.members = value.members
		s.inputs = value.inputs
		s.result = value.result
		s.item = value.item
	case b.itemOf != nil:
		s.members = l.valueOf(doc, b.itemOf).item
	case b.name.Name == "host" && definesOperations(doc):
		s.members = hostMembers
	}
	return s
}

// definesOperations reports whether a parameter named host is likelier an operation's than a resource.
func definesOperations(doc *document) bool { return strings.Contains(doc.text, "operation(") }

func (l *lookup) valueOf(doc *document, expression syntax.Expr) (value symbol) {
	listOf := func(item syntax.Expr) symbol {
		value = withMethodsOf(&starlark.List{})
		value.item = l.valueOf(doc, item).members
		return value
	}
	switch e := expression.(type) {
	case *syntax.DictExpr:
		return withMethodsOf(&starlark.Dict{})
	case *syntax.ListExpr:
		if len(e.List) == 0 {
			return withMethodsOf(&starlark.List{})
		}
		return listOf(e.List[0])
	case *syntax.Comprehension:
		if e.Curly {
			return withMethodsOf(&starlark.Dict{})
		}
		return listOf(e.Body)
	case *syntax.CallExpr:
		if slices.Equal(chainOf(e.Fn), []string{"provider"}) {
			return symbol{members: func() []symbol { return l.providerMembers(e) }}
		}
	}
	value, _ = l.resolve(doc, doc.atSyntax(syntax.Start(expression)), chainOf(expression))
	return value
}

func withMethodsOf(value starlark.HasAttrs) symbol {
	return symbol{members: func() (methods []symbol) {
		for _, name := range value.AttrNames() {
			methods = append(methods, symbol{name: name, kind: protocol.CompletionItemKindFunction})
		}
		return methods
	}}
}

// membersOf guesses that a value of unknown kind, such as a parameter, is a resource.
func membersOf(s symbol) []symbol {
	if s.members == nil && s.kind != protocol.CompletionItemKindFunction {
		return resourceMethods()
	}
	return list(s.members)
}
