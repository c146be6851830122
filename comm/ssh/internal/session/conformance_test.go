package session

import (
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/starprov/starprov/comm"
	"github.com/starprov/starprov/comm/commtest"
	"github.com/starprov/starprov/internal/testenv/leak"
	"github.com/starprov/starprov/internal/testenv/need"
	"github.com/starprov/starprov/internal/testenv/sshfleet"
)

func TestMain(m *testing.M) { os.Exit(leak.Run(m)) }

// The thresholds that make every link count as far, and as near.
const (
	far  = time.Duration(0)
	near = time.Hour
)

func dial(t testing.TB, host *sshfleet.Host, distance time.Duration) comm.Conn {
	l := newLink(host.Client(t), Options{SudoPassword: host.Fleet.Password})
	conn := newUnix(l, &sftpUploader{link: l, near: distance})
	t.Cleanup(func() { conn.Close() })
	return conn
}

// administer runs commands as root on a throwaway host, over a session of its own.
func administer(t testing.TB, host *sshfleet.Host, commands string) {
	t.Helper()
	client := host.Client(t)
	defer client.Close()
	session, err := client.NewSession()
	if err != nil {
		t.Fatal(err)
	}
	session.Stdin = strings.NewReader(commands)
	if output, err := session.CombinedOutput("sudo sh -e"); err != nil {
		t.Fatalf("%v\n%s", err, output)
	}
}

// These make a host into another kind of system, as far as its programs go.
const (
	busybox = `for name in sh cat stat tar sha256sum mv mkdir chmod chown chgrp ln rm rmdir readlink ls setsid stty sleep id; do
	busybox ln -sf "$(command -v busybox)" "/usr/bin/$name"
done`
	bashAsSh = "ln -sf bash /usr/bin/sh\n"
	// Like macOS: no setsid or sha256sum, libarchive's tar, and a stat that takes -f.
	likeBSD = bashAsSh + `rm /usr/bin/setsid /usr/bin/sha256sum
ln -sf bsdtar /usr/bin/tar
mv /usr/bin/stat /usr/bin/gstat
cat >/usr/bin/stat <<'END'
#!/bin/dash
follow=; [ "$1" != -L ] || { follow=-L; shift; }
case $1:$2 in -c:%U*) exec gstat "$@" ;; -f:*) ;; *) exit 1 ;; esac
format=$(echo "$2" | sed 's/%Sp/%A/; s/%l/%h/; s/%z/%s/; s/%Su/%U/; s/%Sg/%G/; s/%N/%n/')
shift 2
exec gstat $follow -c "$format" "$@"
END
chmod 755 /usr/bin/stat`
	bare = "ln -sf mksh /usr/bin/sh; rm /usr/bin/tar /usr/bin/stat /usr/bin/setsid"
)

func TestConformance(t *testing.T) {
	sshfleet.Need(t, sshfleet.Options{})
	need.Program(t, "mksh", "bsdtar")
	for _, c := range []struct {
		name     string
		options  sshfleet.Options
		distance time.Duration
		setup    string
		quick    bool
		// rc is the login's ~/.ssh/rc, or for Dropbear its ~/.bashrc.
		rc string
	}{
		{name: "openssh", options: sshfleet.Options{SudoPassword: true, NoexecTmp: true, RTT: time.Microsecond}},
		{name: "dropbear", options: sshfleet.Options{Dropbear: true, NoSFTP: true}, distance: near},
		{name: "busybox", options: sshfleet.Options{NoSFTP: true}, setup: busybox},
		{name: "like-bsd", setup: likeBSD, distance: near},
		{name: "bare", options: sshfleet.Options{NoSFTP: true}, setup: bare, quick: true},
		{name: "noisy", options: sshfleet.Options{SudoPassword: true, RTT: time.Microsecond}, rc: offTerminal + noisyJob + " &", distance: near, quick: true},
		{name: "noisy-dropbear", options: sshfleet.Options{Dropbear: true, Shell: "/bin/bash"}, setup: bashAsSh, rc: meddling + offTerminal + noisyJob + " &", quick: true},
		{name: "one-session", options: sshfleet.Options{Config: []string{"MaxSessions 1"}}, distance: near, quick: true},
		{name: "bash", options: sshfleet.Options{Shell: "/bin/bash"}, setup: bashAsSh, distance: near, quick: true},
		{name: "fish", options: sshfleet.Options{Shell: "/usr/bin/fish"}, quick: true},
		{name: "tcsh", options: sshfleet.Options{Shell: "/usr/bin/tcsh", Dropbear: true}, distance: near, quick: true},
		{name: "zsh", options: sshfleet.Options{Shell: "/usr/bin/zsh"}, quick: true},
	} {
		t.Run(c.name, func(t *testing.T) {
			t.Parallel()
			host := sshfleet.Start(t, c.options)
			if c.setup != "" {
				administer(t, host, c.setup)
			}
			addBanners(t, host)
			if c.rc != "" {
				writeOnHost(t, host, map[bool]string{false: ".ssh/rc", true: ".bashrc"}[c.options.Dropbear], c.rc)
			}
			target := commtest.Target{
				Dial: func(t *testing.T) comm.Conn { return dial(t, host, c.distance) },
				Home: host.Path("."), Dialect: commtest.Unix(), Sudo: sshfleet.OtherUser,
				Quick: c.quick && !need.IsFull(),
			}
			if host.Relay != nil {
				target.Cut = host.Relay.Cut
			}
			commtest.Run(t, target)
			awaitRemoval(t, host.Path("/tmp/.starprov*"))
		})
	}
}

func addBanners(t *testing.T, host *sshfleet.Host) {
	for _, name := range []string{".bashrc", ".tcshrc", ".zshenv", ".config/fish/config.fish"} {
		name = host.Path(name)
		err := os.MkdirAll(filepath.Dir(name), 0o755)
		if err == nil {
			err = os.WriteFile(name, []byte("sh -c 'printf Welcome; printf Beware >&2'\n"), 0o644)
		}
		if err != nil {
			t.Fatal(err)
		}
	}
}
