package server

import (
	"bufio"
	"crypto/ed25519"
	"errors"
	"io"
	"net"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/pkg/sftp"
	"golang.org/x/crypto/ssh"

	"github.com/starprov/starprov/internal/testenv/leak"
	"github.com/starprov/starprov/internal/testenv/need"
)

func TestMain(m *testing.M) {
	need.Signals()
	os.Exit(leak.Run(m))
}

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func key(seed string) ssh.Signer {
	return must(ssh.NewSignerFromKey(ed25519.NewKeyFromSeed([]byte(strings.Repeat(seed, ed25519.SeedSize)))))
}

func logIn(t *testing.T, home string, auth ...ssh.AuthMethod) (*ssh.Client, error) {
	listener := must(net.Listen("tcp", "127.0.0.1:0"))
	t.Cleanup(Serve(listener, Config{HostKey: key("h"), Authorized: key("l").PublicKey(), Home: home, Shell: "/bin/sh"}).Close)
	return ssh.Dial("tcp", listener.Addr().String(), &ssh.ClientConfig{Auth: auth, HostKeyCallback: ssh.FixedHostKey(key("h").PublicKey())})
}

func newSession(t *testing.T) *ssh.Session {
	return must(must(logIn(t, t.TempDir(), ssh.PublicKeys(key("l")))).NewSession())
}

func TestOnlyItsOwnKeyLogsIn(t *testing.T) {
	if _, err := logIn(t, t.TempDir(), ssh.PublicKeys(key("x"), key("h")), ssh.Password("")); err == nil {
		t.Error("logged in")
	}
}

func TestStreamsAndStatus(t *testing.T) {
	session := newSession(t)
	var stdout, stderr strings.Builder
	input := strings.Repeat("0123456789", 500_000)
	session.Stdin, session.Stdout, session.Stderr = strings.NewReader(input), &stdout, &stderr
	exit, ok := errors.AsType[*ssh.ExitError](session.Run("cat; echo oops >&2; exit 3"))
	if !ok || exit.ExitStatus() != 3 || stdout.String() != input || stderr.String() != "oops\n" {
		t.Errorf("got %v, %d bytes, %q", exit, stdout.Len(), &stderr)
	}
}

func TestSignalReachesTheProcessGroup(t *testing.T) {
	session := newSession(t)
	stdout := bufio.NewReader(must(session.StdoutPipe()))
	must(0, session.Start("sleep 600 & echo started; wait"))
	must(stdout.ReadString('\n'))
	must(0, session.Signal(ssh.SIGTERM))
	// The channel stays open while the child holds its output.
	if exit, ok := errors.AsType[*ssh.ExitError](session.Wait()); !ok || exit.Signal() != "TERM" {
		t.Errorf("ended with %v", exit)
	}
}

func TestClosingATerminalHangsUp(t *testing.T) {
	session := newSession(t)
	must(0, session.RequestPty("vt100", 24, 132, nil))
	stdout := bufio.NewReader(must(session.StdoutPipe()))
	must(0, session.Start(`echo $TERM $(stty size); exec sleep 600`))
	if got := must(stdout.ReadString('\n')); got != "vt100 24 132\r\n" {
		t.Errorf("got %q", got)
	}
	session.Close() // were the command to live on, TestMain would find the goroutine that waits for it
}

func TestSFTPStartsAtHome(t *testing.T) {
	home := t.TempDir()
	client := must(sftp.NewClient(must(logIn(t, home, ssh.PublicKeys(key("l"))))))
	defer client.Close()
	file := must(client.Create("note"))
	must(io.WriteString(file, "hello"))
	must(0, file.Close())
	if got := must(os.ReadFile(filepath.Join(home, "note"))); string(got) != "hello" {
		t.Errorf("got %q", got)
	}
}
