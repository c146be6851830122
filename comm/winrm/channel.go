package winrm

import (
	"bufio"
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"time"

	"github.com/starprov/starprov/comm"
)

const (
	soapType = "application/soap+xml;charset=UTF-8"
	// replyLimit is far above the envelope size that requests ask for.
	replyLimit = 4 << 20
	// idleLimit is well below the two minutes after which Windows closes a connection, so that a
	// request never crosses that closing.
	idleLimit = 20 * time.Second
)

var errClosed = errors.New("the host closed the connection")

// channel is one TCP connection, which carries one request at a time. NTLM and Kerberos log in a
// connection, and net/http's client would neither keep to one nor say whether a request was sent.
type channel struct {
	url    string
	socket net.Conn
	reader *bufio.Reader
	// hangUp closes the socket without the farewell of TLS, which can block.
	hangUp func()
	// binding is the channel binding, if the channel is HTTPS.
	binding []byte
	// authorization goes with every request.
	authorization string
	// sealer, if not nil, encrypts messages.
	sealer sealer

	// readable gets one result when the host says something, or hangs up.
	readable chan error
	lastUsed time.Time
	spent    bool
}

type response struct {
	status int
	header http.Header
	body   []byte
	// reason is what a fault said that is not to be acted on.
	reason string
	// last says that the channel will carry no more.
	last bool
}

func (c *channel) listen() {
	c.readable, c.lastUsed = make(chan error, 1), time.Now()
	go func(readable chan<- error) {
		_, err := c.reader.Peek(1)
		readable <- err
	}(c.readable)
}

func (c *channel) usable() bool {
	return !c.spent && len(c.readable) == 0 && time.Since(c.lastUsed) < idleLimit
}

func (c *channel) close() { go c.hangUp() }

// exchange sends a SOAP message, and gives up once no byte has moved for as long as silence.
func (c *channel) exchange(ctx context.Context, message []byte, silence time.Duration) (reply response, err error) {
	header := http.Header{"Content-Type": {soapType}}
	if c.authorization != "" {
		header.Set("Authorization", c.authorization)
	}
	if c.sealer != nil {
		header.Set("Content-Type", sealedType)
		message, err = sealMessage(c.sealer, message)
		if err != nil {
			return reply, err
		}
	}
	reply, err = c.post(ctx, header, message, silence)
	switch {
	case err != nil || c.sealer == nil:
	case isSealed(reply.header.Get("Content-Type")):
		reply.body, err = unsealMessage(c.sealer, reply.body)
	case reply.status == http.StatusOK:
		err = errors.New("the host's reply is not encrypted")
	default: // anyone could have written this body, and the host's cipher is now out of step
		reply.reason, reply.body = faultText(reply.body), nil
		c.spent = true
	}
	return reply, err
}

func (c *channel) post(ctx context.Context, header http.Header, body []byte, silence time.Duration) (response, error) {
	request, err := http.NewRequest(http.MethodPost, c.url, bytes.NewReader(body))
	if err != nil {
		return response{}, err
	}
	request.Header = header
	header.Set("User-Agent", "starprov")
	// A connection through a jump host has no deadlines, and even closing it waits for the jump
	// host. So the round trip is left behind, to fail whenever the socket does close.
	ctx, cancel := context.WithCancelCause(ctx)
	defer cancel(nil)
	watchdog := time.AfterFunc(silence, func() { cancel(fmt.Errorf("the host has said nothing for %s", silence)) })
	defer watchdog.Stop()
	var reply response
	done := make(chan error, 1)
	go func() {
		var err error
		reply, err = c.roundTrip(request, func() { watchdog.Reset(silence) })
		done <- err
	}()
	select {
	case <-ctx.Done():
		err = context.Cause(ctx)
	case err = <-done:
	}
	if errors.Is(err, io.EOF) || errors.Is(err, io.ErrUnexpectedEOF) || isAny(err, connectionReset) {
		err = errClosed
	}
	if err != nil {
		c.spent = true
		return response{}, err
	}
	c.spent = c.spent || reply.last
	c.listen()
	return reply, nil
}

func (c *channel) roundTrip(request *http.Request, moved func()) (response, error) {
	writer := bufio.NewWriterSize(progress{Writer: c.socket, moved: moved}, 32<<10)
	// A host that refuses a large request may answer and hang up before it has read all of it.
	cutShort := request.Write(writer) != nil || writer.Flush() != nil
	if err := <-c.readable; err != nil {
		return response{}, err
	}
	if start, _ := c.reader.Peek(4); string(start) == "SSH-" {
		return response{}, permanent{comm.WithHint(errors.New("that is an SSH server"), `leave port out, or use ssh(..., platform = "windows")`)}
	}
	reply, err := http.ReadResponse(c.reader, request)
	if err != nil {
		return response{}, err
	}
	body, err := io.ReadAll(io.LimitReader(progress{Reader: reply.Body, moved: moved}, replyLimit+1))
	if len(body) > replyLimit {
		c.hangUp()
		err = fmt.Errorf("the host's reply is larger than %d MiB", replyLimit>>20)
	}
	reply.Body.Close()
	return response{status: reply.StatusCode, header: reply.Header, body: body, last: cutShort || reply.Close}, err
}

// progress tells when bytes move, so that a slow link is not taken for a dead one.
type progress struct {
	io.Reader
	io.Writer
	moved func()
}

func (p progress) Read(data []byte) (int, error) {
	defer p.moved()
	return p.Reader.Read(data)
}

func (p progress) Write(data []byte) (int, error) {
	defer p.moved()
	return p.Writer.Write(data)
}
