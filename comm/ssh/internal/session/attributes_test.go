package session

import (
	"io/fs"
	"os/exec"
	"strings"
	"testing"

	"github.com/starprov/starprov/comm"
	"github.com/starprov/starprov/internal/testenv/sshfleet"
)

// outside runs commands on this machine, in a folder of the host's, with this machine's own tools.
func outside(t *testing.T, host *sshfleet.Host, commands string) string {
	t.Helper()
	cmd := exec.Command("sh", "-ec", commands)
	cmd.Dir = host.Path("/srv")
	output, err := cmd.CombinedOutput()
	if err != nil {
		t.Fatalf("%s: %v: %s", commands, err, output)
	}
	return string(output)
}

func TestReplacedFilesKeepTheirAttributes(t *testing.T) {
	t.Parallel()
	const (
		noTools = "rm /usr/bin/[gs]etfacl /usr/bin/[gs]etfattr\n"
		// With no long options, as on the BSDs and macOS.
		plainCp = `mv /usr/bin/cp /usr/bin/gcp
printf '#!/bin/sh\ncase $1 in --*) exit 64 ;; esac; exec gcp "$@"\n' >/usr/bin/cp; chmod 755 /usr/bin/cp
`
		busyboxCp = "ln -sf busybox /usr/bin/cp\n"
		prepare   = `rm -rf tree; mkdir -p tree/inherits; cd tree
for name in acl "-it's {}" plain inherits/plain inherits/acl; do echo old >"./$name"; chmod 640 "./$name"; done
setfacl -m g::-,u:4243:rw acl "./-it's {}" inherits/acl
setfacl -d -m u:4244:rw inherits
chown -R 4242:4242 .
`
		xattrs = "setfattr -n user.origin -v kept acl plain"
		show   = "getfacl -n tree/[-ap]* tree/inherits/*; getfattr -d tree/[ap]*"
	)
	for _, c := range []struct{ name, setup, prepare string }{
		{"GNU cp alone", noTools, xattrs},
		{"a cp that drops ACLs", `printf '#!/bin/sh\n' >/usr/bin/cp`, ""},
		{"BusyBox with the tools", busybox + "\n" + busyboxCp, xattrs},
		{"cp -p alone", plainCp + noTools, ""},
	} {
		t.Run(c.name, func(t *testing.T) {
			t.Parallel()
			host := sshfleet.Start(t, sshfleet.Options{})
			administer(t, host, c.setup)
			conn := dial(t, host, far)
			for size, user := range map[int]string{5: "", 20 << 10: "root"} {
				before := outside(t, host, prepare+c.prepare+"\ncd ..; "+show)
				entries := []comm.Entry{{Path: ".", Mode: fs.ModeDir | 0o755}, {Path: "inherits", Mode: fs.ModeDir | 0o755}}
				for _, name := range []string{"acl", "-it's {}", "plain", "inherits/plain", "inherits/acl"} {
					entries = append(entries, comm.Bytes([]byte(strings.Repeat("n", size)))...)
					entries[len(entries)-1].Path = name
				}
				if _, err := conn.Upload(t.Context(), comm.Upload{Destination: "/srv/tree", Entries: entries, Sudo: user}); err != nil {
					t.Fatal(err)
				}
				if after := outside(t, host, show); after != before {
					t.Errorf("as %q, before:\n%s\nafter:\n%s", user, before, after)
				}
				if got := outside(t, host, "cat tree/[-ap]* tree/inherits/*"); got != strings.Repeat("n", 5*size) {
					t.Errorf("the files hold %.20q", got)
				}
			}
		})
	}
	t.Run("no way to keep an ACL", func(t *testing.T) {
		t.Parallel()
		host := sshfleet.Start(t, sshfleet.Options{})
		administer(t, host, busyboxCp+noTools)
		before := outside(t, host, prepare+"cd ..; ls -A tree; cat tree/acl; "+show)
		_, err := dial(t, host, far).Upload(t.Context(), comm.Upload{Destination: "/srv/tree/acl", Entries: randomFile(5)})
		wantError(t, err, "cannot keep the ACL of acl", "setfacl")
		if after := outside(t, host, "ls -A tree; cat tree/acl; "+show); after != before {
			t.Errorf("before:\n%s\nafter:\n%s", before, after)
		}
	})
}

func TestRightsDoNotPassToTheWritersGroup(t *testing.T) {
	t.Parallel()
	host := sshfleet.Start(t, sshfleet.Options{})
	conn := dial(t, host, far)
	for _, c := range []struct{ owner, mode, want string }{
		{"4242:4242", "6750", "4242:4242 6750\n"},
		{"4243:4242", "6750", "4242:4242 2750\n"},
		{"4242:4243", "6750", "4242:4242 4700\n"},
		{"4243:4243", "0774", "4242:4242 744\n"},
	} {
		outside(t, host, "rm -f file; touch file; chown "+c.owner+" file; chmod "+c.mode+" file")
		entries := randomFile(5)
		entries[0].Mode = 0o755
		upload(t, conn, "/srv/file", entries)
		if got := outside(t, host, "stat -c '%u:%g %a' file"); got != c.want {
			t.Errorf("%+v: got %s", c, got)
		}
	}
}
