//go:build linux

package winhost

import (
	"fmt"
	"html"
	"time"
)

// Fault is something that goes wrong with requests. Beside the first three fields, set one.
type Fault struct {
	// Operation is Create, Command, Send, Receive, Signal or Delete, or Login, which takes only Code.
	// So many of its requests are served first (After), and then so many are hit (Times, at least one).
	Operation    string
	After, Times int

	// Code is a WinRM fault to answer with, and Status a bare HTTP status.
	Code   uint32
	Status int
	// Drop hangs up before the request is carried out, and LoseReply after.
	Drop, LoseReply bool
	// HangUp closes the connection after the reply, unannounced.
	HangUp bool
	// Tamper changes one bit of the reply on its way.
	Tamper bool
	// Delay holds the request back.
	Delay time.Duration
	// Call is called when the request arrives. It may be set beside another.
	Call func()
}

// Inject adds a fault.
func (h *Host) Inject(fault Fault) {
	h.mu.Lock()
	defer h.mu.Unlock()
	fault.Times = max(fault.Times, 1)
	h.faults = append(h.faults, fault)
}

// Cut makes the commands that are running lose every further Send and Receive.
func (h *Host) Cut() {
	h.mu.Lock()
	defer h.mu.Unlock()
	for _, s := range h.shells {
		s.cut = true
	}
}

// count notes a request, and returns what goes wrong with it.
func (h *Host) count(m message) Fault {
	h.mu.Lock()
	defer h.mu.Unlock()
	operation := m.operation()
	h.stats.Requests[operation]++
	if s := h.shells[m.Shell]; s != nil && s.cut && operation != "Delete" {
		return Fault{Drop: true}
	}
	return h.nextFault(operation)
}

// nextFault needs h.mu.
func (h *Host) nextFault(operation string) (hit Fault) {
	for i := range h.faults {
		switch fault := &h.faults[i]; {
		case fault.Operation != operation:
		case fault.After > 0:
			fault.After--
		case fault.Times > 0:
			fault.Times--
			hit = *fault
		}
	}
	return hit
}

// wsmanFault is an answer that refuses a request.
type wsmanFault struct {
	code             uint32
	subcode, message string
}

var (
	timedOut     = &wsmanFault{2150858793, "TimedOut", "The operation did not end within OperationTimeout."}
	unknownShell = &wsmanFault{2150858843, "InvalidSelectors", "No such shell or command was found."}
	shellQuota   = &wsmanFault{2150859173, "QuotaLimit", "This user has the maximum number of concurrent shells."}
	workQuota    = &wsmanFault{2150859174, "InternalError", "This user has the maximum number of concurrent operations."}
	busy         = &wsmanFault{170, "InternalError", "The requested resource is in use."}
	pipeClosing  = &wsmanFault{232, "InternalError", "The pipe is being closed."}
	lineTooLong  = &wsmanFault{2147942606, "InternalError", "The filename or extension is too long."}
)

func invalid(err error) *wsmanFault {
	return &wsmanFault{2150858817, "SchemaValidationError", err.Error()}
}

func (f *wsmanFault) body() string {
	return fmt.Sprintf(`<s:Fault><s:Code><s:Value>s:Receiver</s:Value><s:Subcode><s:Value>w:%s</s:Value></s:Subcode></s:Code>`+
		`<s:Reason><s:Text xml:lang="en-US">%s </s:Text></s:Reason><s:Detail>`+
		`<f:WSManFault xmlns:f="http://schemas.microsoft.com/wbem/wsman/1/wsmanfault" Code="%d" Machine="%s">`+
		`<f:Message>%[2]s </f:Message></f:WSManFault></s:Detail></s:Fault>`, f.subcode, html.EscapeString(f.message), f.code, Name)
}
