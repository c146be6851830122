package session

import (
	"bytes"
	"context"
	"crypto/sha256"
	"io"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/starprov/starprov/comm"
	"github.com/starprov/starprov/comm/internal/posix"
	"github.com/starprov/starprov/internal/testenv/sshfleet"
)

const (
	// noisyJob prints until its session has gone.
	noisyJob = `sh -c 'while printf "Updates are" && echo available >&2; do sleep 0.05; done'`
	// offTerminal keeps a job from a command's terminal, which cannot be told from the command.
	offTerminal = "[ -t 2 ] || "
	// meddling is a ~/.bashrc that changes all that sh and its programs inherit.
	meddling = `cd /tmp
set -o noglob -o noclobber -o xtrace; export SHELLOPTS
export HOME=/tmp TAR_OPTIONS=--to-stdout BLOCK_SIZE=1M
mv() { echo moved; }; export -f mv
`
)

func writeOnHost(t *testing.T, host *sshfleet.Host, name, content string) {
	t.Helper()
	if err := os.WriteFile(host.Path(name), []byte(content+"\n"), 0o644); err != nil {
		t.Fatal(err)
	}
}

func download(t *testing.T, conn comm.Conn, down comm.Download) ([]byte, error) {
	down.Destination, down.Mode = filepath.Join(t.TempDir(), "copy"), 0o600
	if _, err := conn.Download(t.Context(), down); err != nil {
		if left, _ := os.ReadDir(filepath.Dir(down.Destination)); len(left) > 0 {
			t.Errorf("a download that failed left %v", left)
		}
		return nil, err
	}
	return os.ReadFile(down.Destination)
}

func TestProcessesOfTheLoginChangeNoResult(t *testing.T) {
	t.Parallel()
	for _, c := range []struct{ name, setup, rc string }{
		{"grandchild", busybox, "(" + noisyJob + " &) &"},
		{"daemon", "ln -sf mksh /usr/bin/sh", "setsid -f " + noisyJob},
		{"root's", "", "sudo -b " + noisyJob},
		{"no procfs", "mount --bind /dev/null /proc/loadavg", noisyJob + " &"},
	} {
		t.Run(c.name, func(t *testing.T) {
			t.Parallel()
			host := sshfleet.Start(t, sshfleet.Options{})
			administer(t, host, c.setup)
			writeOnHost(t, host, ".ssh/rc", c.rc)
			conn := dial(t, host, near)
			var stdout, stderr strings.Builder
			cmd := comm.Command{Lines: []string{"printf a; sleep 0.5; printf b; printf c >&2"}, Stdout: &stdout, Stderr: &stderr}
			if _, err := conn.Run(t.Context(), cmd); err != nil || stdout.String() != "ab" || stderr.String() != "c" {
				t.Errorf("got %q, %q and %v", &stdout, &stderr, err)
			}
			entries := randomFile(1 << 20)
			upload(t, conn, "file", entries)
			if got, err := download(t, conn, comm.Download{Source: "file"}); err != nil || sha256.Sum256(got) != entries[0].SHA256 {
				t.Errorf("got %d bytes and %v", len(got), err)
			}
			// The other process keeps the streams open, which must not hide the end of the shell.
			_, err := conn.Run(t.Context(), comm.Command{Lines: []string{"true"}, Sudo: "no-such-user"})
			wantError(t, err, "cannot become no-such-user", "")
		})
	}
}

func TestQuietLoginsTakeTheFastPath(t *testing.T) {
	t.Parallel()
	for _, dropbear := range []bool{false, true} {
		host := sshfleet.Start(t, sshfleet.Options{Dropbear: dropbear, Shell: "/bin/bash"})
		writeOnHost(t, host, ".bashrc", `echo Welcome; setsid -f sh -c ': >detached$0; exec sleep 600' $$ </dev/null >/dev/null 2>&1
until [ -e detached$$ ]; do sleep 0.02; done`)
		conn := dial(t, host, far)
		for _, user := range []string{"", "root", "root"} { // sudo takes a further shell
			if got := run(t, conn, comm.Command{Lines: []string{"pgrep -x dd || :"}, Sudo: user}); got != "" {
				t.Errorf("Dropbear %t, as %q: the outputs are sent in frames", dropbear, user)
			}
		}
	}
}

func TestProcessThatReadsTheInputChangesNoResult(t *testing.T) {
	t.Parallel()
	host := sshfleet.Start(t, sshfleet.Options{Shell: "/bin/bash"})
	// It takes a few bytes of a file, once the shell has begun to write that.
	writeOnHost(t, host, ".bashrc", "setsid -f sh -c 'until [ -s .starprov-*/file ]; do sleep 0.01; done; exec head -c 512 >taken'")
	entries := randomFile(16 << 20)
	_, err := dial(t, host, near).Upload(t.Context(), comm.Upload{Destination: "file", Entries: entries})
	content, missing := os.ReadFile(host.Path("file"))
	if err == nil && sha256.Sum256(content) != entries[0].SHA256 || err != nil && missing == nil {
		t.Errorf("got %v, and a file of %d bytes", err, len(content))
	}
	t.Log(err)
}

// tamperer replaces a text in what passes between a Host and its shells, as an unseen process might.
type tamperer struct {
	posix.Transport
	input, output *strings.Replacer
}

func (t tamperer) Start(ctx context.Context, line string, terminal bool) (posix.Process, error) {
	process, err := t.Transport.Start(ctx, line, terminal)
	process.Stdin = tamperedInput{process.Stdin, t.input}
	process.Stdout = tamperedOutput{process.Stdout, t.output}
	return process, err
}

type tamperedInput struct {
	io.WriteCloser
	change *strings.Replacer
}

func (in tamperedInput) Write(p []byte) (int, error) {
	_, err := io.WriteString(in.WriteCloser, in.change.Replace(string(p)))
	return len(p), err
}

type tamperedOutput struct {
	io.Reader
	change *strings.Replacer
}

func (out tamperedOutput) Read(p []byte) (int, error) {
	n, err := out.Reader.Read(p[:len(p)/2])
	return copy(p, out.change.Replace(string(p[:n]))), err
}

// damagingUploader sends over SFTP, and then changes a byte of what arrived.
type damagingUploader struct {
	*sftpUploader
	posix.UploadSession
	host *sshfleet.Host
}

func (u damagingUploader) Open(ctx context.Context, size int64) posix.UploadSession {
	u.UploadSession = u.sftpUploader.Open(ctx, size)
	return u
}

func (u damagingUploader) Send(ctx context.Context, name string, entry comm.Entry, progress io.Writer) (posix.Checksum, error) {
	sum, err := u.UploadSession.Send(ctx, name, entry, progress)
	if err == nil {
		err = os.WriteFile(u.host.Path(name), make([]byte, entry.Size), 0)
	}
	return sum, err
}

func TestDamagedBytesAreAnError(t *testing.T) {
	t.Parallel()
	const damaged = "what arrived is not what was sent"
	host := sshfleet.Start(t, sshfleet.Options{})
	l := newLink(host.Client(t), Options{})
	defer l.Close()
	tampering := func(input, output []string) comm.Conn {
		conn := posix.New(tamperer{l, strings.NewReplacer(input...), strings.NewReplacer(output...)}, posix.Options{Login: &posix.Login{}})
		t.Cleanup(func() { conn.Close() })
		return conn
	}
	wantDamagedUpload := func(conn comm.Conn, entries []comm.Entry) {
		t.Helper()
		_, err := conn.Upload(t.Context(), comm.Upload{Destination: "file", Entries: entries})
		wantError(t, err, damaged, "start-up files")
		awaitRemoval(t, host.Path("*[^h]")) // all but .ssh
	}
	large := comm.Bytes(bytes.Repeat([]byte("MIDDLE "), 10<<10))
	losing := tampering([]string{"MIDDLE", ""}, nil)
	wantDamagedUpload(losing, comm.Bytes([]byte("in the MIDDLE")))
	wantDamagedUpload(tampering([]string{"MIDDLE", "MUDDLE"}, nil), large)
	sftp := posix.New(l, posix.Options{Uploader: damagingUploader{sftpUploader: &sftpUploader{link: l, near: near}, host: host}})
	defer sftp.Close()
	wantDamagedUpload(sftp, large)
	if _, err := losing.Run(t.Context(), lines("touch ranMIDDLE")); err == nil {
		t.Error("a command ran with a piece missing")
	}

	writeOnHost(t, host, "source", "in the MIDDLE")
	_, err := download(t, tampering(nil, []string{"MIDDLE", "MUDDLE"}), comm.Download{Source: "source"})
	wantError(t, err, damaged, "start-up files")

	administer(t, host, "rm /usr/bin/cksum")
	_, err = download(t, tampering(nil, []string{"MIDDLE", "MID, and noise, DLE"}), comm.Download{Source: "source"})
	wantError(t, err, damaged, "start-up files")
	whole := tampering(nil, nil)
	upload(t, whole, "file", large)
	if got, err := download(t, whole, comm.Download{Source: "file"}); err != nil || sha256.Sum256(got) != large[0].SHA256 {
		t.Errorf("without cksum: got %d bytes and %v", len(got), err)
	}
}

func TestFileThatChangesIsDownloaded(t *testing.T) {
	t.Parallel()
	conn := dial(t, sshfleet.Start(t, sshfleet.Options{}), far)
	for _, user := range []string{"", sshfleet.OtherUser} {
		got, err := download(t, conn, comm.Download{Source: "/proc/sys/kernel/random/uuid", Sudo: user})
		if err != nil || len(got) != 37 {
			t.Errorf("as %q: got %q and %v", user, got, err)
		}
	}
}

func TestLoginWithNoHome(t *testing.T) {
	t.Parallel()
	host := sshfleet.Start(t, sshfleet.Options{Config: []string{"AuthorizedKeysFile /run/fleet/home/deploy/.ssh/authorized_keys", "StrictModes no"}})
	administer(t, host, "sed -i 's|/home/deploy|/srv/home|' /etc/passwd")
	conn := dial(t, host, far)
	const missing = "home, /srv/home, is missing"
	for _, user := range []string{"", "root"} {
		for _, name := range []string{"~/etc", "etc"} {
			_, err := conn.Upload(t.Context(), comm.Upload{Destination: name + "/app.conf", Entries: randomFile(1), Sudo: user})
			wantError(t, err, missing, "absolute path")
			_, err = download(t, conn, comm.Download{Source: name + "/passwd", Sudo: user})
			wantError(t, err, missing, "absolute path")
			_, err = conn.Run(t.Context(), comm.Command{Lines: []string{"true"}, Dir: name, Sudo: user, PTY: name == "etc"})
			wantError(t, err, missing, "absolute path")
		}
	}
	upload(t, conn, "/tmp/absolute", randomFile(1))
	run(t, conn, lines("mkdir /srv/home"))
	upload(t, conn, "~/app.conf", comm.Bytes([]byte("at home")))
	if got := run(t, conn, comm.Command{Lines: []string{"cat app.conf /srv/home/app.conf"}, Sudo: "root"}); got != "at homeat home" {
		t.Errorf("got %q", got)
	}
}

func TestCompiledProgramFindsAFolderThatAllowsIt(t *testing.T) {
	t.Parallel()
	host := sshfleet.Start(t, sshfleet.Options{NoexecTmp: true})
	program, err := os.ReadFile("/usr/bin/echo")
	if err != nil {
		t.Fatal(err)
	}
	cmd := comm.Command{Script: program, ScriptName: "echo", Args: []string{"compiled"}}
	for _, setup := range []string{":", busybox} {
		administer(t, host, setup)
		if got := run(t, dial(t, host, far), cmd); got != "compiled\n" {
			t.Errorf("got %q", got)
		}
	}
	administer(t, host, "mount -t tmpfs -o noexec tmpfs /var/tmp; mount -o remount,noexec /dev/shm; mount -o remount,bind,noexec /home")
	conn := dial(t, host, far)
	_, err = conn.Run(t.Context(), cmd)
	wantError(t, err, "mounted noexec", "file(...)")
	if left := run(t, conn, lines("find /tmp /var/tmp /dev/shm . -name '.starprov*'")); left != "" {
		t.Errorf("it left %s", left)
	}
}
