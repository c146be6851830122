package commtest

import (
	"crypto/rand"
	"errors"
	"os"
	"strings"

	"github.com/starprov/starprov/comm"
	"github.com/starprov/starprov/internal/shellquote"
)

// processCases are about the processes that a command leaves on Unix.
var processCases = []testCase{
	{"secrets stay off command lines", secretsOffCommandLines, unix},
	{"background service", backgroundService, unix | quick},
	{"background output stays out of later commands", backgroundOutputStaysApart, unix},
	{"cancelling ends the group", cancellingEndsGroup, unix | quick},
	{"cancelling ends what ignores SIGTERM", cancellingEndsStubborn, unix},
	{"cancelling spares earlier services", cancellingSparesServices, unix},
	{"closing ends commands", closingEndsCommands, unix},
}

// variants returns cmd as it is, on a terminal, under sudo, and with both.
func (m *machine) variants(cmd comm.Command) []comm.Command {
	m.check(os.Chmod(m.disk("."), 0o777))
	all := []comm.Command{cmd, cmd}
	all[1].PTY = true
	if m.Sudo != "" {
		all = append(all, all...)
		all[2].Sudo, all[3].Sudo = m.Sudo, m.Sudo
	}
	return all
}

func secretsOffCommandLines(m *machine) {
	secret := rand.Text()
	cmd := lines(": "+secret, "cat /proc/[0-9]*/cmdline 2>/dev/null || :")
	cmd.Env, cmd.Stdin = map[string]string{"SECRET": secret}, []byte(strings.Repeat(secret+"\n", 50))
	for _, cmd := range m.variants(cmd) {
		for _, cmd.Interpreter = range [][]string{nil, {"bash", "-c"}} {
			if got := m.run(cmd); strings.Contains(got.stdout, secret) || !strings.Contains(got.stdout, "cmdline") && !strings.Contains(got.stdout, "sh\x00") {
				m.Errorf("the process list holds the secret, or nothing: %q", got.stdout)
			}
		}
	}
}

// backgroundService writes more than a pipe holds, after its connection has gone.
func backgroundService(m *machine) {
	for _, cmd := range m.variants(comm.Command{})[:2] {
		m.dialAlone()
		cmd.Lines = []string{"rm -f go done", "(" + m.say.AwaitFile("go") + "; seq 50000; seq 50000 >&2; : >done) &", "echo started"}
		if cmd.PTY { // a terminal that has gone takes no output
			cmd.Lines[1] = "(" + m.say.AwaitFile("go") + "; : >done) &"
		} else if !m.Quick {
			cmd.Sudo = m.Sudo
		}
		m.expect(cmd, 0, "started\n")
		m.check(m.conn.Close())
		m.check(os.WriteFile(m.disk("go"), nil, 0o644))
		m.await("the service has written", func() bool { return m.exists("done") })
	}
}

func backgroundOutputStaysApart(m *machine) {
	for _, redirect := range []string{"", ">/dev/null", "2>/dev/null"} {
		service := m.say.AwaitFile("go") + "; echo stray; echo stray >&2; : >done"
		m.expect(lines("rm -f go done", "sh -c "+shellquote.Word(service)+" "+redirect+" &"), 0, "")
		if got := m.run(lines(": >go", m.say.AwaitFile("done"), "echo mine")); got != (outcome{0, "mine\n", ""}) {
			m.Errorf("got %+v", got)
		}
	}
}

func (m *machine) wantEnded(user string) {
	m.Helper()
	gone := comm.Command{Lines: []string{`for pid in $(cat pids); do if kill -0 $pid 2>/dev/null; then exit 1; fi; done; test $pid`}, Sudo: user}
	m.await("the command's processes have ended", func() bool { return m.run(gone).status == 0 })
	m.check(os.Remove(m.disk("pids")))
}

func cancellingEndsGroup(m *machine) {
	script := `sleep 600 & echo $$ $! >pids; echo "${0%/*}" >where$$; echo started; sleep 600`
	for _, cmd := range m.variants(comm.Command{Script: []byte(script)}) {
		m.interrupt(cmd)
		m.wantEnded(cmd.Sudo)
		m.expect(lines(`test ! -e "$(cat where*)"`, "rm -f where*"), 0, "")
		if m.Quick {
			return
		}
	}
}

func cancellingEndsStubborn(m *machine) {
	m.interrupt(lines("(trap '' TERM; : >ready; exec sleep 600) &", "echo $$ $! >pids", m.say.AwaitFile("ready"),
		"trap ': >warned' TERM; echo started; wait"))
	m.wantEnded("")
	if !m.exists("warned") {
		m.Error("the command got no SIGTERM first")
	}
}

func cancellingSparesServices(m *machine) {
	m.expect(lines("sleep 600 >/dev/null 2>&1 &", "echo $! >pids"), 0, "")
	m.interrupt(lines("echo started", m.say.Hang))
	m.expect(lines("kill $(cat pids)"), 0, "")
}

func closingEndsCommands(m *machine) {
	shared := m.conn
	m.dialAlone()
	alone, closed := m.conn, make(chan error, 1)
	cmd := lines("echo $$ >pids; echo started", m.say.Hang)
	cmd.Stdout = onWrite(func([]byte) { go func() { closed <- alone.Close() }() })
	if _, err := m.try(cmd); !errors.Is(err, comm.ErrLost) {
		m.Fatalf("got %v, want a lost connection", err)
	}
	m.check(<-closed)
	if _, err := m.try(lines("true")); !errors.Is(err, comm.ErrNotStarted) {
		m.Errorf("after Close: got %v, want that nothing was started", err)
	}
	m.conn = shared
	m.wantEnded("")
}
