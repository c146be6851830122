//go:build linux

package main

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/starprov/starprov/internal/testenv/sshfleet"
	"github.com/starprov/starprov/internal/testenv/winhost"
)

func TestWindowsLogins(t *testing.T) {
	t.Parallel()
	fleet, dir := newWindowsFleet(t), t.TempDir()
	stock, secure := fleet.Start(t, winhost.Options{}), fleet.Start(t, winhost.Options{HTTPS: true})
	basic, secureBasic := fleet.Start(t, winhost.Options{Basic: true}), fleet.Start(t, winhost.Options{Basic: true, HTTPS: true})
	// Kerberos needs a name, and localhost is the one that every machine can look up.
	named := func(host *winhost.Host) string {
		relay, err := sshfleet.NewRelay("127.0.0.1:0", host.Endpoint(), 0)
		if err != nil {
			t.Fatal(err)
		}
		t.Cleanup(func() { relay.Close() })
		return fmt.Sprintf(`"localhost", port = %d, auth = "kerberos", user = "%s@%s"`, relay.Addr().Port, winhost.User, winhost.Realm)
	}
	at := func(host *winhost.Host) string { return `"` + host.Address + `"` }
	logins := []struct {
		name               string
		host               *winhost.Host
		arguments, refusal string
	}{
		{"ntlm", stock, at(stock), ""},
		{"domain", stock, at(stock) + `, user = r"CORP\Administrator"`, ""},
		{"ntlm-https", secure, at(secure) + fmt.Sprintf(`, https = True, ca_file = %q`, fleet.CAFile), ""},
		{"basic", basic, at(basic) + `, auth = "basic"`, ""},
		{"basic-https", secureBasic, at(secureBasic) + `, auth = "basic", https = True, insecure = True`, ""},
		{"kerberos", stock, named(stock), ""},
		{"kerberos-https", secure, named(secure) + `, https = True, insecure = True`, ""},
		{"guest", stock, at(stock) + `, user = "guest"`, "wrong user name or password for guest"},
		{"switched-off", stock, at(stock) + `, auth = "basic"`, "basic authentication is switched off"},
		{"untrusted", secure, at(secure) + `, https = True`, "is not trusted"},
	}
	script := `password = var("password", secret = True)` + "\n"
	for _, login := range logins {
		script += fmt.Sprintf(`instance(%q, winrm(%s, password = password), provision = [file(%[1]q, content = "in")])`+"\n", login.name, login.arguments)
	}
	if err := os.WriteFile(filepath.Join(dir, "main.star"), []byte(script), 0o644); err != nil {
		t.Fatal(err)
	}
	command := windowsProgram(t, dir, "starprov", "apply", "--yes")
	command.Env = append(command.Env, "KRB5_CONFIG="+fleet.StartKDC(t))
	output, _ := command.CombinedOutput()
	for _, login := range logins {
		_, err := os.Stat(filepath.Join(login.host.Home, login.name))
		if (err == nil) != (login.refusal == "") || !strings.Contains(string(output), login.refusal) {
			t.Errorf("%s: its file: %v; want the refusal %q", login.name, err, login.refusal)
		}
	}
	if t.Failed() || command.ProcessState.ExitCode() != 1 || strings.Contains(string(output), winhost.Password) {
		t.Errorf("%s:\n%s", command.ProcessState, output)
	}
}
