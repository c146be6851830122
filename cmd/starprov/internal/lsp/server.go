// Package lsp is a language server for scripts. It contacts no host, downloads nothing, and writes
// nothing into a project.
package lsp

import (
	"bufio"
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"io"
	"maps"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"time"

	"github.com/starprov/starprov/runtime"
	"github.com/starprov/starprov/runtime/tfplugin"
	"github.com/starprov/starprov/starlarkapi"
	"github.com/starprov/starprov/starlarkapi/format"
)

// requestTimeout allows for a large provider whose schema is not cached yet.
const requestTimeout = time.Minute

// Extensions is what the program has beyond the language and Terraform's providers.
type Extensions struct {
	Builtins []starlarkapi.Builtin
	// Runtime holds the providers and the other kinds that are compiled in.
	Runtime runtime.Options
}

type server struct {
	conn       connection
	extensions Extensions
	open       map[string]*document // by URI
	catalogs   map[providerKey]*tfplugin.Catalog
	libraries  map[string]string // each library's folder that was met, to that of the project that loads it
	stdCopy    string            // a temporary folder, once a definition in @std was asked for

	stopChecking context.CancelFunc
	checking     sync.WaitGroup
}

// Serve answers an editor until it says to exit, its input ends or ctx does.
func Serve(ctx context.Context, in io.Reader, out io.Writer, extensions Extensions) error {
	s := &server{
		conn: connection{in: bufio.NewReader(in), out: out}, extensions: extensions,
		open: map[string]*document{}, libraries: map[string]string{},
		catalogs: map[providerKey]*tfplugin.Catalog{}, stopChecking: func() {},
	}
	ctx, cancel := context.WithCancel(ctx)
	defer func() {
		cancel()
		s.checking.Wait()
		_ = os.RemoveAll(s.stdCopy)
	}()
	bodies := make(chan []byte)
	ended := make(chan error, 1)
	go func() { ended <- s.conn.receiveAll(ctx, bodies) }()
	for {
		select {
		case <-ctx.Done():
			return ctx.Err()
		case err := <-ended:
			return err
		case body := <-bodies:
			var request message
			switch err := json.Unmarshal(body, &request); {
			case err != nil:
				s.conn.send(message{ID: json.RawMessage("null"), Error: &failure{codeParseError, "the message is not a JSON-RPC request"}})
			case request.Method == "exit":
				return nil
			case request.Method != "":
				s.answer(ctx, request)
			}
		}
	}
}

func (s *server) answer(ctx context.Context, request message) {
	reply := message{ID: request.ID}
	defer func() {
		if fault := recover(); fault != nil {
			reply.Error = &failure{codeInternalError, fmt.Sprint("internal error: ", fault)}
		}
		if request.ID != nil {
			s.conn.send(reply)
		}
	}()
	var p params
	if request.Params != nil && json.Unmarshal(request.Params, &p) != nil {
		reply.Error = &failure{codeInvalidParams, "the parameters are not those of " + request.Method}
	} else if result, known := s.handle(ctx, request.Method, p); !known {
		reply.Error = &failure{codeMethodNotFound, request.Method + " is not supported"}
	} else {
		reply.Result, _ = json.Marshal(result)
	}
}

func (s *server) handle(ctx context.Context, method string, p params) (result any, known bool) {
	uri := p.TextDocument.URI
	switch method {
	case "initialize":
		return json.RawMessage(initializeResult), true
	case "shutdown":
		s.stopChecking()
		return nil, true
	case "textDocument/didOpen":
		s.store(newDocument(uri, p.TextDocument.Text, p.TextDocument.Version))
	case "textDocument/didChange":
		for _, change := range p.ContentChanges {
			s.store(newDocument(uri, change.Text, p.TextDocument.Version))
		}
	case "textDocument/didSave":
		clear(s.catalogs) // `starprov lock` may have run
	case "textDocument/didClose":
		s.stopChecking()
		s.checking.Wait()
		delete(s.open, uri)
		s.publish(&document{uri: uri}, nil)
	default:
		return s.query(ctx, method, p)
	}
	s.checkAll(ctx, uri, maps.Clone(s.open))
	return nil, true
}

func (s *server) store(doc *document) {
	for dir := range s.libraries {
		if strings.HasPrefix(doc.path, dir+string(filepath.Separator)) {
			doc.library = dir
		}
	}
	s.open[doc.uri] = doc
}

func (s *server) query(ctx context.Context, method string, p params) (result any, known bool) {
	doc := s.open[p.TextDocument.URI]
	if doc == nil {
		doc = newDocument(p.TextDocument.URI, "", 0)
	}
	ctx, cancel := context.WithTimeout(ctx, requestTimeout)
	defer cancel()
	look := &lookup{ctx: ctx, server: s, root: cmp.Or(s.libraries[doc.library], doc.root())}
	switch offset := doc.offset(p.Position); method {
	case "textDocument/completion":
		return look.complete(doc, offset), true
	case "textDocument/hover":
		return look.hover(doc, offset), true
	case "textDocument/definition":
		return look.definition(doc, offset), true
	case "textDocument/formatting":
		return formatting(doc), true
	}
	return nil, false
}

// formatting leaves a script with a syntax error alone; its diagnostic says why.
func formatting(doc *document) []textEdit {
	formatted, err := format.Source(doc.path, []byte(doc.text))
	if err != nil || string(formatted) == doc.text {
		return []textEdit{}
	}
	return []textEdit{{Range: doc.span(0, len(doc.text)), NewText: string(formatted)}}
}
