package lsp

import (
	"strings"

	protocol "github.com/tliron/glsp/protocol_3_16"
)

// candidates lists what may stand at a cursor, the most specific first. The first keywords of them
// are keywords of the call around it.
func (l *lookup) candidates(doc *document, offset int, c *cursor) (symbols []symbol, keywords int) {
	inner := c.inner()
	switch {
	case c.inComment || c.afterValue():
		return nil, 0
	case c.inString && c.inLoad() && inner.first == "":
		return l.loadable(doc, c.quoted), 0
	case c.inString && c.inLoad():
		return l.exported(doc, inner.first), 0
	case c.inString:
		return l.strings(doc, offset, c), 0
	case len(c.chain) > 1:
		receiver, _ := l.resolve(doc, offset, c.receiver())
		return membersOf(receiver), 0
	case inner.open == '(' && inner.key == "" && !inner.item:
		symbols = list(l.argument(doc, offset, c).inputs)
	}
	keywords = len(symbols)
	for _, b := range l.visible(doc, offset) {
		symbols = append(symbols, l.bound(doc, b))
	}
	return append(symbols, l.globalBuiltins(doc)...), keywords
}

// argument returns the function around the cursor, or the argument or nested key whose value it is in.
func (l *lookup) argument(doc *document, offset int, c *cursor) symbol {
	call, keys := c.call()
	current, _ := l.resolve(doc, offset, call.callee)
	if own := current.inputs; current.name == "provider" && current.home == nil && call.first != "" {
		current.inputs = func() []symbol { return append(list(own), l.providerArguments(call.first)...) }
	}
	for _, key := range keys {
		current, _ = find(list(current.inputs), key)
	}
	return current
}

// strings lists the keys of a dict that is passed, or the values that an argument takes.
func (l *lookup) strings(doc *document, offset int, c *cursor) (found []symbol) {
	if _, keys := c.call(); len(keys) == 0 {
		return nil
	}
	argument := l.argument(doc, offset, c)
	if c.inner().open == '{' && c.inner().key == "" {
		return list(argument.inputs)
	}
	for _, choice := range argument.choices {
		found = append(found, symbol{name: choice, kind: protocol.CompletionItemKindValue})
	}
	return found
}

func (l *lookup) complete(doc *document, offset int) []protocol.CompletionItem {
	c := cursorAt(doc.text[:offset])
	start, _ := doc.word(offset)
	if c.inString {
		start = offset - len(c.quoted[strings.LastIndex(c.quoted, "/")+1:])
	}
	symbols, keywords := l.candidates(doc, offset, c)
	items := []protocol.CompletionItem{}
	seen := map[string]bool{}
	for i, s := range symbols {
		text, rank := s.name, "2"
		if i < keywords {
			text = s.name + " = "
			rank = "1"
		}
		if s.required {
			rank = "0"
		}
		if seen[text] {
			continue
		}
		seen[text] = true
		item := protocol.CompletionItem{
			Label:    s.name,
			Kind:     new(s.kind),
			SortText: new(rank + s.name),
			TextEdit: protocol.TextEdit{Range: doc.span(start, offset), NewText: text},
		}
		if s.detail != "" {
			item.Detail = new(s.detail)
		}
		if s.doc != "" {
			item.Documentation = markdown(s.doc)
		}
		items = append(items, item)
	}
	return items
}

// symbolAt returns what the word at offset names, and the word's span.
func (l *lookup) symbolAt(doc *document, offset int) (symbol, protocol.Range, bool) {
	start, end := doc.word(offset)
	c := cursorAt(doc.text[:end])
	if c.inString && c.inLoad() && c.inner().first == "" {
		rest := doc.text[end:]
		module := l.module(doc, c.quoted+rest[:max(0, strings.IndexAny(rest, "\"'\n"))])
		return symbol{home: module}, doc.span(start, end), module != nil
	}
	symbols, keywords := l.candidates(doc, end, c)
	after := strings.TrimLeft(doc.text[end:], " \t")
	if isKeyword := strings.HasPrefix(after, "=") && !strings.HasPrefix(after, "==") && keywords > 0; isKeyword {
		symbols = symbols[:keywords]
	} else {
		symbols = symbols[keywords:]
	}
	s, found := find(symbols, doc.text[start:end])
	return s, doc.span(start, end), found
}

func (l *lookup) hover(doc *document, offset int) *protocol.Hover {
	s, word, found := l.symbolAt(doc, offset)
	if s.explain != nil {
		s.doc = s.explain()
	}
	if !found || s.detail == "" && s.doc == "" {
		return nil
	}
	text := s.doc
	if s.detail != "" && !strings.HasPrefix(text, "```") {
		text = "```python\n" + s.detail + "\n```\n" + text
	}
	return &protocol.Hover{Contents: markdown(text), Range: &word}
}

func markdown(text string) protocol.MarkupContent {
	return protocol.MarkupContent{Kind: protocol.MarkupKindMarkdown, Value: text}
}

func (l *lookup) definition(doc *document, offset int) []protocol.Location {
	s, _, _ := l.symbolAt(doc, offset)
	if s.home == nil {
		return []protocol.Location{}
	}
	return []protocol.Location{{URI: s.home.uri, Range: s.home.token(s.offset)}}
}
