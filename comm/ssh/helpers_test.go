package ssh

import (
	"bytes"
	"context"
	"fmt"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"sync"
	"testing"
	"time"

	"golang.org/x/crypto/ssh"

	"github.com/starprov/starprov/comm"
	"github.com/starprov/starprov/internal/testenv/leak"
	"github.com/starprov/starprov/internal/testenv/need"
	"github.com/starprov/starprov/internal/testenv/sshfleet"
)

func TestMain(m *testing.M) {
	home, err := os.MkdirTemp("", "home")
	if err != nil {
		panic(err)
	}
	os.Setenv("HOME", home)
	os.Setenv("SHELL", "/bin/sh")
	os.Unsetenv("SSH_AUTH_SOCK")
	rejectionPauses = []time.Duration{20 * time.Millisecond, 40 * time.Millisecond, 60 * time.Millisecond, 80 * time.Millisecond}
	status := leak.Run(m)
	os.RemoveAll(home)
	os.Exit(status)
}

// direct returns the plainest Config that reaches host.
func direct(host *sshfleet.Host) Config {
	return Config{
		Host: host.Address, Port: host.Port, User: sshfleet.User, SSHConfig: "none",
		PrivateKeyFile: host.Fleet.KeyFile, KnownHosts: host.Fleet.KnownHosts, Timeout: 2 * time.Minute,
	}
}

// with returns config after a change.
func with(config Config, change func(*Config)) Config {
	change(&config)
	return config
}

func newPool(t testing.TB) *Pool {
	pool := NewPool()
	t.Cleanup(func() { pool.Close() })
	return pool
}

func tryDial(ctx context.Context, pool *Pool, config Config, waiting func(string)) (comm.Conn, error) {
	dialer, err := pool.Dialer(config)
	if err != nil {
		return nil, err
	}
	return dialer.Dial(ctx, waiting)
}

// mustDial fails the test at the first transient error.
func mustDial(t *testing.T, pool *Pool, config Config) comm.Conn {
	t.Helper()
	ctx, cancel := context.WithCancel(t.Context())
	defer cancel()
	conn, err := tryDial(ctx, pool, config, func(string) { cancel() })
	if err != nil {
		t.Fatalf("%v\nhint: %s", err, comm.Hint(err))
	}
	t.Cleanup(func() { conn.Close() })
	return conn
}

func mustLogIn(t *testing.T, config Config) {
	t.Helper()
	mustDial(t, newPool(t), config).Close()
}

// mustFail asserts that a dial fails with each of the texts, and counts its pauses.
func mustFail(t *testing.T, config Config, texts ...string) (pauses int) {
	t.Helper()
	conn, err := tryDial(t.Context(), newPool(t), config, func(string) { pauses++ })
	if err == nil {
		conn.Close()
	}
	wantError(t, err, texts...)
	return pauses
}

// mustRefuse asserts that a dial fails at once.
func mustRefuse(t *testing.T, config Config, texts ...string) {
	t.Helper()
	if pauses := mustFail(t, config, texts...); pauses != 0 {
		t.Errorf("it was retried %d times", pauses)
	}
}

// mustWait asserts that a dial's first transient error has each of the texts.
func mustWait(t *testing.T, config Config, texts ...string) {
	t.Helper()
	must(t, checkWait(t, config, texts...))
}

func checkWait(t *testing.T, config Config, texts ...string) error {
	ctx, cancel := context.WithCancel(t.Context())
	defer cancel()
	_, err := tryDial(ctx, newPool(t), config, func(string) { cancel() })
	return checkError(err, append(texts, "context canceled")...)
}

func wantError(t *testing.T, err error, texts ...string) {
	t.Helper()
	must(t, checkError(err, texts...))
}

// checkError returns nil if err, with its hint, has each of the texts.
func checkError(err error, texts ...string) error {
	if err == nil {
		return fmt.Errorf("no error; want %q", texts)
	}
	got := fmt.Sprintf("%v\nhint: %s", err, comm.Hint(err))
	for _, text := range texts {
		if !strings.Contains(got, text) {
			return fmt.Errorf("want %q in: %s", text, got)
		}
	}
	return nil
}

// awaitLog waits for what a server logs only after it has answered.
func awaitLog(t *testing.T, host *sshfleet.Host, what string, holds func() bool) {
	t.Helper()
	for deadline := time.Now().Add(time.Minute); !holds(); time.Sleep(10 * time.Millisecond) {
		if time.Now().After(deadline) {
			t.Fatalf("%s has not logged %s:\n%s", host.Name, what, host.Log())
		}
	}
}

func wantOutput(t *testing.T, conn comm.Conn, line, want string) {
	t.Helper()
	var stdout, stderr bytes.Buffer
	status, err := conn.Run(t.Context(), comm.Command{Lines: []string{line}, Stdout: &stdout, Stderr: &stderr})
	if got := strings.TrimSpace(stdout.String()); status != 0 || err != nil || got != want {
		t.Errorf("%s: got %q, status %d, %v, %q; want %q", line, got, status, err, &stderr, want)
	}
}

func must(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func write(t testing.TB, path, text string) string {
	t.Helper()
	must(t, os.MkdirAll(filepath.Dir(path), 0o700))
	must(t, os.WriteFile(path, []byte(text), 0o600))
	return path
}

func tempFile(t testing.TB, text string) string {
	return write(t, filepath.Join(t.TempDir(), "file"), text)
}

func read(t testing.TB, path string) string {
	t.Helper()
	data, err := os.ReadFile(path)
	must(t, err)
	return string(data)
}

func run(t *testing.T, argv ...string) {
	t.Helper()
	need.Program(t, argv[0])
	if output, err := exec.Command(argv[0], argv[1:]...).CombinedOutput(); err != nil {
		t.Fatalf("%q: %v: %s", argv, err, output)
	}
}

// newKey returns the path of a new key, and its public half.
func newKey(t testing.TB) (string, ssh.PublicKey) {
	t.Helper()
	path := filepath.Join(t.TempDir(), "key")
	signer, err := sshfleet.WriteKey(path)
	must(t, err)
	return path, signer.PublicKey()
}

func keyLine(key ssh.PublicKey) string { return string(ssh.MarshalAuthorizedKey(key)) }

func authorize(t *testing.T, host *sshfleet.Host, publicKeyFile string) {
	path := host.Path(".ssh/authorized_keys")
	write(t, path, read(t, path)+read(t, publicKeyFile))
}

// newHome gives the test an empty home, and returns its .ssh.
func newHome(t *testing.T) string {
	home := t.TempDir()
	t.Setenv("HOME", home)
	return filepath.Join(home, ".ssh")
}

// startAgent runs ssh-agent with the keys.
func startAgent(t *testing.T, keyFiles ...string) {
	need.Program(t, "ssh-agent")
	dir, err := os.MkdirTemp("", "agent") // a socket's path must be short
	must(t, err)
	socket := filepath.Join(dir, "socket")
	agent := exec.Command("ssh-agent", "-D", "-a", socket)
	stdout, err := agent.StdoutPipe()
	must(t, err)
	must(t, agent.Start())
	t.Cleanup(func() { _, _, _ = agent.Process.Kill(), agent.Wait(), os.RemoveAll(dir) })
	_, err = stdout.Read(make([]byte, 1)) // it prints once it listens
	must(t, err)
	t.Setenv("SSH_AUTH_SOCK", socket)
	run(t, append([]string{"ssh-add"}, keyFiles...)...)
}

// serveTCP handles each connection to address until the test ends.
func serveTCP(t testing.TB, address string, handle func(net.Conn)) Config {
	listener, err := net.Listen("tcp", address)
	must(t, err)
	t.Cleanup(func() { listener.Close() })
	go func() {
		for {
			conn, err := listener.Accept()
			if err != nil {
				return
			}
			go func() {
				defer conn.Close()
				handle(conn)
			}()
		}
	}()
	at := listener.Addr().(*net.TCPAddr)
	return Config{Host: at.IP.String(), Port: at.Port, User: "someone", SSHConfig: "none"}
}

type testPins struct {
	memoryPins
	scope string
}

func (p *testPins) Scope() string { return p.scope }

// inParallel dials every config at once, and holds all the connections open together.
func inParallel(t testing.TB, pool *Pool, configs []Config, waiting func(string)) []comm.Conn {
	conns := make([]comm.Conn, len(configs))
	var group sync.WaitGroup
	for i, config := range configs {
		group.Go(func() {
			var err error
			conns[i], err = tryDial(t.Context(), pool, config, waiting)
			if err != nil {
				t.Error(err)
			}
		})
	}
	group.Wait()
	t.Cleanup(func() { closeAll(conns) })
	return conns
}

func closeAll(conns []comm.Conn) {
	for _, conn := range conns {
		if conn != nil {
			conn.Close()
		}
	}
}
