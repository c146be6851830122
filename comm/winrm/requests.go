package winrm

import (
	"encoding/xml"
	"fmt"
	"strings"
	"time"

	wsman "github.com/masterzen/winrm"
	"github.com/masterzen/winrm/soap"
)

const (
	// replySize is the envelope size that every version of Windows allows.
	replySize = 150 << 10
	// idleTime is when the host closes a shell whose client died, or never learned its id.
	idleTime = "PT600S"
)

// These are variables so that tests need not wait as long.
var (
	// pollTime is how long the host may hold a Receive, and so how often it proves to be alive.
	pollTime = 20 * time.Second
	// workTime is how long it may take over anything else.
	workTime = 60 * time.Second
	// lateTime is how much later than it was asked to a living host may answer.
	lateTime = 20 * time.Second
	// tidyTime bounds what is still done once a caller has given up, so that no shell stays open.
	tidyTime = 8 * time.Second
)

type request struct {
	// operation is the last word of the request's action.
	operation string
	message   []byte
	// silence is how long the host may say nothing; reconnect, how long it may be out of reach.
	silence, reconnect time.Duration
}

// newRequest builds a message that the host has limit to answer. edits are pairs of old and new
// text, for what the library's builders have no parameter for.
func newRequest(operation string, limit time.Duration, build func(*wsman.Parameters) *soap.SoapMessage, edits ...string) request {
	message := build(wsman.NewParameters(fmt.Sprintf("PT%.3fS", limit.Seconds()), "en-US", replySize)).String()
	for i := 0; i < len(edits); i += 2 {
		message = strings.Replace(message, edits[i], edits[i+1], 1)
	}
	return request{operation, []byte(message), limit + lateTime, reconnectTime}
}

func createRequest(url string) request {
	return newRequest("Create", 3*pollTime/2, func(p *wsman.Parameters) *soap.SoapMessage { return wsman.NewOpenShellRequest(url, p) },
		"</rsp:Shell>", "<rsp:IdleTimeOut>"+idleTime+"</rsp:IdleTimeOut></rsp:Shell>").once()
}

func (s shell) commandRequest(line string) request {
	var escaped strings.Builder
	_ = xml.EscapeText(&escaped, []byte(line)) // the library's CDATA cannot hold "]]>"
	return newRequest("Command", 3*pollTime/2,
		func(p *wsman.Parameters) *soap.SoapMessage {
			return wsman.NewExecuteCommandRequest(s.conn.client.url, s.id, "", nil, p)
		},
		"<![CDATA[]]>", escaped.String(),
		// The input must be a pipe, which passes bytes as they are.
		`"WINRS_CONSOLEMODE_STDIN">TRUE`, `"WINRS_CONSOLEMODE_STDIN">FALSE`)
}

func (s shell) sendRequest(data []byte, end bool) request {
	return newRequest("Send", workTime, func(p *wsman.Parameters) *soap.SoapMessage {
		return wsman.NewSendInputRequest(s.conn.client.url, s.id, s.command, data, end, p)
	})
}

func (s shell) receiveRequest() request {
	return newRequest("Receive", pollTime, func(p *wsman.Parameters) *soap.SoapMessage {
		return wsman.NewGetOutputRequest(s.conn.client.url, s.id, s.command, "stdout stderr", p)
	})
}

func (s shell) signalRequest() request {
	return newRequest("Signal", pollTime, func(p *wsman.Parameters) *soap.SoapMessage {
		return wsman.NewSignalRequest(s.conn.client.url, s.id, s.command, p)
	}).once()
}

func (s shell) deleteRequest() request {
	return newRequest("Delete", pollTime, func(p *wsman.Parameters) *soap.SoapMessage {
		return wsman.NewDeleteShellRequest(s.conn.client.url, s.id, p)
	}).once()
}

// once makes a request fail as soon as the host cannot be reached.
func (r request) once() request {
	r.reconnect = 0
	return r
}
