// Package commtest is the conformance suite that every [comm.Conn] passes.
//
// The machine under test shares a file system with the test, which checks results on disk.
package commtest

import (
	"bytes"
	"context"
	"crypto/rand"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/starprov/starprov/comm"
)

// patience bounds each case, and is generous so that a loaded machine does not fail one.
const patience = 3 * time.Minute

// Target is a machine to test.
type Target struct {
	// Dial returns a new connection, which the suite closes.
	Dial func(t *testing.T) comm.Conn
	// Home is the login's home as this process sees it. If empty, only the cases that need no look
	// at the disk are run, and their folders are left.
	Home    string
	Dialect Dialect
	// Quick keeps to the few cases that depend most on the server and the login shell.
	Quick bool
	// Sudo names a user whom the login may become, as it may root. If empty, those cases are left out.
	Sudo string
	// Cut breaks every open connection. If nil, those cases are left out.
	Cut func()
}

type testCase struct {
	name  string
	run   func(*machine)
	needs needs
}

type needs int

const (
	quick needs = 1 << iota // runs on Quick targets too
	unix
	sudo
	blind // runs on targets with no Home too
)

func (target Target) allows(n needs) bool {
	return (n&quick != 0 || !target.Quick) && (n&unix == 0 || target.Dialect.Platform == comm.Unix) &&
		(n&sudo == 0 || target.Sudo != "") && (n&blind != 0 || target.Home != "")
}

// Run runs the suite, a subtest for each case that applies to target.
//
// The cases share a connection, as the steps of a task do, so that what one leaves in it shows in the next.
func Run(t *testing.T, target Target) {
	shared := target.Dial(t)
	defer shared.Close()
	if shared.Platform() != target.Dialect.Platform {
		t.Fatalf("the platform is %q, want %q", shared.Platform(), target.Dialect.Platform)
	}
	for _, cases := range [][]testCase{commandCases, shellCases, processCases, sequenceCases, uploadCases, attributeCases, downloadCases, lookCases, outcomeCases} {
		for _, c := range cases {
			if target.allows(c.needs) {
				t.Run(c.name, func(t *testing.T) { c.run(newMachine(t, target, shared)) })
			}
		}
	}
	if target.Cut == nil {
		return
	}
	for _, c := range []testCase{
		{"broken mid-command", brokenMidCommand, quick},
		{"broken mid-sequence", brokenMidSequence, unix},
		{"broken mid-upload", brokenMidUpload, 0},
	} {
		if target.allows(c.needs) {
			t.Run(c.name, func(t *testing.T) {
				conn := target.Dial(t)
				defer conn.Close()
				c.run(newMachine(t, target, conn))
			})
		}
	}
}

// machine is one case's view of the target: a connection and a new folder.
type machine struct {
	*testing.T
	Target
	say  Dialect
	ctx  context.Context
	conn comm.Conn
	// dir is the folder, from the home.
	dir string
}

func newMachine(t *testing.T, target Target, conn comm.Conn) *machine {
	ctx, cancel := context.WithTimeout(t.Context(), patience)
	t.Cleanup(cancel)
	m := &machine{T: t, Target: target, say: target.Dialect, ctx: ctx, conn: conn, dir: "case-" + rand.Text()[:8]}
	// The login makes the folder, so that it owns it.
	if _, err := conn.Upload(ctx, comm.Upload{Destination: m.dir, Entries: []comm.Entry{{Path: ".", Mode: fs.ModeDir | 0o755}}}); err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { os.RemoveAll(m.disk(".")) })
	return m
}

// dialAlone gives the case a connection of its own, to break or close.
func (m *machine) dialAlone() {
	conn := m.Dial(m.T)
	m.conn = conn
	m.Cleanup(func() { conn.Close() })
}

// remote and disk return a path in the case's folder, as the connection and as this process see it.
func (m *machine) remote(name string) string { return m.dir + "/" + name }
func (m *machine) disk(name string) string   { return filepath.Join(m.Home, m.dir, name) }

func (m *machine) exists(name string) bool {
	_, err := os.Lstat(m.disk(name))
	return err == nil
}

func (m *machine) check(err error) {
	m.Helper()
	if err != nil {
		m.Fatal(err)
	}
}

func (m *machine) wantError(err error, text string) {
	m.Helper()
	if err == nil || !strings.Contains(err.Error(), text) {
		m.Fatalf("got the error %v, want one with %q", err, text)
	}
}

func (m *machine) await(what string, holds func() bool) {
	m.Helper()
	for !holds() {
		select {
		case <-m.ctx.Done():
			m.Fatalf("gave up waiting until %s", what)
		case <-time.After(5 * time.Millisecond):
		}
	}
}

// outcome is what a command did, with \r\n read as \n.
type outcome struct {
	status         int
	stdout, stderr string
}

func lines(items ...string) comm.Command { return comm.Command{Lines: items} }

// try runs cmd in the case's folder, unless it names another.
func (m *machine) try(cmd comm.Command) (outcome, error) {
	var stdout, stderr bytes.Buffer
	if cmd.Dir == "" {
		cmd.Dir = m.dir
	}
	if cmd.Stdout == nil {
		cmd.Stdout = &stdout
	}
	cmd.Stderr = &stderr
	status, err := m.conn.Run(m.ctx, cmd)
	text := func(b bytes.Buffer) string { return strings.ReplaceAll(b.String(), "\r\n", "\n") }
	return outcome{status, text(stdout), text(stderr)}, err
}

func (m *machine) run(cmd comm.Command) outcome {
	m.Helper()
	got, err := m.try(cmd)
	if err != nil {
		m.Fatalf("%v\nafter %+v", err, got)
	}
	return got
}

func (m *machine) expect(cmd comm.Command, status int, stdout string) {
	m.Helper()
	if got := m.run(cmd); got.status != status || got.stdout != stdout {
		m.Errorf("%.200q: got status %d and %.300q, want %d and %.300q\nstderr: %s", cmd.Lines, got.status, got.stdout, status, stdout, got.stderr)
	}
}

// onWrite is a writer that calls a function.
type onWrite func([]byte)

func (f onWrite) Write(p []byte) (int, error) {
	f(p)
	return len(p), nil
}
