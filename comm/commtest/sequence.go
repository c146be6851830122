package commtest

import (
	"context"
	"errors"
	"fmt"
	"os"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/starprov/starprov/comm"
	"github.com/starprov/starprov/internal/shellquote"
)

// sequenceCases check that commands which are sent together behave as if each were sent alone.
var sequenceCases = []testCase{
	{"a sequence keeps commands apart", sequenceKeepsApart, unix | quick},
	{"a sequence stops at a failure", sequenceStopsAtFailure, unix | quick},
	{"a sequence spares and silences services", sequenceWithServices, unix | quick},
	{"a sequence gives each command blocking outputs", sequenceWithNonBlockingOutputs, unix | quick},
	{"a sequence does not show a killed command's input", sequenceWithKilledShell, unix | quick},
	{"a sequence leaves traps as they are alone", sequenceWithTraps, unix | quick},
	{"a sequence waits for a slow reader", sequenceWithSlowReader, unix},
	{"a sequence stops when cancelled", sequenceStopsWhenCancelled, unix},
}

// runAll runs commands in the case's folder until one fails, with as few calls as the connection allows.
// It returns the outcome of each that began.
func (m *machine) runAll(ctx context.Context, commands ...comm.Command) (outcomes []outcome, err error) {
	outputs := make([][2]strings.Builder, len(commands))
	for i := range commands {
		if commands[i].Dir == "" {
			commands[i].Dir = m.dir
		}
		if commands[i].Stdout == nil {
			commands[i].Stdout = &outputs[i][0]
		}
		commands[i].Stderr = &outputs[i][1]
	}
	end := func(status int) {
		output := &outputs[len(outcomes)]
		outcomes = append(outcomes, outcome{status, output[0].String(), output[1].String()})
	}
	for status := 0; status == 0 && err == nil && len(outcomes) < len(commands); {
		if sequencer, ok := m.conn.(comm.Sequencer); ok {
			status, err = sequencer.RunSequence(ctx, commands[len(outcomes):], func() { end(0) })
		} else {
			status, err = m.conn.Run(ctx, commands[len(outcomes)])
		}
		if errors.Is(err, comm.ErrNotStarted) && !errors.Is(err, comm.ErrLost) {
			err = ctx.Err()
			continue
		}
		end(status)
	}
	return outcomes, err
}

func (m *machine) expectAll(commands []comm.Command, want ...outcome) {
	m.Helper()
	if got, err := m.runAll(m.ctx, commands...); err != nil || !slices.Equal(got, want) {
		m.Errorf("got %.200v and %v, want %.200v", got, err, want)
	}
}

func sequenceKeepsApart(m *machine) {
	const flood = 300_000
	m.expectAll([]comm.Command{
		{Lines: []string{"A=1; cd /; umask 077; f() { :; }", "trap 'printf bye' EXIT", `printf "$B" >&2`}, Env: map[string]string{"B": "b"}},
		{Lines: []string{`printf %s "${A-}${B-}$#"`, `test "$PWD" != /`, `test $(umask) != 0077`, "! command -v f", "cat"}, Stdin: []byte("in")},
		lines(fmt.Sprintf("head -c %d /dev/zero", flood)),
		lines("printf only >&2", "cat"),
		lines("exit 0", "echo never"),
		lines(`sh -c 'test $PPID = $0' $$`),
		lines("echo last"),
	}, outcome{0, "bye", "b"}, outcome{0, "0in", ""}, outcome{0, strings.Repeat("\x00", flood), ""}, outcome{0, "", "only"},
		outcome{}, outcome{}, outcome{0, "last\n", ""})
}

func sequenceStopsAtFailure(m *machine) {
	m.expectAll([]comm.Command{lines("echo a"), lines("echo b; sh -c 'exit 3' && true", "echo c"), lines(": >ran")}, outcome{0, "a\n", ""}, outcome{3, "b\n", ""})
	got, err := m.runAll(m.ctx, lines("true"), comm.Command{Lines: []string{": >ran"}, Dir: m.remote("none")}, lines(": >ran"))
	m.wantError(err, "cannot enter the working folder")
	if len(got) != 2 || m.exists("ran") {
		m.Errorf("%d commands began, and the last has run: %t", len(got), m.exists("ran"))
	}
}

func sequenceWithServices(m *machine) {
	service := "sh -c " + shellquote.Word(m.say.AwaitFile("go")+"; echo stray; echo stray >&2; : >done")
	for _, start := range []string{service + " &", "(" + service + " &)", "$(command -v setsid || :) " + service + " &"} {
		m.expectAll([]comm.Command{lines("rm -f go done"), lines(start), lines(": >go", m.say.AwaitFile("done"), "echo mine")},
			outcome{}, outcome{}, outcome{0, "mine\n", ""})
	}
	ctx, cancel := context.WithCancel(m.ctx)
	defer cancel()
	hang := lines("echo started", m.say.Hang)
	hang.Stdout = onWrite(func([]byte) { cancel() })
	_, err := m.runAll(ctx, lines("sleep 600 >/dev/null 2>&1 &", "echo $! >pids"), hang)
	m.wantError(err, "canceled")
	m.expect(lines("kill $(cat pids)"), 0, "")
}

func sequenceWithNonBlockingOutputs(m *machine) {
	m.expectAll([]comm.Command{
		lines("LC_ALL=C perl -MFcntl -e 'fcntl($_, F_SETFL, O_NONBLOCK) for *STDOUT, *STDERR'"),
		lines("LC_ALL=C perl -MFcntl -e 'print fcntl($_, F_GETFL, 0) & O_NONBLOCK for *STDOUT, *STDERR'"),
	}, outcome{}, outcome{0, "00", ""})
}

func sequenceWithKilledShell(m *machine) {
	killed := comm.Command{Lines: []string{"ulimit -c 0; ulimit -f 0; echo text >file"}, Env: map[string]string{"TOKEN": "hunter2"}}
	got, err := m.runAll(m.ctx, killed, lines("true"))
	if err != nil || len(got) != 1 || strings.Contains(got[0].stderr, "hunter2") {
		m.Errorf("got %v and %v", got, err)
	}
}

func sequenceWithTraps(m *machine) {
	// In a subshell, bash would list the traps around it, and mksh would skip one on ERR.
	for _, text := range []string{"trap; false", "command trap 'echo trapped' ERR 2>/dev/null || :; false"} {
		alone, err := m.runAll(m.ctx, lines(text))
		m.check(err)
		m.expectAll([]comm.Command{lines(text), lines("true")}, alone...)
	}
}

// backedUp returns a command that soon ends with its output backed up, since none is read for a second.
func backedUp() comm.Command {
	cmd := lines("{ dd if=/dev/zero bs=4096 & sleep 0.1; kill $!; wait $! || :; } 2>/dev/null")
	stall := sync.OnceFunc(func() { time.Sleep(time.Second) })
	cmd.Stdout = onWrite(func([]byte) { stall() })
	return cmd
}

func sequenceWithSlowReader(m *machine) {
	m.expectAll([]comm.Command{backedUp(), lines("echo once >>log; echo mine"), lines("cat log")},
		outcome{}, outcome{0, "mine\n", ""}, outcome{0, "once\n", ""})
}

func sequenceStopsWhenCancelled(m *machine) {
	ctx, cancel := context.WithCancel(m.ctx)
	defer cancel()
	graceful := lines("trap ': >warned; exit 0' TERM; sleep 600 & echo $! >pids; echo started; wait")
	graceful.Stdout = onWrite(func([]byte) { cancel() })
	got, err := m.runAll(ctx, lines("true"), graceful, lines(": >ran"))
	if !errors.Is(err, context.Canceled) || errors.Is(err, comm.ErrUnaccounted) || len(got) != 2 {
		m.Errorf("got %v after %d commands, want the second to be cancelled", err, len(got))
	}
	m.wantEnded("")
	if !m.exists("warned") || m.exists("ran") {
		m.Errorf("it got SIGTERM: %t; the next has run: %t", m.exists("warned"), m.exists("ran"))
	}
}

// brokenMidSequence checks that a machine does not go on for a client that is long gone.
func brokenMidSequence(m *machine) {
	first := lines("echo started", m.say.AwaitFile("cut"), "sleep 1", ": >finished")
	first.Stdout = onWrite(func([]byte) { m.Cut() })
	_, err := m.runAll(m.ctx, first, lines(": >ran"))
	if !errors.Is(err, comm.ErrLost) {
		m.Errorf("got %v, want a lost connection", err)
	}
	m.check(os.WriteFile(m.disk("cut"), nil, 0o644))
	m.await("the command has finished by itself", func() bool { return m.exists("finished") })
	m.dialAlone()
	m.expect(lines("test ! -e ran"), 0, "")
}
