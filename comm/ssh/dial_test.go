package ssh

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net"
	"os"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"golang.org/x/crypto/ssh"

	"github.com/starprov/starprov/comm"
	"github.com/starprov/starprov/internal/testenv/freeport"
	"github.com/starprov/starprov/internal/testenv/need"
	"github.com/starprov/starprov/internal/testenv/patience"
	"github.com/starprov/starprov/internal/testenv/sshfleet"
)

func TestBadConfigs(t *testing.T) {
	circle := &Config{Host: "a"}
	circle.Jump = circle
	for want, config := range map[string]Config{
		"host is empty":             {},
		"holds a user name":         {Host: "me@web"},
		"port = ":                   {Host: "web:22"},
		"is a URL":                  {Host: "ssh://web"},
		`"web;id" is neither`:       {Host: "web;id"},
		`"-oX" is neither`:          {Host: "-oX"},
		`"::1%$(id)" is neither`:    {Host: "::1%$(id)"},
		"between 1 and 65535":       {Host: "web", Port: 65536},
		"holds a key, not a path":   {Host: "web", PrivateKeyFile: "-----BEGIN OPENSSH PRIVATE KEY-----"},
		"proxy_command, not both":   {Host: "web", Jump: &Config{Host: "a"}, ProxyCommand: "x"},
		`host_key_policy is "yes"`:  {Host: "web", HostKeyPolicy: "yes"},
		`platform is "linux"`:       {Host: "web", Platform: "linux"},
		"neither a public key nor":  {Host: "web", HostKey: "key.pub"},
		"host_key is neither":       {Host: "web", HostKey: "\n"},
		"jump: timeout is negative": {Host: "web", Jump: &Config{Host: "a", Timeout: -1}},
		"more than 16 bastions":     *circle,
	} {
		_, err := newPool(t).Dialer(config)
		wantError(t, err, want)
	}
}

func TestBootingHostIsRetried(t *testing.T) {
	host := sshfleet.Start(t, sshfleet.Options{Off: true})
	must(t, patience.Escalate(time.Second, func(limit time.Duration) error {
		_, err := tryDial(t.Context(), newPool(t), with(direct(host), func(c *Config) { c.Timeout = limit }), nil)
		return checkError(err, host.Endpoint(), fmt.Sprint("gave up after ", limit))
	}))
	var reasons []string
	conn, err := tryDial(t.Context(), newPool(t), direct(host), func(reason string) {
		reasons = append(reasons, reason)
		if len(reasons) == 2 {
			must(t, host.Start())
		}
	})
	must(t, err)
	conn.Close()
	if want := "cannot connect to " + host.Endpoint() + ": connection refused"; !slices.Equal(reasons, []string{want, want}) {
		t.Errorf("waited for %q", reasons)
	}
}

func TestServersThatAreNotReady(t *testing.T) {
	saying := func(text string) Config {
		return serveTCP(t, "127.0.0.1:0", func(conn net.Conn) {
			_, _ = conn.Read(make([]byte, 64))
			fmt.Fprint(conn, text)
		})
	}
	mustWait(t, saying(""), "closed before an SSH server answered")
	mustWait(t, saying("Exceeded MaxStartups\r\n"), "turning connections away")
	mustWait(t, saying("Not allowed at this time\r\n"), "PerSourcePenalties")
	mustWait(t, saying("SSH-2.0-OpenSSH\r\n"), "closed during the key exchange")
	mustRefuse(t, saying("HTTP/1.1 400 \x1b[2J\r\n"), `that is no SSH server; it said "HTTP/1.1 400 \x1b[2J"`)

	silent := serveTCP(t, "127.0.0.1:0", func(conn net.Conn) { _, _ = io.Copy(io.Discard, conn) })
	must(t, patience.Escalate(time.Second, func(limit time.Duration) error {
		settings := tempFile(t, fmt.Sprint("ConnectTimeout ", limit))
		return checkWait(t, with(silent, func(c *Config) { c.SSHConfig = settings }), "no SSH server answered")
	}))
	mustFail(t, with(silent, func(c *Config) { c.Timeout = 300 * time.Millisecond }), "gave up after 300ms")

	mustWait(t, lightHost(t, "127.0.0.1:0", &ssh.ServerConfig{
		BannerCallback: func(ssh.ConnMetadata) string {
			return "System is booting up. Unprivileged users are not permitted to log in yet."
		},
		PasswordCallback: func(ssh.ConnMetadata, []byte) (*ssh.Permissions, error) { return nil, os.ErrPermission },
	}), "it is still booting")
}

func TestDialEndsWithItsContextOrPool(t *testing.T) {
	reached := make(chan bool)
	silent := serveTCP(t, "127.0.0.1:0", func(conn net.Conn) {
		reached <- true
		_, _ = io.Copy(io.Discard, conn)
	})
	ctx, cancel := context.WithCancel(t.Context())
	go func() { <-reached; cancel() }()
	if _, err := tryDial(ctx, newPool(t), silent, nil); !errors.Is(err, context.Canceled) {
		t.Errorf("after a cancel: %v", err)
	}
	pool := newPool(t)
	go func() { <-reached; pool.Close() }()
	_, err := tryDial(t.Context(), pool, Config{Host: "behind", SSHConfig: "none", Jump: &silent}, nil)
	wantError(t, err, "were closed")
}

func TestSilentDeathIsNoticed(t *testing.T) {
	if longest := (aliveProbes + 2) * aliveInterval; longest >= time.Minute {
		t.Errorf("a silent death may go unnoticed for %v", longest)
	}
	first := time.Second
	if need.IsFull() {
		first = aliveInterval
	}
	for _, dying := range []string{"host", "host behind a bastion", "bastion"} {
		t.Run(dying, func(t *testing.T) {
			t.Parallel()
			must(t, patience.Escalate(first, func(interval time.Duration) error { return checkSilentDeath(t, dying, interval) }))
		})
	}
}

// checkSilentDeath returns an error if a machine that was only quiet was taken for dead, as one that stalls is.
func checkSilentDeath(t *testing.T, dying string, interval time.Duration) error {
	fleet, options := sshfleet.New(t), sshfleet.Options{RTT: time.Millisecond}
	host, bastion := fleet.MustAdd(t, options), fleet.MustAdd(t, options)
	settings := tempFile(t, fmt.Sprintf("ServerAliveInterval %v\nServerAliveCountMax 2", interval))
	watched := func(c *Config) { c.SSHConfig = settings }
	config, victim := with(direct(host), watched), host
	if dying != "host" {
		config.Jump = new(direct(bastion))
	}
	if dying == "bastion" {
		config, victim = through(with(direct(bastion), watched), host), bastion
	}
	conn := mustDial(t, newPool(t), config)

	quiet := fmt.Sprint("sleep ", 4.5*min(interval, aliveInterval).Seconds())
	if status, err := conn.Run(t.Context(), comm.Command{Lines: []string{quiet}}); status != 0 || err != nil {
		return errors.Join(fmt.Errorf("a quiet command gave the status %d", status), err)
	}
	_, err := conn.Run(t.Context(), comm.Command{Lines: []string{"echo started; sleep 600"}, Stdout: onWrite(victim.Relay.Stall)})
	if !errors.Is(err, comm.ErrLost) || errors.Is(err, comm.ErrNotStarted) {
		return errors.Join(errors.New("wrong kind of error"), err)
	}
	wantError(t, err, victim.Endpoint()+" has not answered for")
	return nil
}

type onWrite func()

func (f onWrite) Write(data []byte) (int, error) { f(); return len(data), nil }

func TestIPv6(t *testing.T) {
	ports, err := freeport.Find(1)
	must(t, err)
	port, err := strconv.Atoi(ports[0])
	must(t, err)
	host := sshfleet.Start(t, sshfleet.Options{Config: []string{fmt.Sprintf("ListenAddress [::1]:%d", port)}})
	known := tempFile(t, fmt.Sprintf("[::1]:%d %s", port, keyLine(host.Key)))
	for _, address := range []string{"::1", "[::1]", "0:0:0:0:0:0:0:1"} {
		config := with(direct(host), func(c *Config) { c.Host, c.Port, c.KnownHosts, c.HostKeyPolicy = address, port, known, "strict" })
		wantOutput(t, mustDial(t, newPool(t), config), `echo "${SSH_CONNECTION%% *}"`, "::1")
	}
}

func TestProxyCommand(t *testing.T) {
	host := sshfleet.Start(t, sshfleet.Options{})
	proxied := func(command string) Config {
		return with(direct(host), func(c *Config) { c.Dir, c.ProxyCommand = host.Dir, command })
	}
	conn := mustDial(t, newPool(t), proxied("echo $$ %r 100%% >proxy; exec busybox nc %h %p"))
	wantOutput(t, conn, "hostname", host.Name)
	conn.Close()
	pid, rest, _ := strings.Cut(read(t, host.Dir+"/proxy"), " ")
	if _, err := os.Stat("/proc/" + pid); err == nil || rest != "deploy 100%\n" {
		t.Errorf("the proxy wrote %q, and after Close looking for it gave %v", rest, err)
	}
	mustRefuse(t, proxied("no-such-proxy %h"), "exit status 127", "no-such-proxy", "on PATH")
	mustWait(t, proxied("echo not connected yet >&2; exit 1"), `it said "not connected yet"`)
	mustFail(t, with(proxied("sleep 600"), func(c *Config) { c.Timeout = 300 * time.Millisecond }), "gave up")
	mustRefuse(t, with(proxied("echo %r"), func(c *Config) { c.User = "$(touch x)" }), "cannot be put in a shell command")
	mustRefuse(t, proxied("date +%s"), "write %% for a percent sign")
}

func TestOldAlgorithmsMustBeAskedFor(t *testing.T) {
	config := direct(sshfleet.Start(t, sshfleet.Options{Config: []string{"KexAlgorithms diffie-hellman-group14-sha1"}}))
	mustRefuse(t, config, "no key exchange in common", "diffie-hellman-group14-sha1", "KexAlgorithms")
	mustLogIn(t, with(config, func(c *Config) { c.SSHConfig = tempFile(t, "KexAlgorithms +diffie-hellman-group14-sha1") }))
	for setting, want := range map[string]string{"": "a1 a2 b", "+old,b": "a1 a2 b old", "-a*": "b", "^b,old": "b old a1 a2", "b,new,a?": "b a1 a2", "new": ""} {
		if got := strings.Join(choose(setting, []string{"a1", "a2", "b"}, []string{"old"}), " "); got != want {
			t.Errorf("%q gives %q, want %q", setting, got, want)
		}
	}
}

func TestManyLoginsAtOneStockServer(t *testing.T) {
	onBothServers(t, func(t *testing.T, host *sshfleet.Host) {
		inParallel(t, newPool(t), slices.Repeat([]Config{direct(host)}, 25), nil)
		wantLogins(t, host, 25)
		if strings.Contains(host.Log(), "MaxStartups") {
			t.Errorf("the server was overrun:\n%s", host.Log())
		}
	})
}
