package session

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/starprov/starprov/comm"
	"github.com/starprov/starprov/internal/testenv/sshfleet"
)

func run(t testing.TB, conn comm.Conn, cmd comm.Command) string {
	t.Helper()
	var stdout, stderr strings.Builder
	cmd.Stdout, cmd.Stderr = &stdout, &stderr
	if status, err := conn.Run(t.Context(), cmd); err != nil || status != 0 {
		t.Fatalf("%q: status %d, %v\n%s", cmd.Lines, status, err, &stderr)
	}
	return stdout.String()
}

func lines(items ...string) comm.Command { return comm.Command{Lines: items} }

func wantError(t *testing.T, err error, text, hint string) {
	t.Helper()
	if err == nil || !strings.Contains(err.Error(), text) || !strings.Contains(comm.Hint(err), hint) {
		t.Errorf("got %v with the hint %q, want %q and %q", err, comm.Hint(err), text, hint)
	}
}

func await(t *testing.T, what string, holds func() bool) {
	t.Helper()
	for deadline := time.Now().Add(time.Minute); !holds(); time.Sleep(10 * time.Millisecond) {
		if time.Now().After(deadline) {
			t.Fatal("gave up waiting until " + what)
		}
	}
}

// awaitRemoval waits until a shell has cleaned up, which a connection does not wait long for.
func awaitRemoval(t *testing.T, pattern string) {
	t.Helper()
	await(t, "nothing matches "+pattern, func() bool {
		left, _ := filepath.Glob(pattern)
		return len(left) == 0
	})
}

// touchOnWrite makes the file of that name, which tells a command that its output has arrived.
type touchOnWrite string

func (name touchOnWrite) Write(p []byte) (int, error) {
	return len(p), os.WriteFile(string(name), nil, 0o644)
}

type cancelOnWrite context.CancelFunc

func (cancel cancelOnWrite) Write(p []byte) (int, error) {
	cancel()
	return len(p), nil
}

func TestSudoPasswordMistakes(t *testing.T) {
	t.Parallel()
	host := sshfleet.Start(t, sshfleet.Options{SudoPassword: true})
	for _, c := range []struct {
		password, text, hint string
		pty                  bool
	}{
		{"", "a password is required", "sudo_password", false},
		{"not-the-password", "sudo refused the password", "sudo_password", false},
		{"not-the-password", "sudo refused the password", "sudo_password", true},
		{"with a line end\n", "line end", "strip", false},
	} {
		conn := New(host.Client(t), Options{SudoPassword: c.password})
		_, err := conn.Run(t.Context(), comm.Command{Lines: []string{"touch ran"}, Sudo: "root", PTY: c.pty})
		wantError(t, err, c.text, c.hint)
		if errors.Is(err, comm.ErrLost) || err != nil && strings.Contains(err.Error(), "not-the") {
			t.Errorf("got %v", err)
		}
		run(t, conn, lines("test ! -e ran"))
		conn.Close()
	}
}

func TestSudoThatNeedsATerminalOrIsMissing(t *testing.T) {
	t.Parallel()
	host := sshfleet.Start(t, sshfleet.Options{})
	administer(t, host, "echo 'Defaults requiretty, use_pty' >>/etc/sudoers")
	conn := dial(t, host, far)
	cmd := comm.Command{Lines: []string{"read -r word; echo $word $(id -un)", "rm /usr/bin/sudo"}, Stdin: []byte("as\n"), Sudo: "root"}
	_, err := conn.Run(t.Context(), cmd)
	wantError(t, err, "tty", "pty = True")
	cmd.PTY = true
	if run(t, conn, cmd) != "as root\n" {
		t.Error("the command did not run as root")
	}
	_, err = conn.Run(t.Context(), cmd)
	wantError(t, err, "cannot become root", "install sudo")
	run(t, conn, comm.Command{Lines: []string{"true"}, Sudo: sshfleet.User})
}

func TestRootNeedsNoSudo(t *testing.T) {
	t.Parallel()
	host := sshfleet.Start(t, sshfleet.Options{})
	conn := New(host.ClientAs(t, "root"), Options{})
	defer conn.Close()
	for _, change := range []string{"rm /usr/bin/sudo", "rm /usr/sbin/runuser"} {
		run(t, conn, lines(change))
		for _, pty := range []bool{false, true} {
			cmd := comm.Command{Lines: []string{"read -r word; echo $word $(id -un) $HOME"}, Stdin: []byte("as\n"), Sudo: sshfleet.OtherUser, PTY: pty}
			if got := run(t, conn, cmd); got != "as app /home/app\n" {
				t.Errorf("after %q: got %q", change, got)
			}
		}
		if _, err := conn.Upload(t.Context(), comm.Upload{Destination: "/home/app/file", Entries: randomFile(2 << 16), Sudo: sshfleet.OtherUser}); err != nil {
			t.Errorf("after %q: %v", change, err)
		}
	}
}

func TestCancellingEndsWhatTheCommandStartedWithSudo(t *testing.T) {
	t.Parallel()
	host := sshfleet.Start(t, sshfleet.Options{})
	conn := dial(t, host, far)
	interrupt := func(commands string, pty bool) (stderr string) {
		ctx, cancel := context.WithCancel(t.Context())
		defer cancel()
		var said strings.Builder
		cmd := comm.Command{Argv: []string{"sudo", "sh", "-c", commands + "; echo started; exec sleep 600"}, PTY: pty, Stdout: cancelOnWrite(cancel), Stderr: &said}
		if _, err := conn.Run(ctx, cmd); !errors.Is(err, context.Canceled) {
			t.Fatalf("got %v\n%s", err, &said)
		}
		return said.String()
	}
	for _, c := range []struct {
		commands string
		pty      bool
	}{{":", false}, {":", true}, {"trap '' TERM", false}} {
		if said := interrupt(c.commands, c.pty); strings.Contains(said, "still runs") {
			t.Errorf("%+v: it said %q", c, said)
		}
		await(t, "root's process has ended", func() bool { return run(t, conn, lines("pgrep -fx 'sleep 600' || :")) == "" })
	}
	// A loaded machine may not get that far within the time that a stop may take, so it gets several tries.
	await(t, "a process with no way to end it is reported", func() bool {
		conn = dial(t, sshfleet.Start(t, sshfleet.Options{}), far)
		return strings.Contains(interrupt("trap '' TERM; rm /usr/bin/sudo", false), "could not be ended")
	})
}

// Each service that holds its step's output uses up a shell, and must not keep that one's session.
func TestServicesDoNotUseUpTheSessions(t *testing.T) {
	t.Parallel()
	for _, options := range []sshfleet.Options{{}, {Dropbear: true}} {
		host := sshfleet.Start(t, options)
		conn := dial(t, host, far)
		for i := range 2 * maxSessions {
			if i == maxSessions {
				administer(t, host, "rm /usr/bin/setsid")
			}
			run(t, conn, lines("sleep 600 &"))
		}
		await(t, "all the services run", func() bool { return run(t, conn, lines("pgrep -cfx 'sleep 600'")) == fmt.Sprintln(2*maxSessions) })
	}
}

func TestServersThatRunNothing(t *testing.T) {
	t.Parallel()
	for _, c := range []struct {
		options    sshfleet.Options
		text, hint string
	}{
		{sshfleet.Options{Shell: "/usr/sbin/nologin"}, "not available", "windows"},
		{sshfleet.Options{Config: []string{"ForceCommand internal-sftp"}}, "sftp connections only", "needs a shell"},
		{sshfleet.Options{Config: []string{"PermitTTY no"}}, "refused a terminal", ""},
		{sshfleet.Options{Config: []string{"MaxSessions 0"}}, "refuses every session", "bastion"},
	} {
		t.Run(c.text, func(t *testing.T) {
			t.Parallel()
			_, err := dial(t, sshfleet.Start(t, c.options), far).Run(t.Context(), comm.Command{Lines: []string{"true"}, PTY: c.hint == ""})
			wantError(t, err, c.text, c.hint)
		})
	}
}

func TestLostWhileIdleStartsNothing(t *testing.T) {
	t.Parallel()
	host := sshfleet.Start(t, sshfleet.Options{RTT: time.Microsecond})
	cause, closes := errors.New("no answer to keepalives"), 0
	conn := New(host.Client(t), Options{Cause: func() error { return cause }, OnClose: func() { closes++ }})
	run(t, conn, lines("true"))
	host.Relay.Cut()
	<-conn.(unixConn).link.dead
	_, err := conn.Run(t.Context(), lines("true"))
	if !errors.Is(err, comm.ErrLost) || !errors.Is(err, comm.ErrNotStarted) || !errors.Is(err, cause) {
		t.Errorf("got %v", err)
	}
	conn.Close()
	conn.Close()
	if closes != 1 {
		t.Errorf("OnClose was called %d times", closes)
	}
}

func TestKilledShellIsNeitherHangNorSuccess(t *testing.T) {
	t.Parallel()
	host := sshfleet.Start(t, sshfleet.Options{})
	for i, victims := range []string{"$PPID", "$(pgrep -P $PPID sh | grep -vx $$ | xargs -n1 pgrep -P)"} {
		conn := dial(t, host, far)
		// Both relays run once each has passed a line on.
		out, errs := fmt.Sprint("out", i), fmt.Sprint("errs", i)
		cmd := lines("echo; echo >&2", "until [ -e "+out+" ] && [ -e "+errs+" ]; do sleep 0.02; done", "kill -KILL "+victims)
		cmd.Stdout, cmd.Stderr = touchOnWrite(host.Path(out)), touchOnWrite(host.Path(errs))
		_, err := conn.Run(t.Context(), cmd)
		if !errors.Is(err, comm.ErrLost) || errors.Is(err, comm.ErrNotStarted) {
			t.Errorf("killing %s: got %v", victims, err)
		}
	}
}

func TestNothingIsLeftRunning(t *testing.T) {
	t.Parallel()
	host := sshfleet.Start(t, sshfleet.Options{})
	conn := dial(t, host, near)
	for _, cmd := range []comm.Command{{}, {Sudo: "root"}, {PTY: true}, {PTY: true, Sudo: "root"}, {Stdin: make([]byte, 1<<20)}} {
		cmd.Script = []byte("true")
		run(t, conn, cmd)
	}
	upload(t, conn, "file", comm.Bytes([]byte("x")))
	conn.Close()
	await(t, "only init and sshd run", func() bool {
		names, _ := os.ReadDir(host.Path("/proc"))
		processes := 0
		for _, name := range names {
			if name.Name()[0] <= '9' {
				processes++
			}
		}
		return processes == 2
	})
}

func TestFullDiskLeavesTheOldFile(t *testing.T) {
	t.Parallel()
	host := sshfleet.Start(t, sshfleet.Options{})
	administer(t, host, "mount -t tmpfs -o size=16k,mode=777 tmpfs /mnt")
	for _, distance := range []time.Duration{far, near} {
		conn := dial(t, host, distance)
		upload(t, conn, "/mnt/file", comm.Bytes([]byte("old")))
		for _, size := range []int{30 << 10, 3 << 20} {
			_, err := conn.Upload(t.Context(), comm.Upload{Destination: "/mnt/file", Entries: comm.Bytes(make([]byte, size))})
			t.Log(err)
			wantError(t, err, "/mnt/file", "")
			if errors.Is(err, comm.ErrLost) {
				t.Errorf("got %v", err)
			}
			awaitRemoval(t, host.Path("/mnt/.starprov*"))
			if got := run(t, conn, lines("ls -A /mnt; cat /mnt/file")); got != "file\nold" {
				t.Errorf("after %d bytes the folder holds %.100q", size, got)
			}
		}
	}
}

func TestScriptsRunWithoutTmp(t *testing.T) {
	t.Parallel()
	host := sshfleet.Start(t, sshfleet.Options{})
	administer(t, host, "mount -t tmpfs -o ro tmpfs /tmp")
	program, err := os.ReadFile("/usr/bin/echo")
	if err != nil {
		t.Fatal(err)
	}
	if got := run(t, dial(t, host, far), comm.Command{Script: program, ScriptName: "echo", Args: []string{"compiled"}}); got != "compiled\n" {
		t.Errorf("got %q", got)
	}
}
