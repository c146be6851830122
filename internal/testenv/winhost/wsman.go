//go:build linux

package winhost

import (
	"context"
	"encoding/base64"
	"encoding/xml"
	"errors"
	"fmt"
	"net/http"
	"path"
	"strings"
	"time"

	"github.com/google/uuid"
)

const shellURI = "http://schemas.microsoft.com/wbem/wsman/1/windows/shell"

type stream struct {
	Command string `xml:"CommandId,attr"`
	End     bool   `xml:"End,attr"`
	Text    string `xml:",chardata"`
}

type message struct {
	Action    string   `xml:"Header>Action"`
	ID        string   `xml:"Header>MessageID"`
	Timeout   string   `xml:"Header>OperationTimeout"`
	ReplySize int      `xml:"Header>MaxEnvelopeSize"`
	Shell     string   `xml:"Header>SelectorSet>Selector"`
	Program   string   `xml:"Body>CommandLine>Command"`
	Arguments []string `xml:"Body>CommandLine>Arguments"`
	Send      stream   `xml:"Body>Send>Stream"`
	Receive   stream   `xml:"Body>Receive>DesiredStream"`
	Signal    stream   `xml:"Body>Signal"`
}

func parseMessage(body []byte) (m message, err error) {
	err = xml.Unmarshal(body, &m)
	return m, err
}

func (m message) operation() string { return path.Base(m.Action) }

type shell struct {
	commands map[string]*command
	cut      bool
}

func (s *shell) close() {
	for _, command := range s.commands {
		command.close()
	}
}

func newID() string { return strings.ToUpper(uuid.NewString()) }

// serve carries a request out, unless it is to fail with the injected code.
func (h *Host) serve(ctx context.Context, m message, injected uint32) (status int, reply []byte) {
	var body string
	fault := &wsmanFault{injected, "InternalError", "A fault was injected."}
	if injected == 0 {
		body, fault = h.operate(ctx, m)
	}
	status, action := http.StatusOK, m.Action+"Response"
	if fault != nil {
		status = http.StatusInternalServerError
		action = "http://schemas.dmtf.org/wbem/wsman/1/wsman/fault"
		body = fault.body()
	}
	return status, fmt.Appendf(nil, `<s:Envelope xmlns:s="http://www.w3.org/2003/05/soap-envelope" xmlns:a="http://schemas.xmlsoap.org/ws/2004/08/addressing"`+
		` xmlns:x="http://schemas.xmlsoap.org/ws/2004/09/transfer" xmlns:w="http://schemas.dmtf.org/wbem/wsman/1/wsman.xsd" xmlns:rsp="%s">`+
		`<s:Header><a:Action>%s</a:Action><a:MessageID>uuid:%s</a:MessageID><a:RelatesTo>%s</a:RelatesTo></s:Header><s:Body>%s</s:Body></s:Envelope>`,
		shellURI, action, newID(), m.ID, body)
}

func (h *Host) operate(ctx context.Context, m message) (string, *wsmanFault) {
	limit, err := time.ParseDuration(strings.ToLower(strings.TrimPrefix(m.Timeout, "PT")))
	if err != nil {
		return "", invalid(err)
	}
	ctx, cancel := context.WithTimeout(ctx, limit)
	defer cancel()
	switch m.operation() {
	case "Create":
		return h.create()
	case "Delete":
		return "", h.delete(m.Shell)
	case "Command":
		return h.command(m)
	}
	c, fault := h.begin(m.Shell, m.Send.Command+m.Receive.Command+m.Signal.Command)
	if fault != nil {
		return "", fault
	}
	defer h.finish()
	switch m.operation() {
	case "Receive":
		return c.receive(ctx, m.Receive, m.ReplySize)
	case "Send":
		data, err := base64.StdEncoding.DecodeString(m.Send.Text)
		if err != nil {
			return "", invalid(err)
		}
		return "<rsp:SendResponse/>", c.send(ctx, data, m.Send.End)
	case "Signal":
		c.close()
		return "<rsp:SignalResponse/>", nil
	}
	return "", invalid(errors.New("unknown action"))
}

func (h *Host) create() (string, *wsmanFault) {
	h.mu.Lock()
	defer h.mu.Unlock()
	if h.server == nil {
		return "", unknownShell
	} else if len(h.shells) >= h.options.MaxShells {
		return "", shellQuota
	}
	id := newID()
	h.shells[id] = &shell{commands: map[string]*command{}}
	h.stats.PeakShells = max(h.stats.PeakShells, len(h.shells))
	return fmt.Sprintf(`<x:ResourceCreated><a:ReferenceParameters><w:SelectorSet><w:Selector Name="ShellId">%s</w:Selector></w:SelectorSet>`+
		`</a:ReferenceParameters></x:ResourceCreated><rsp:Shell><rsp:ShellId>%[1]s</rsp:ShellId></rsp:Shell>`, id), nil
}

func (h *Host) delete(id string) *wsmanFault {
	h.mu.Lock()
	s := h.shells[id]
	delete(h.shells, id)
	h.mu.Unlock()
	if s == nil {
		return unknownShell
	}
	s.close()
	return nil
}

// atWorkQuota counts the requests under way, and every command of a shell that is still open.
func (h *Host) atWorkQuota() bool {
	operations := h.inFlight
	for _, s := range h.shells {
		operations += len(s.commands)
	}
	return operations >= h.options.MaxOperations
}

func (h *Host) command(m message) (string, *wsmanFault) {
	h.mu.Lock()
	defer h.mu.Unlock()
	s, line := h.shells[m.Shell], strings.Join(append([]string{m.Program}, m.Arguments...), " ")
	switch {
	case s == nil:
		return "", unknownShell
	case h.atWorkQuota():
		return "", workQuota
	case len(line) > 8191:
		return "", lineTooLong
	}
	c, err := h.start(line)
	if err != nil {
		return "", invalid(err)
	}
	id := newID()
	s.commands[id], h.stats.CommandLines = c, append(h.stats.CommandLines, line)
	return "<rsp:CommandResponse><rsp:CommandId>" + id + "</rsp:CommandId></rsp:CommandResponse>", nil
}

func (h *Host) begin(shellID, commandID string) (*command, *wsmanFault) {
	h.mu.Lock()
	defer h.mu.Unlock()
	s := h.shells[shellID]
	if s == nil || s.commands[commandID] == nil {
		return nil, unknownShell
	} else if h.atWorkQuota() {
		return nil, workQuota
	}
	h.inFlight++
	return s.commands[commandID], nil
}

func (h *Host) finish() {
	h.mu.Lock()
	defer h.mu.Unlock()
	h.inFlight--
}
