package winrm

import (
	"cmp"
	"encoding/base64"
	"encoding/xml"
	"errors"
	"fmt"
	"net/http"
	"slices"
	"strconv"
	"strings"

	"github.com/starprov/starprov/comm"
)

// envelope is what is read from a reply. The library's own parser of output is not used: it passes
// over faults and damaged output, and takes a missing exit code for zero.
type envelope struct {
	Action string `xml:"Header>Action"`
	Fault  *struct {
		Subcode string `xml:"Code>Subcode>Value"`
		Reason  string `xml:"Reason>Text"`
		Detail  struct {
			Code    string `xml:"Code,attr"`
			Message string `xml:"Message"`
		} `xml:"Detail>WSManFault"`
		WMICode string `xml:"Detail>MSFT_WmiError>error_Code"`
	} `xml:"Body>Fault"`
	Streams []struct {
		Name    string `xml:"Name,attr"`
		Content []byte `xml:",chardata"`
	} `xml:"Body>ReceiveResponse>Stream"`
	State struct {
		Name     string `xml:"State,attr"`
		ExitCode string `xml:"ExitCode"`
	} `xml:"Body>ReceiveResponse>CommandState"`

	text string
}

// parseReply returns the answer to the named operation, or the [*fault] that came instead.
func parseReply(reply response, operation string) (*envelope, error) {
	e := &envelope{text: string(reply.body)}
	err := xml.Unmarshal(reply.body, e)
	switch {
	case err == nil && e.Fault != nil:
		return nil, e.fault()
	case reply.status != http.StatusOK:
		return nil, statusError(reply)
	case err != nil:
		return nil, fmt.Errorf("the host's reply is not WS-Management: %w", err)
	case !strings.HasSuffix(strings.TrimSpace(e.Action), "/"+operation+"Response"):
		return nil, fmt.Errorf("the host answered %s with %.100q", operation, e.Action)
	}
	return e, nil
}

func (e *envelope) fault() *fault {
	return &fault{
		code:    parseCode(cmp.Or(e.Fault.Detail.Code, e.Fault.WMICode)),
		subcode: strings.TrimSpace(e.Fault.Subcode[strings.IndexByte(e.Fault.Subcode, ':')+1:]),
		message: cmp.Or(oneLine(e.Fault.Detail.Message), oneLine(e.Fault.Reason), "the host gave no reason"),
	}
}

// faultText gives the words of the fault in body, if it holds one. It is for a fault that is shown
// and not acted on, since it answers no request of a shell's, or anyone could have written it.
func faultText(body []byte) string {
	var e envelope
	if xml.Unmarshal(body, &e) != nil || e.Fault == nil {
		return ""
	}
	return e.fault().Error()
}

func oneLine(text string) string {
	return strings.TrimSuffix(strings.Join(strings.Fields(text), " "), ".")
}

func parseCode(text string) uint32 {
	code, _ := strconv.ParseInt(strings.TrimSpace(text), 10, 64)
	if code>>16&0xffff == 0x8007 { // a system error, as an HRESULT
		code &= 0xffff
	}
	return uint32(code)
}

// output is one answer to Receive.
type output struct {
	stdout, stderr []byte
	done           bool
	status         int
}

func (e *envelope) output() (o output, err error) {
	for _, stream := range e.Streams {
		target := &o.stdout
		if stream.Name == "stderr" {
			target = &o.stderr
		}
		*target, err = base64.StdEncoding.AppendDecode(*target, stream.Content)
		if err != nil {
			return output{}, errors.New("the command's output arrived damaged")
		}
	}
	o.done = strings.HasSuffix(e.State.Name, "/CommandState/Done")
	if o.done {
		// Windows writes a negative status as unsigned.
		status, err := strconv.ParseInt(strings.TrimSpace(e.State.ExitCode), 10, 64)
		if err != nil || status != int64(int32(status)) && status != int64(uint32(status)) {
			return output{}, fmt.Errorf("the command ended with %.20q for an exit code", e.State.ExitCode)
		}
		o.status = int(int32(status))
	}
	return o, nil
}

// identifier reads a shell's or a command's id, which goes back into requests unescaped.
func (e *envelope) identifier(parse func(string) (string, error)) (string, error) {
	id, err := parse(e.text)
	id = strings.TrimSpace(id)
	if err != nil || id == "" || strings.Trim(strings.TrimPrefix(id, "uuid:"), "0123456789abcdefABCDEF-") != "" {
		return "", fmt.Errorf("the host's reply holds %.50q for an id", id)
	}
	return id, nil
}

// Faults, by their numbers in Windows' wsmerror.h and winerror.h.
const (
	faultAccessDenied    = 5
	faultBrokenPipe      = 109
	faultBusy            = 170
	faultVirus           = 225
	faultPipeClosing     = 232
	faultAborted         = 995
	faultProfileLeaving  = 1018
	faultShuttingDown    = 1115
	faultBlockedByPolicy = 1260
	faultServiceGone     = 1726
	faultTimedOut        = 2150858793
	faultUnknownShell    = 2150858843
	faultShellQuota      = 2150859173
	faultOperationQuota  = 2150859174
	faultUserQuota       = 2150859175
	faultSystemQuota     = 2150859176
	faultShellUserQuota  = 2150859179
	faultShellsOff       = 2150859180
	faultFirstPlugin     = 2150859236 // and the five that follow: a plug-in's own quotas
	faultLastPlugin      = 2150859241
)

// errTooLarge is wrapped when a request was refused for its size.
var errTooLarge = errors.New("the request is larger than the host's MaxEnvelopeSizekb")

// fault is the host's own word that a request failed.
type fault struct {
	code             uint32
	subcode, message string
}

func (f *fault) Error() string { return fmt.Sprintf("%s (WinRM fault %d)", f.message, f.code) }

func (f *fault) Is(target error) bool { return target == errTooLarge && f.subcode == "EncodingLimit" }

func isFault(err error, codes ...uint32) bool {
	f, ok := errors.AsType[*fault](err)
	return ok && slices.Contains(codes, f.code)
}

// isQuota reports whether the request was turned away, and so may be sent again.
func isQuota(err error) bool {
	f, ok := errors.AsType[*fault](err)
	return ok && (f.subcode == "QuotaLimit" || f.code >= faultFirstPlugin && f.code <= faultLastPlugin ||
		isFault(err, faultShellQuota, faultOperationQuota, faultUserQuota, faultSystemQuota, faultShellUserQuota, faultBusy))
}

func explainFault(err error) error {
	switch {
	case isFault(err, faultUnknownShell, faultAborted, faultShuttingDown, faultServiceGone):
		return &lostError{fmt.Errorf("the host or its WinRM service restarted: %w", err)}
	case isFault(err, faultAccessDenied):
		return comm.WithHint(err, "the account must be an administrator, or be granted shells with: winrm configSDDL default")
	case isFault(err, faultShellsOff):
		return comm.WithHint(err, `switch on WSMan:\localhost\Shell\AllowRemoteShellAccess, or the policy "Allow Remote Shell Access"`)
	case isQuota(err):
		return comm.WithHint(err, `close the account's other shells, or raise the quota under WSMan:\localhost`)
	}
	return err
}
