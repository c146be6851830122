package winrm

import (
	"net/http"
	"strings"
	"testing"

	wsman "github.com/masterzen/winrm"
)

func wrap(action, body string) string {
	return `<s:Envelope xmlns:s="http://www.w3.org/2003/05/soap-envelope" xmlns:a="http://schemas.xmlsoap.org/ws/2004/08/addressing"` +
		` xmlns:rsp="http://schemas.microsoft.com/wbem/wsman/1/windows/shell"><s:Header><a:Action>` +
		`http://schemas.microsoft.com/wbem/wsman/1/windows/shell/` + action + `</a:Action></s:Header><s:Body>` + body + `</s:Body></s:Envelope>`
}

func received(content, exitCode string) string {
	return wrap("ReceiveResponse", `<rsp:ReceiveResponse><rsp:Stream Name="stdout">`+content+`</rsp:Stream><rsp:Stream Name="stderr">ZQ==</rsp:Stream>`+
		`<rsp:Stream Name="stdout">Yg==</rsp:Stream><rsp:Stream Name="stdout" End="true"></rsp:Stream>`+
		`<rsp:CommandState State="x/CommandState/Done">`+exitCode+`</rsp:CommandState></rsp:ReceiveResponse>`)
}

func receive(status int, body string) (output, error) {
	answer, err := parseReply(response{status: status, body: []byte(body)}, "Receive")
	if err != nil {
		return output{}, err
	}
	return answer.output()
}

const faultBody = `<s:Fault><s:Code><s:Subcode><s:Value>w:X</s:Value></s:Subcode></s:Code><s:Reason><s:Text>Zugriff
	verweigert. </s:Text></s:Reason><s:Detail><f:WSManFault Code="2147942405"><f:Message><f:ProviderFault/></f:Message></f:WSManFault></s:Detail></s:Fault>`

var badReplies = map[string]string{
	"Zugriff verweigert (WinRM fault 5)": wrap("ReceiveResponse", faultBody),
	"WinRM fault 2150859173":             wrap("fault", `<s:Fault><s:Detail><p:MSFT_WmiError><p:error_Code>2150859173</p:error_Code></p:MSFT_WmiError></s:Detail></s:Fault>`),
	"arrived damaged":                    received("YQ=!", "<rsp:ExitCode>0</rsp:ExitCode>"),
	`"" for an exit code`:                received("YQ==", ""),
	`"4294967296" for an exit code`:      received("YQ==", "<rsp:ExitCode>4294967296</rsp:ExitCode>"),
	"answered Receive with":              wrap("SendResponse", ""),
	"not WS-Management":                  "",
}

func TestOutputIsRead(t *testing.T) {
	got, err := receive(http.StatusOK, received("YQ==", "<rsp:ExitCode>4294967295</rsp:ExitCode>"))
	if err != nil || string(got.stdout) != "ab" || string(got.stderr) != "e" || !got.done || got.status != -1 {
		t.Errorf("got %+v, %v", got, err)
	}
}

func TestBadRepliesAreNoSuccess(t *testing.T) {
	for says, body := range badReplies {
		if _, err := receive(http.StatusOK, body); err == nil || !strings.Contains(err.Error(), says) {
			t.Errorf("got %v, want %s", err, says)
		}
	}
}

func TestRequestsCarryTheirEdits(t *testing.T) {
	s := shell{conn: &conn{client: &client{url: "http://host/wsman"}}, id: "1"}
	message := string(createRequest("u").message) + string(s.commandRequest("a ]]> <b>").message)
	for _, part := range []string{"<rsp:IdleTimeOut>", `"WINRS_CONSOLEMODE_STDIN">FALSE<`, "<rsp:Command>a ]]&gt; &lt;b&gt;</rsp:Command>"} {
		if !strings.Contains(message, part) {
			t.Errorf("%s is not in %s", part, message)
		}
	}
}

func FuzzReply(f *testing.F) {
	for _, body := range badReplies {
		f.Add(body)
	}
	f.Add(received("YQ==", "<rsp:ExitCode>3</rsp:ExitCode>"))
	f.Add(wrap("CommandResponse", "<rsp:CommandResponse><rsp:CommandId>1A-2B</rsp:CommandId></rsp:CommandResponse>"))
	f.Add(wrap("CommandResponse", "<rsp:CommandId>1&lt;a/&gt;</rsp:CommandId>"))
	f.Add(sealedData + "\x10\x00\x00\x00sixteen bytes...data" + sealedEnd)
	f.Fuzz(func(t *testing.T, body string) {
		if got, err := receive(http.StatusOK, body); err == nil && got.done && !strings.Contains(body, "ExitCode") {
			t.Errorf("status %d came from nowhere", got.status)
		}
		if _, err := receive(http.StatusInternalServerError, body); err == nil {
			t.Error("HTTP 500 passed for success")
		}
		if answer, err := parseReply(response{status: http.StatusOK, body: []byte(body)}, "Command"); err == nil {
			if id, _ := answer.identifier(wsman.ParseExecuteCommandResponse); strings.ContainsAny(id, `<>&"`) {
				t.Errorf("the id %q would change the next request", id)
			}
		}
		key := []byte("sixteen byte key")
		if _, err := unsealMessage(&ntlmSealer{in: newNTLMStream(key, "in")}, []byte(body)); err == nil {
			t.Error("a forgery was accepted")
		}
		if bound, err := bindChallenge([]byte(body), key); err == nil && len(bound) <= len(body) {
			t.Error("no binding was added")
		}
	})
}

func TestConfigMistakes(t *testing.T) {
	for says, config := range map[string]Config{
		"host is empty":        {Password: "p"},
		"not a host name":      {Host: "web:5985", Password: "p"},
		"not between":          {Host: "web", Port: 70000, Password: "p"},
		`not "credssp"`:        {Host: "web", Auth: "credssp", Password: "p"},
		"needs a password":     {Host: "web"},
		"without HTTPS":        {Host: "web", Password: "p", Insecure: true},
		"switch off the check": {Host: "web", Password: "p", HTTPS: true, Insecure: true, CAFile: "/ca"},
	} {
		if _, err := NewDialer(config); err == nil || !strings.Contains(err.Error(), says) {
			t.Errorf("got %v, want %s", err, says)
		}
	}
	d, err := NewDialer(Config{Host: "[::1]", Password: "p", HTTPS: true, CAFile: "/is/not/read"})
	if err != nil || d.(*dialer).config.address() != "[::1]:5986" {
		t.Errorf("got %+v, %v", d, err)
	}
}
