//go:build linux

package winrm

import (
	"context"
	"encoding/pem"
	"errors"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"golang.org/x/text/encoding/unicode"

	"github.com/starprov/starprov/comm"
	"github.com/starprov/starprov/internal/testenv/winhost"
)

// wantEcho sends more than one envelope each way.
func wantEcho(t *testing.T, conn comm.Conn) {
	t.Helper()
	text := strings.Repeat("grüße, 世界 ]]>\n", 20_000)
	if got := run(t, conn, comm.Command{Argv: []string{"cat"}, Stdin: []byte(text)}); got != (outcome{stdout: text}) {
		t.Errorf("status %d, %d of %d bytes came back, stderr %q", got.status, len(got.stdout), len(text), got.stderr)
	}
}

func TestLogins(t *testing.T) {
	for name, c := range map[string]struct {
		host   winhost.Options
		change func(*Config)
	}{
		"sealed NTLM":     {winhost.Options{}, func(*Config) {}},
		"domain account":  {winhost.Options{}, func(c *Config) { c.User = `CORP\administrator` }},
		"NTLM over HTTPS": {winhost.Options{HTTPS: true}, func(c *Config) { c.HTTPS, c.CAFile = true, fleet.CAFile }},
		"insecure Basic":  {winhost.Options{HTTPS: true, Basic: true}, func(c *Config) { c.HTTPS, c.Insecure, c.Auth = true, true, "basic" }},
		"plain Basic":     {winhost.Options{Basic: true, NoNegotiate: true}, func(c *Config) { c.Auth = "basic" }},
	} {
		t.Run(name, func(t *testing.T) {
			host := fleet.Start(t, c.host)
			config := configFor(host)
			c.change(&config)
			wantEcho(t, dial(t, config))
			if logins := host.Stats().Logins; logins > 4 {
				t.Errorf("%d logins: a channel should log in once", logins)
			}
		})
	}
}

// byName connects to the host's name, which no DNS knows.
func byName(host *winhost.Host, name string) Config {
	config := configFor(host)
	config.Host = name
	config.Dial = func(ctx context.Context, network, _ string) (net.Conn, error) {
		return new(net.Dialer).DialContext(ctx, network, host.Endpoint())
	}
	return config
}

func TestRefusedLoginsNameTheirCause(t *testing.T) {
	stock, secure := fleet.Start(t, winhost.Options{}), fleet.Start(t, winhost.Options{HTTPS: true})
	basic := fleet.Start(t, winhost.Options{Basic: true, NoNegotiate: true})
	for name, c := range map[string]struct {
		host   *winhost.Host
		change func(*Config)
		says   []string
	}{
		"wrong password":       {stock, func(c *Config) { c.Password = "guess" }, []string{"wrong user name or password for Administrator", stock.Endpoint()}},
		"wrong user":           {stock, func(c *Config) { c.User = "guest" }, []string{"wrong user name or password for guest"}},
		"wrong Basic password": {basic, func(c *Config) { c.Auth, c.Password = "basic", "guess" }, []string{"wrong user name or password", "AllowUnencrypted"}},
		"Basic is off":         {stock, func(c *Config) { c.Auth = "basic" }, []string{"basic authentication is switched off", "Negotiate, Kerberos", `auth = "ntlm"`}},
		"NTLM is off":          {basic, func(*Config) {}, []string{"ntlm authentication is switched off", "offers Basic"}},
		"untrusted":            {secure, func(c *Config) { c.HTTPS = true }, []string{"certificate (CN=" + winhost.Name + ") is not trusted", "ca_file"}},
		"HTTPS to HTTP":        {stock, func(c *Config) { c.HTTPS = true }, []string{"does not speak HTTPS"}},
		"missing ca_file":      {secure, func(c *Config) { c.HTTPS, c.CAFile = true, "/no/such.pem" }, []string{"reading ca_file", "/no/such.pem"}},
		"ca_file is empty":     {secure, func(c *Config) { c.HTTPS, c.CAFile = true, os.DevNull }, []string{"holds no certificate"}},
	} {
		t.Run(name, func(t *testing.T) {
			config := configFor(c.host)
			c.change(&config)
			dialer, err := NewDialer(config)
			if err != nil {
				t.Fatal(err)
			}
			_, err = dialer.Dial(t.Context(), func(reason string) { t.Errorf("it waits, because %s", reason) })
			wantError(t, err, c.says...)
			if strings.Contains(err.Error(), config.Password) {
				t.Errorf("the error holds the password: %v", err)
			}
		})
	}
}

func TestAccountWithoutShells(t *testing.T) {
	host := fleet.Start(t, winhost.Options{})
	host.Inject(winhost.Fault{Operation: "Create", Code: 0x80070005})
	_, err := tryDial(t.Context(), configFor(host))
	wantError(t, err, "WinRM fault 5", "must be an administrator")
}

func TestFaultDuringTheLoginIsShown(t *testing.T) {
	host := fleet.Start(t, winhost.Options{})
	host.Inject(winhost.Fault{Operation: "Login", Code: 1359})
	dialer, _ := NewDialer(configFor(host))
	var reasons []string
	conn, err := dialer.Dial(t.Context(), func(reason string) { reasons = append(reasons, reason) })
	if err != nil {
		t.Fatal(err)
	}
	conn.Close()
	if len(reasons) != 1 || !strings.Contains(reasons[0], "A fault was injected (WinRM fault 1359)") {
		t.Errorf("it waited because %q", reasons)
	}
}

func TestCAFileAsWindowsSavesIt(t *testing.T) {
	text, err := os.ReadFile(fleet.CAFile)
	if err != nil {
		t.Fatal(err)
	}
	block, _ := pem.Decode(text)
	crlf := strings.ReplaceAll(string(text), "\n", "\r\n")
	wide, _ := unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String(crlf)
	host := fleet.Start(t, winhost.Options{HTTPS: true})
	for _, content := range []string{string(block.Bytes), "\ufeff" + crlf, wide} {
		config := configFor(host)
		config.HTTPS, config.CAFile = true, filepath.Join(t.TempDir(), "host.cer")
		if err := os.WriteFile(config.CAFile, []byte(content), 0o600); err != nil {
			t.Fatal(err)
		}
		dial(t, config)
	}
}

func TestDialWaitsForABootingHost(t *testing.T) {
	host := fleet.Start(t, winhost.Options{})
	host.Stop()
	host.Inject(winhost.Fault{Operation: "Create", Status: 503})
	dialer, _ := NewDialer(configFor(host))
	var reasons []string
	conn, err := dialer.Dial(t.Context(), func(reason string) {
		reasons = append(reasons, reason)
		if len(reasons) == 1 {
			if err := host.Start(); err != nil {
				t.Error(err)
			}
		}
	})
	if err != nil {
		t.Fatal(err)
	}
	conn.Close()
	if len(reasons) != 2 || !strings.Contains(reasons[0], "connection refused") || !strings.Contains(reasons[1], "HTTP 503") {
		t.Errorf("it waited because %q", reasons)
	}
}

type refusedJump struct{ error }

func (refusedJump) Permanent() bool { return true }

func TestDialNamesTheWrongWayIn(t *testing.T) {
	server := func(says string) func(context.Context, string, string) (net.Conn, error) {
		return func(context.Context, string, string) (net.Conn, error) {
			near, far := net.Pipe()
			go func() {
				defer far.Close()
				_, _ = far.Read(make([]byte, 4<<10))
				_, _ = far.Write([]byte(says))
			}()
			return near, nil
		}
	}
	for want, config := range map[string]Config{
		"winrm host:22: that is an SSH server": {Port: 22, Dial: server("SSH-2.0-OpenSSH\r\n")},
		"winrm host:5985: the key was refused": {Dial: func(context.Context, string, string) (net.Conn, error) {
			return nil, refusedJump{errors.New("the key was refused")}
		}},
		"closed the connection; this port usually needs https = True": {Port: 5986, Dial: server(""), Timeout: time.Second},
	} {
		config.Host, config.Password = "host", "x"
		synctest.Test(t, func(t *testing.T) {
			_, err := tryDial(t.Context(), config)
			wantError(t, err, want)
		})
	}
}

func TestDialEndsWithAHostThatSaysNothing(t *testing.T) {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		t.Fatal(err)
	}
	defer listener.Close()
	config := Config{Host: "127.0.0.1", Port: listener.Addr().(*net.TCPAddr).Port, Password: "x", Timeout: 100 * time.Millisecond}
	_, err = tryDial(t.Context(), config)
	wantError(t, err, "gave up after 100ms", "does not answer")

	config.Timeout = time.Hour
	ctx, cancel := context.WithTimeout(t.Context(), 50*time.Millisecond)
	defer cancel()
	if _, err := tryDial(ctx, config); !errors.Is(err, context.DeadlineExceeded) {
		t.Errorf("got %v, want the context's error", err)
	}
}

func TestKerberos(t *testing.T) {
	t.Setenv("KRB5_CONFIG", fleet.StartKDC(t))
	t.Setenv("KRB5CCNAME", "FILE:"+filepath.Join(t.TempDir(), "tickets"))
	plain, secure := fleet.Start(t, winhost.Options{}), fleet.Start(t, winhost.Options{HTTPS: true})
	with := func(host *winhost.Host, change func(*Config)) Config {
		config := byName(host, winhost.Name)
		config.Auth, config.User = "kerberos", winhost.User+"@starprov.test"
		change(&config)
		return config
	}
	wantRefusal := func(config Config, says ...string) {
		t.Helper()
		_, err := tryDial(t.Context(), config)
		wantError(t, err, says...)
	}
	fromCache := func(c *Config) { c.User, c.Password = "", "" }

	wantEcho(t, dial(t, with(plain, func(*Config) {})))
	wantEcho(t, dial(t, with(secure, func(c *Config) { c.HTTPS, c.CAFile = true, fleet.CAFile })))
	wantRefusal(with(plain, func(c *Config) { c.Password = "guess" }), "wrong user name or password for Administrator@STARPROV.TEST")
	wantRefusal(with(plain, func(c *Config) { c.Host = plain.Address }), "knows no service HTTP/"+plain.Address, "full name")
	wantRefusal(with(fleet.Start(t, winhost.Options{NoNegotiate: true}), func(*Config) {}), "kerberos authentication is switched off")
	wantRefusal(with(plain, fromCache), "no Kerberos tickets", "kinit")

	kinit := exec.Command("/usr/bin/kinit", winhost.User)
	kinit.Stdin = strings.NewReader(winhost.Password + "\n")
	if output, err := kinit.CombinedOutput(); err != nil {
		t.Fatalf("kinit: %v\n%s", err, output)
	}
	conn := dial(t, with(plain, fromCache))
	wantRefusal(with(plain, func(c *Config) { c.User, c.Password = "guest", "" }), "those of Administrator@STARPROV.TEST, not of guest")

	plain.Inject(winhost.Fault{Operation: "Receive", Tamper: true})
	_, err := tryRun(t.Context(), conn, lines("1"))
	wantError(t, err, "changed on its way")
}
