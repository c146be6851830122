package lsp

import (
	"bufio"
	"context"
	"encoding/json"
	"errors"
	"io"
	"sync"

	"github.com/sourcegraph/jsonrpc2"
)

var errNotAnEditor = errors.New("the input is not the language server protocol; `starprov lsp` is for an editor to start")

// connection carries JSON-RPC messages. Any goroutine may send.
//
// A jsonrpc2.Conn would hang up at the first message that it cannot parse, and only log why.
type connection struct {
	codec   jsonrpc2.VSCodeObjectCodec
	in      *bufio.Reader
	sending sync.Mutex
	out     io.Writer
}

// receiveAll passes messages on until the input ends. One that is not JSON is passed on empty.
func (c *connection) receiveAll(ctx context.Context, bodies chan<- json.RawMessage) error {
	for {
		// Every header starts with "Content-". Without this, a person at a terminal would get no answer.
		first, err := c.in.Peek(1)
		if errors.Is(err, io.EOF) {
			return nil
		}
		if err != nil || first[0] != 'C' {
			return errNotAnEditor
		}
		var body json.RawMessage
		err = c.codec.ReadObject(c.in, &body)
		_, isMalformed := errors.AsType[*json.SyntaxError](err)
		if err != nil && !isMalformed && !errors.Is(err, io.ErrUnexpectedEOF) {
			return errNotAnEditor
		}
		select {
		case bodies <- body:
		case <-ctx.Done():
			return ctx.Err()
		}
	}
}

// send drops errors: an editor that has gone also ends the input, and that ends the server.
func (c *connection) send(message json.Marshaler) {
	c.sending.Lock()
	defer c.sending.Unlock()
	_ = c.codec.WriteObject(c.out, message)
}

// parseFailure answers a message that is no request. It is written out because a jsonrpc2.ID cannot be null.
const parseFailure = `{"jsonrpc": "2.0", "id": null, "error": {"code": -32700, "message": "the message is not a JSON-RPC request"}}`
