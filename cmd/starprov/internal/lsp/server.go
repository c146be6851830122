// Package lsp is a language server for scripts. It contacts no host, downloads nothing, and writes
// nothing into a project.
package lsp

import (
	"bufio"
	"context"
	"encoding/json"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"time"

	"github.com/sourcegraph/jsonrpc2"
	protocol "github.com/tliron/glsp/protocol_3_16"

	"github.com/starprov/starprov/runtime"
	"github.com/starprov/starprov/runtime/tfplugin"
	"github.com/starprov/starprov/starlarkapi"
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
	bodies := make(chan json.RawMessage)
	ended := make(chan error, 1)
	go func() { ended <- s.conn.receiveAll(ctx, bodies) }()
	for {
		select {
		case <-ctx.Done():
			return ctx.Err()
		case err := <-ended:
			return err
		case body := <-bodies:
			var request jsonrpc2.Request
			switch err := json.Unmarshal(body, &request); {
			case err != nil && json.Unmarshal(body, new(jsonrpc2.Response)) == nil: // the server asks nothing
			case err != nil:
				s.conn.send(json.RawMessage(parseFailure))
			case request.Method == protocol.MethodExit:
				return nil
			default:
				s.answer(ctx, &request)
			}
		}
	}
}

func (s *server) answer(ctx context.Context, request *jsonrpc2.Request) {
	result, failure := s.handle(ctx, request)
	if request.Notif {
		return
	}
	response := &jsonrpc2.Response{ID: request.ID, Error: failure}
	if failure == nil {
		_ = response.SetResult(result) // the protocol's types always have a JSON form
	}
	s.conn.send(response)
}

// handle turns a panic into an error, so that one odd script does not end the editor's session.
func (s *server) handle(ctx context.Context, request *jsonrpc2.Request) (result any, failure *jsonrpc2.Error) {
	defer func() {
		if fault := recover(); fault != nil {
			failure = &jsonrpc2.Error{Code: jsonrpc2.CodeInternalError, Message: fmt.Sprint("internal error: ", fault)}
		}
	}()
	handler, known := handlers[request.Method]
	if !known {
		return nil, &jsonrpc2.Error{Code: jsonrpc2.CodeMethodNotFound, Message: request.Method + " is not supported"}
	}
	return handler(ctx, s, request)
}

// document returns an open document, or else an empty one.
func (s *server) document(uri string) *document {
	if doc := s.open[uri]; doc != nil {
		return doc
	}
	return newDocument(uri, "", 0)
}

func (s *server) store(doc *document) {
	for dir := range s.libraries {
		if strings.HasPrefix(doc.path, dir+string(filepath.Separator)) {
			doc.library = dir
		}
	}
	s.open[doc.uri] = doc
}
