package lsp

import (
	"cmp"
	"context"
	"slices"
	"strings"

	protocol "github.com/tliron/glsp/protocol_3_16"
	"go.starlark.net/syntax"

	"github.com/starprov/starprov/cmd/starprov/internal/libdoc"
)

// symbol is anything that has a name: what completion offers, and what hover and definition describe.
// What costs something to find out is a function, which may be nil.
type symbol struct {
	name     string
	kind     protocol.CompletionItemKind
	detail   string // one line: a signature or a type
	doc      string // Markdown
	required bool
	choices  []string
	// home and offset say where a script defines it.
	home   *document
	offset int

	explain func() string   // a longer doc, for hover
	members func() []symbol // what may follow a dot
	inputs  func() []symbol // a function's keywords, or the keys of a dict that is passed
	result  func() []symbol // the members of what a call returns
	item    func() []symbol // the members of a list's items
}

func list(symbols func() []symbol) []symbol {
	if symbols == nil {
		return nil
	}
	return symbols()
}

func find(symbols []symbol, name string) (symbol, bool) {
	if i := slices.IndexFunc(symbols, func(s symbol) bool { return s.name == name }); i >= 0 {
		return symbols[i], true
	}
	return symbol{}, false
}

// lookup finds symbols for one request.
type lookup struct {
	ctx    context.Context
	server *server
	root   string

	bindings map[*document][]binding
	modules  map[string]*document
	depth    int
}

// visible lists the script's own names at offset, of each name the innermost.
func (l *lookup) visible(doc *document, offset int) []binding {
	if l.bindings == nil {
		l.bindings = map[*document][]binding{}
	}
	if _, found := l.bindings[doc]; !found {
		l.bindings[doc] = bindingsOf(doc)
	}
	var visible []binding
	type choice struct{ index, start int }
	chosen := map[string]choice{}
	for _, b := range l.bindings[doc] {
		start, covers := b.reach(doc, offset)
		switch earlier, found := chosen[b.name.Name]; {
		case covers && !found:
			chosen[b.name.Name] = choice{len(visible), start}
			visible = append(visible, b)
		case covers && start > earlier.start:
			chosen[b.name.Name] = choice{earlier.index, start}
			visible[earlier.index] = b
		}
	}
	return visible
}

// bound describes a binding, without looking into its value.
func (l *lookup) bound(doc *document, b binding) symbol {
	s := symbol{name: b.name.Name, kind: protocol.CompletionItemKindVariable, detail: b.name.Name, home: doc, offset: doc.atSyntax(b.name.NamePos)}
	switch {
	case b.def != nil:
		describeFunction(&s, b.def)
	case b.module != "":
		if module := l.module(doc, b.module); module != nil {
			if original, found := l.resolve(module, -1, []string{b.original}); found && original.home != nil {
				original.name = s.name
				return original
			}
		}
	case b.value != nil:
		_, line := doc.line(int(b.name.NamePos.Line) - 1)
		s.detail = strings.TrimSpace(line)
	}
	return s
}

func describeFunction(s *symbol, def *syntax.DefStmt) {
	doc := s.home
	header := doc.text[doc.atSyntax(def.Def):doc.atSyntax(def.Rparen)]
	s.kind, s.detail = protocol.CompletionItemKindFunction, strings.Join(strings.Fields(header), " ")+")"
	docstring := libdoc.Docstring(def.Body)
	s.doc = strings.NewReplacer("\n  ", "\n- ", "\n   ", "\n ").Replace(docstring)
	s.inputs = func() (keywords []symbol) {
		for _, parameter := range def.Params {
			if _, isRest := parameter.(*syntax.UnaryExpr); isRest {
				continue
			}
			name := targets(nil, parameter)[0].name
			from, to := parameter.Span()
			_, described, _ := strings.Cut(docstring, " "+name.Name+": ")
			described, _, _ = strings.Cut(described, "\n")
			keywords = append(keywords, symbol{
				name: name.Name, kind: protocol.CompletionItemKindField, detail: cmp.Or(doc.text[doc.atSyntax(from):doc.atSyntax(to)], name.Name), doc: described,
				required: parameter == name, home: doc, offset: doc.atSyntax(from),
			})
		}
		return keywords
	}
}
