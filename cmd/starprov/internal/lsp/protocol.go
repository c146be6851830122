package lsp

import (
	"bufio"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/textproto"
	"strconv"
	"sync"
)

const maxMessage = 64 << 20

// connection frames JSON-RPC messages. Any goroutine may send.
type connection struct {
	in      *bufio.Reader
	sending sync.Mutex
	out     io.Writer
}

// receiveAll passes messages on until the input ends.
func (c *connection) receiveAll(ctx context.Context, bodies chan<- []byte) error {
	for {
		body, err := c.receive()
		if errors.Is(err, io.EOF) {
			return nil
		} else if err != nil {
			return err
		}
		select {
		case bodies <- body:
		case <-ctx.Done():
			return ctx.Err()
		}
	}
}

func (c *connection) receive() ([]byte, error) {
	header, err := textproto.NewReader(c.in).ReadMIMEHeader()
	if errors.Is(err, io.EOF) && len(header) == 0 {
		return nil, io.EOF
	}
	length, _ := strconv.Atoi(header.Get("Content-Length"))
	if err != nil || length <= 0 || length > maxMessage {
		return nil, errors.New("the input is not the language server protocol; `starprov lsp` is for an editor to start")
	}
	body := make([]byte, length)
	_, err = io.ReadFull(c.in, body)
	return body, err
}

// send drops errors: an editor that has gone also ends the input, and that ends the server.
func (c *connection) send(m message) {
	m.Version = "2.0"
	body, _ := json.Marshal(m)
	c.sending.Lock()
	defer c.sending.Unlock()
	fmt.Fprintf(c.out, "Content-Length: %d\r\n\r\n%s", len(body), body)
}

type message struct {
	Version string          `json:"jsonrpc"`
	ID      json.RawMessage `json:"id,omitempty"`
	Method  string          `json:"method,omitempty"`
	Params  json.RawMessage `json:"params,omitempty"`
	Result  json.RawMessage `json:"result,omitempty"`
	Error   *failure        `json:"error,omitempty"`
}

type failure struct {
	Code    int    `json:"code"`
	Message string `json:"message"`
}

const (
	codeParseError     = -32700
	codeMethodNotFound = -32601
	codeInvalidParams  = -32602
	codeInternalError  = -32603
)

// params has the fields of every request and notification that the server handles.
type params struct {
	TextDocument struct {
		URI     string `json:"uri"`
		Version int    `json:"version"`
		Text    string `json:"text"`
	} `json:"textDocument"`
	ContentChanges []struct {
		Text string `json:"text"`
	} `json:"contentChanges"`
	Position position `json:"position"`
}

// position counts from 0, and its Character in UTF-16 units.
type position struct {
	Line      int `json:"line"`
	Character int `json:"character"`
}

type span struct {
	Start position `json:"start"`
	End   position `json:"end"`
}

type location struct {
	URI   string `json:"uri"`
	Range span   `json:"range"`
}

type textEdit struct {
	Range   span   `json:"range"`
	NewText string `json:"newText"`
}

type markup struct {
	Kind  string `json:"kind"`
	Value string `json:"value"`
}

type hover struct {
	Contents markup `json:"contents"`
	Range    span   `json:"range"`
}

type itemKind int

const (
	kindFunction itemKind = 3
	kindField    itemKind = 5
	kindVariable itemKind = 6
	kindModule   itemKind = 9
	kindValue    itemKind = 12
	kindFile     itemKind = 17
)

type completionItem struct {
	Label         string    `json:"label"`
	Kind          itemKind  `json:"kind"`
	Detail        string    `json:"detail,omitempty"`
	Documentation *markup   `json:"documentation,omitempty"`
	SortText      string    `json:"sortText"`
	TextEdit      *textEdit `json:"textEdit"`
}

const (
	severityError   = 1
	severityWarning = 2
)

type diagnostic struct {
	Range    span   `json:"range"`
	Severity int    `json:"severity"`
	Source   string `json:"source"`
	Message  string `json:"message"`
}

type publishedDiagnostics struct {
	URI         string       `json:"uri"`
	Version     int          `json:"version,omitempty"`
	Diagnostics []diagnostic `json:"diagnostics"`
}

// initializeResult asks for the whole text at each change, which is what "change": 1 means.
const initializeResult = `{"serverInfo": {"name": "starprov"}, "capabilities": {
	"textDocumentSync": {"openClose": true, "change": 1, "save": {"includeText": false}},
	"completionProvider": {"triggerCharacters": [".", "\"", "/"]},
	"hoverProvider": true, "definitionProvider": true, "documentFormattingProvider": true}}`
