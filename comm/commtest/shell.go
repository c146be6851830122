package commtest

import (
	"fmt"
	"strings"

	"github.com/starprov/starprov/comm"
)

// shellCases are about what commands mean on Unix.
var shellCases = []testCase{
	{"each item is checked", eachItemChecked, unix | quick},
	{"constructs across items", constructsAcrossItems, unix},
	{"interpreters", interpreters, unix},
	{"script files", scriptFiles, unix},
	{"any bytes", anyBytes, unix | quick},
	{"bad environment", badEnvironment, unix},
	{"a plain process", plainProcess, unix | quick},
	{"many commands", manyCommands, unix},
	{"long output", longOutput, unix},
	{"terminal", terminal, unix | quick},
	{"sudo", asAnotherUser, unix | sudo | quick},
	{"sudo refused", sudoRefused, unix | sudo},
}

func eachItemChecked(m *machine) {
	m.expect(lines("false && true", "echo after"), 1, "")
	m.expect(lines("! true", "echo after"), 1, "")
	m.expect(lines("false\necho after"), 1, "")
	m.expect(lines("# a comment", "", "true # another", "true &", "echo ok;"), 0, "ok\n")
	m.expect(lines("set +e", "sh -c 'exit 5'", "echo $?"), 0, "5\n")
	m.expect(lines("f() { echo \"$1 $#\"; }", "x=1", "f $x"), 0, "1 1\n")
	m.expect(lines("if (set -o pipefail) 2>/dev/null; then false | true; else false; fi", "echo after"), 1, "")
	if got := m.run(lines("echo before", "fi", "echo after")); got.status == 0 || got.stdout != "before\n" {
		m.Errorf("with a syntax error: got %+v", got)
	}
}

func constructsAcrossItems(m *machine) {
	m.expect(lines("if true; then", "  echo yes", "else", "  echo no", "fi", "echo end"), 0, "yes\nend\n")
	m.expect(lines("for x in a b; do", "echo $x", "done", "false && true", "echo after"), 1, "a\nb\n")
	m.expect(lines("for x in a b; do", "false", "echo $x", "done"), 1, "")
	m.expect(lines("cat <<'END'", "it's $x", "", "END", "false && true", "echo after"), 1, "it's $x\n\n")
	m.expect(lines(`echo a \`, "b |", "tr a c &&", "echo 'd", "e'"), 0, "c b\nd\ne\n")
}

func interpreters(m *machine) {
	for _, interpreter := range [][]string{{"bash"}, {"bash", "-c"}, {"/usr/bin/env", "bash", "-uc"}} {
		m.expect(comm.Command{Interpreter: interpreter, Lines: []string{"a=(x y)", "echo ${a[1]}", "false | true", "echo after"}}, 1, "y\n")
	}
	for _, interpreter := range [][]string{{"perl"}, {"perl", "-e"}} {
		m.expect(comm.Command{Interpreter: interpreter, Lines: []string{"print scalar <STDIN>;", "exit 6;"}, Stdin: []byte("in\n")}, 6, "in\n")
	}
	m.expect(comm.Command{Interpreter: []string{"cat"}, Script: []byte("#!/bin/false\n")}, 0, "#!/bin/false\n")
	m.expect(comm.Command{Interpreter: []string{"no-such-interpreter"}, Lines: []string{"x"}}, 127, "")
}

func scriptFiles(m *machine) {
	script := func(text string) comm.Command { return comm.Command{Script: []byte(text), ScriptName: "my script"} }
	m.expect(script("#!/usr/bin/env perl\nprint 6 * 7;"), 0, "42")
	m.expect(script("#! /bin/sh -e\nfalse\necho after"), 1, "")
	m.expect(script("#!/bin/sh\nfalse\ncat\nbasename \"$0\""), 0, "my script\n")
	m.expect(script("echo no line\nfalse\necho after"), 1, "no line\n")
	m.expect(script("\ufeff#!/bin/sh\r\nif true; then\r\necho saved on Windows\r\nfi\r\n"), 0, "saved on Windows\n")
	m.expect(script("\xff\xfee\x00c\x00h\x00o\x00 \x00x\x00\r\x00\n\x00"), 0, "x\n")
	m.expect(script(""), 0, "")
	m.expect(script(`ls -ld "${0%/*}" | cut -c1-10; echo "${0%/*}" >where`), 0, "drwx------\n")
	m.expect(lines(`test ! -e "$(cat where)"`), 0, "")
}

func anyBytes(m *machine) {
	var data []byte
	for i := range 256 {
		data = append(data, byte(i), '\\', '0', '7', byte(i), 1)
	}
	var got strings.Builder
	m.expect(comm.Command{Lines: []string{"cat"}, Stdin: data, Stdout: &got}, 0, "")
	if got.String() != string(data) {
		m.Errorf("got %q, want %q", got.String(), data)
	}
}

func badEnvironment(m *machine) {
	_, err := m.try(comm.Command{Lines: []string{"true"}, Env: map[string]string{"A;touch ran": "x"}})
	m.wantError(err, "cannot be the name")
	_, err = m.try(comm.Command{Lines: []string{"true"}, Env: map[string]string{"A": "x\x00"}})
	m.wantError(err, "NUL")
}

// plainProcess checks that a command inherits nothing odd from the way that it was started.
func plainProcess(m *machine) {
	m.expect(lines("sh -c 'kill -INT $$'"), 130, "")
	m.expect(lines("kill -TERM $$"), 143, "")
	m.expect(lines("kill -KILL $$"), 137, "")
	m.expect(lines("echo $#; sh -c 'for fd in 3 4 5 6 7 8 9; do if (: >&$fd) 2>/dev/null; then echo $fd; fi; done'"), 0, "0\n")
	m.expect(lines("env | grep -c ^sp_"), 1, "0\n")
	m.expect(lines("exec >/dev/null 2>&1 <&-", "trap 'exit 9' EXIT"), 9, "")
}

// manyCommands outlasts any one long-lived shell.
func manyCommands(m *machine) {
	for i := range 110 {
		got := m.run(lines(fmt.Sprintf("printf %d; printf e%[1]d >&2; exit %[1]d", i)))
		if want := (outcome{i, fmt.Sprint(i), fmt.Sprint("e", i)}); got != want {
			m.Fatalf("got %+v, want %+v", got, want)
		}
	}
}

// longOutput is many times what any pipe or window holds.
func longOutput(m *machine) {
	const size = 24 << 20
	received := 0
	m.expect(comm.Command{Lines: []string{fmt.Sprintf("head -c %d /dev/zero", size)}, Stdout: onWrite(func(p []byte) { received += len(p) })}, 0, "")
	if received != size {
		m.Errorf("got %d bytes of %d", received, size)
	}
}

func terminal(m *machine) {
	m.expect(lines("test -t 0 || test -t 1 || test -t 2"), 1, "")
	cmd := lines("test -t 0 && test -t 1 && test -t 2", `read -r answer </dev/tty; echo "$answer $A"`, "wc -c | tr -d ' ' >&2", "cat", "exit 3")
	cmd.PTY = true
	cmd.Env = map[string]string{"A": "b"}
	cmd.Stdin = []byte("typed\n" + strings.Repeat("x", 5000))
	m.expect(cmd, 3, "typed b\n5000\n")
	if m.Sudo != "" {
		cmd.Sudo = m.Sudo
		m.expect(cmd, 3, "typed b\n5000\n")
	}
}

func asAnotherUser(m *machine) {
	m.expect(comm.Command{Lines: []string{"id -un", "cat"}, Sudo: "root"}, 0, "root\n")
	m.expect(comm.Command{
		Script: []byte("id -un; echo \"$A $1\"; cat; exit 4"), Args: []string{"c"},
		Sudo: m.Sudo, Env: map[string]string{"A": "b"}, Stdin: []byte("only this\n"),
	}, 4, m.Sudo+"\nb c\nonly this\n")
	if got := m.run(lines("id -un")); got.stdout == m.Sudo+"\n" {
		m.Error("sudo reached the next command")
	}
}

func sudoRefused(m *machine) {
	_, err := m.try(comm.Command{Lines: []string{"true"}, Sudo: "no-such-user"})
	m.wantError(err, "cannot become no-such-user")
}
