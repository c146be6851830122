package lsp

import (
	"cmp"
	"context"
	"encoding/json"
	"maps"

	"github.com/sourcegraph/jsonrpc2"
	protocol "github.com/tliron/glsp/protocol_3_16"

	"github.com/starprov/starprov/starlarkapi/format"
)

// handler answers a request, or takes a notification and gives a result that nobody reads.
type handler func(ctx context.Context, s *server, request *jsonrpc2.Request) (result any, failure *jsonrpc2.Error)

var handlers = map[string]handler{
	protocol.MethodInitialize:             onRequest((*server).initialize),
	protocol.MethodShutdown:               onNotification((*server).shutdown),
	protocol.MethodTextDocumentDidOpen:    onNotification((*server).didOpen),
	protocol.MethodTextDocumentDidChange:  onNotification((*server).didChange),
	protocol.MethodTextDocumentDidSave:    onNotification((*server).didSave),
	protocol.MethodTextDocumentDidClose:   onNotification((*server).didClose),
	protocol.MethodTextDocumentCompletion: onQuery((*lookup).complete),
	protocol.MethodTextDocumentHover:      onQuery((*lookup).hover),
	protocol.MethodTextDocumentDefinition: onQuery((*lookup).definition),
	protocol.MethodTextDocumentFormatting: onRequest((*server).formatting),
}

func onRequest[Params, Result any](answer func(*server, context.Context, Params) Result) handler {
	return func(ctx context.Context, s *server, request *jsonrpc2.Request) (any, *jsonrpc2.Error) {
		var params Params
		if request.Params != nil && json.Unmarshal(*request.Params, &params) != nil {
			return nil, &jsonrpc2.Error{Code: jsonrpc2.CodeInvalidParams, Message: "the parameters are not those of " + request.Method}
		}
		return answer(s, ctx, params), nil
	}
}

func onNotification[Params any](take func(*server, context.Context, Params)) handler {
	return onRequest(func(s *server, ctx context.Context, params Params) json.RawMessage {
		take(s, ctx, params)
		return nil
	})
}

// onQuery handles a request about one place in a document.
func onQuery[Result any](answer func(look *lookup, doc *document, offset int) Result) handler {
	return onRequest(func(s *server, ctx context.Context, params protocol.TextDocumentPositionParams) Result {
		ctx, cancel := context.WithTimeout(ctx, requestTimeout)
		defer cancel()
		doc := s.document(params.TextDocument.URI)
		look := &lookup{ctx: ctx, server: s, root: cmp.Or(s.libraries[doc.library], doc.root())}
		return answer(look, doc, doc.offset(params.Position))
	})
}

func (*server) initialize(context.Context, struct{}) protocol.InitializeResult {
	return protocol.InitializeResult{
		ServerInfo: &protocol.InitializeResultServerInfo{Name: "starprov"},
		Capabilities: protocol.ServerCapabilities{
			TextDocumentSync: protocol.TextDocumentSyncOptions{
				OpenClose: new(true),
				Change:    new(protocol.TextDocumentSyncKindFull),
				Save:      protocol.SaveOptions{IncludeText: new(false)},
			},
			CompletionProvider:         &protocol.CompletionOptions{TriggerCharacters: []string{".", `"`, "/"}},
			HoverProvider:              true,
			DefinitionProvider:         true,
			DocumentFormattingProvider: true,
		},
	}
}

func (s *server) shutdown(context.Context, struct{}) { s.stopChecking() }

func (s *server) didOpen(ctx context.Context, params protocol.DidOpenTextDocumentParams) {
	opened := params.TextDocument
	s.store(newDocument(opened.URI, opened.Text, int(opened.Version)))
	s.checkAll(ctx, opened.URI, maps.Clone(s.open))
}

func (s *server) didChange(ctx context.Context, params protocol.DidChangeTextDocumentParams) {
	changed := params.TextDocument
	for _, change := range params.ContentChanges {
		if whole, ok := change.(protocol.TextDocumentContentChangeEventWhole); ok { // as initialize asked
			s.store(newDocument(changed.URI, whole.Text, int(changed.Version)))
		}
	}
	s.checkAll(ctx, changed.URI, maps.Clone(s.open))
}

func (s *server) didSave(ctx context.Context, params protocol.DidSaveTextDocumentParams) {
	clear(s.catalogs) // `starprov lock` may have run
	s.checkAll(ctx, params.TextDocument.URI, maps.Clone(s.open))
}

func (s *server) didClose(ctx context.Context, params protocol.DidCloseTextDocumentParams) {
	uri := params.TextDocument.URI
	s.stopChecking()
	s.checking.Wait()
	delete(s.open, uri)
	s.publish(&document{uri: uri}, nil)
	s.checkAll(ctx, uri, maps.Clone(s.open))
}

// formatting leaves a script with a syntax error alone; its diagnostic says why.
func (s *server) formatting(_ context.Context, params protocol.DocumentFormattingParams) []protocol.TextEdit {
	doc := s.document(params.TextDocument.URI)
	formatted, err := format.Source(doc.path, []byte(doc.text))
	if err != nil || string(formatted) == doc.text {
		return []protocol.TextEdit{}
	}
	return []protocol.TextEdit{{Range: doc.span(0, len(doc.text)), NewText: string(formatted)}}
}
