package lsp

import (
	"slices"
	"strings"

	protocol "github.com/tliron/glsp/protocol_3_16"
	"go.starlark.net/syntax"

	"github.com/starprov/starprov/runtime"
	"github.com/starprov/starprov/runtime/tfplugin"
)

type providerKey struct{ dir, source, version string }

// catalog returns nil for a provider that is not on this machine; a diagnostic says so.
func (l *lookup) catalog(source, version string) *tfplugin.Catalog {
	key := providerKey{l.root, source, version}
	if _, found := l.server.catalogs[key]; !found {
		request := runtime.ProviderRequest{Source: source, Version: version, Dir: l.root, Warn: func(*runtime.Diagnostic) {}}
		l.server.catalogs[key], _ = tfplugin.Describe(l.ctx, request, tfplugin.Options{Offline: true})
	}
	return l.server.catalogs[key]
}

// providerMembers lists the types of the provider that call declares.
func (l *lookup) providerMembers(call *syntax.CallExpr) []symbol {
	catalog := l.catalog(stringArgument(call, 0, "source"), stringArgument(call, 1, "version"))
	if catalog == nil {
		return nil
	}
	wholeNames := slices.ContainsFunc(call.Args, isEmptyTypePrefix)
	data := symbol{name: "data", kind: protocol.CompletionItemKindModule, doc: "The provider's data sources.", members: func() []symbol { return typeSymbols(catalog, true, wholeNames) }}
	members := append(typeSymbols(catalog, false, wholeNames), data)
	if len(catalog.Functions()) == 0 {
		return members
	}
	return append(members, symbol{name: "functions", kind: protocol.CompletionItemKindModule, doc: "The provider's functions.", members: func() []symbol { return functionSymbols(catalog) }})
}

func functionSymbols(catalog *tfplugin.Catalog) (found []symbol) {
	for _, name := range catalog.Functions() {
		if signature, description, err := catalog.Function(name); err == nil {
			found = append(found, symbol{name: name, kind: protocol.CompletionItemKindFunction, detail: signature, explain: func() string { return explainType(description) }})
		}
	}
	return found
}

func isEmptyTypePrefix(argument syntax.Expr) bool {
	pair, ok := argument.(*syntax.BinaryExpr)
	return ok && slices.Equal(chainOf(pair.X), []string{"type_prefix"}) && stringOf(pair.Y) == ""
}

// providerArguments lists the configuration of the provider whose call the cursor is in.
func (l *lookup) providerArguments(source string) []symbol {
	if catalog := l.catalog(source, ""); catalog != nil {
		return fieldSymbols(catalog.Config().Fields, true)
	}
	return nil
}

func stringArgument(call *syntax.CallExpr, index int, keyword string) string {
	for i, argument := range call.Args {
		if pair, ok := argument.(*syntax.BinaryExpr); ok && pair.Op == syntax.EQ && slices.Equal(chainOf(pair.X), []string{keyword}) {
			return stringOf(pair.Y)
		} else if !ok && i == index {
			return stringOf(argument)
		}
	}
	return ""
}

func typeSymbols(catalog *tfplugin.Catalog, data, wholeNames bool) (found []symbol) {
	method, _ := find(builtinFamily(languageBuiltins(), "provider"), map[bool]string{false: "resource", true: "data"}[data])
	for _, t := range catalog.Types() {
		if t.Data != data {
			continue
		}
		describe := func() *tfplugin.Description {
			if description, err := catalog.Type(t); err == nil {
				return description
			}
			return &tfplugin.Description{}
		}
		name := t.Name
		if !wholeNames {
			name = name[strings.Index(name, "_")+1:]
		}
		found = append(found, symbol{
			name: name, kind: protocol.CompletionItemKindFunction, detail: t.Name,
			explain: func() string { return explainType(describe()) },
			inputs:  func() []symbol { return append(fieldSymbols(describe().Fields, true), list(method.inputs)...) },
			result:  func() []symbol { return append(fieldSymbols(describe().Fields, false), resourceMethods()...) },
		})
	}
	return found
}

func explainType(description *tfplugin.Description) string {
	text := description.Doc
	if description.Deprecated {
		text = "**Deprecated.** " + text
	}
	text += "\n"
	for _, field := range fieldSymbols(description.Fields, false) {
		text += "\n- `" + field.detail + "`"
	}
	return text
}

// fieldSymbols lists all fields, or only those that a script can set.
func fieldSymbols(fields []tfplugin.Field, settable bool) (found []symbol) {
	for _, field := range fields {
		detail := field.Name + ": " + field.Type
		switch {
		case field.Required:
			detail += ", required"
		case !field.Optional && settable:
			continue
		case !field.Optional:
			detail += ", read-only"
		}
		if field.Deprecated {
			detail += ", deprecated"
		}
		found = append(found, symbol{
			name: field.Name, kind: protocol.CompletionItemKindField, detail: detail, doc: field.Doc, required: field.Required && settable,
			inputs:  func() []symbol { return fieldSymbols(field.Fields, true) },
			members: func() []symbol { return fieldSymbols(field.Fields, false) },
		})
	}
	return found
}
