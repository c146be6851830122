package commtest

import (
	"context"
	"errors"
	"fmt"
	"os"
	"slices"
	"strconv"
	"strings"
	"sync"
	"sync/atomic"

	"github.com/starprov/starprov/comm"
)

// commandCases hold on every platform.
var commandCases = []testCase{
	{"outputs and status", outputsAndStatus, quick | blind},
	{"stops at the first failure", stopsAtFirstFailure, blind},
	{"fresh shell", freshShell, 0},
	{"environment", environment, quick | blind},
	{"working folder", workingFolder, 0},
	{"stdin", standardInput, quick | blind},
	{"script", scriptWithArguments, quick | blind},
	{"argv", argv, blind},
	{"live output", liveOutput, 0},
	{"no output lost", noOutputLost, quick | blind},
	{"concurrent commands", concurrentCommands, blind},
	{"cancelled", cancelled, quick | blind},
	{"cancelled beforehand", cancelledBeforehand, 0},
}

var awkwardWords = []string{"two words", `it's`, `"quoted"`, `$HOME %PATH% $(id)`, `back\slash`, "*", "é 日本語", "a;b&c|d"}

func outputsAndStatus(m *machine) {
	got := m.run(lines(m.say.Print("out é"), m.say.PrintError("err"), m.say.Exit(7)))
	if want := (outcome{7, "out é\n", "err\n"}); got != want {
		m.Errorf("got %+v, want %+v", got, want)
	}
	if status, err := m.conn.Run(m.ctx, lines(m.say.Print("to nobody"), m.say.Exit(255))); status != 255 || err != nil {
		m.Errorf("with no writers: got %d and %v, want 255", status, err)
	}
}

func stopsAtFirstFailure(m *machine) {
	m.expect(lines(m.say.Print("before"), m.say.FailProgram(4), m.say.Print("after")), 4, "before\n")
	if got := m.run(lines(m.say.ChangeDir("missing"), m.say.Print("after"))); got.status == 0 || got.stdout != "" {
		m.Errorf("went on after a failure: %+v", got)
	}
}

func freshShell(m *machine) {
	m.expect(lines(m.say.SetEnv("CARRIED", "yes"), m.say.ChangeDir(".."), m.say.PrintEnv("CARRIED")), 0, "yes\n")
	if got := m.run(lines(m.say.PrintEnv("CARRIED"), m.say.Touch("here"))); strings.Contains(got.stdout, "yes") || !m.exists("here") {
		m.Errorf("a variable or the folder reached the next command: %+v", got)
	}
}

func environment(m *machine) {
	value := strings.Join(awkwardWords, " ") + "\nsecond line!"
	m.expect(comm.Command{Lines: []string{m.say.PrintEnv("VALUE")}, Env: map[string]string{"VALUE": value}}, 0, value+"\n")
}

func workingFolder(m *machine) {
	status, err := m.conn.Run(m.ctx, lines(m.say.Touch(m.remote("from home"))))
	if err != nil || status != 0 || !m.exists("from home") {
		m.Errorf("a command did not start at the home: %d, %v", status, err)
	}
	m.check(os.Mkdir(m.disk("it's here"), 0o755))
	if got := m.run(comm.Command{Lines: []string{m.say.PrintDir}, Dir: m.remote("it's here")}); !strings.HasSuffix(got.stdout, "it's here\n") {
		m.Errorf("got %+v", got)
	}
	got, err := m.try(comm.Command{Lines: []string{m.say.Print("ran")}, Dir: m.remote("missing")})
	if err == nil && got.status == 0 || got.stdout != "" || !strings.Contains(fmt.Sprint(err, got.stderr), "missing") {
		m.Errorf("in a missing folder: got %+v and %v", got, err)
	}
}

func standardInput(m *machine) {
	input := strings.Repeat("it's a line of input, é\n", 5000)
	m.expect(comm.Command{Lines: []string{m.say.CopyStdin}, Stdin: []byte(input)}, 0, input)
	m.expect(comm.Command{Lines: []string{m.say.Print("unread")}, Stdin: []byte(input)}, 0, "unread\n")
	if got := m.run(lines(m.say.CopyStdin, m.say.Print("not eaten"))); strings.TrimSpace(got.stdout) != "not eaten" {
		m.Errorf("with no input: got %+v", got)
	}
}

func scriptWithArguments(m *machine) {
	m.expect(comm.Command{Script: []byte(m.say.Script), ScriptName: m.say.ScriptName, Args: awkwardWords},
		3, strings.Join(awkwardWords, "\n")+"\n")
}

func argv(m *machine) {
	m.expect(comm.Command{Argv: slices.Concat(m.say.EchoArgv, awkwardWords)}, 0, strings.Join(awkwardWords, "\n")+"\n")
	if got, err := m.try(comm.Command{Argv: []string{"no-such-program"}}); err == nil && got.status == 0 {
		m.Errorf("a missing program succeeded: %+v", got)
	}
}

func liveOutput(m *machine) {
	cmd := lines(m.say.Print("waiting"), m.say.AwaitFile("seen"))
	cmd.Stdout = onWrite(func([]byte) { _ = os.WriteFile(m.disk("seen"), nil, 0o644) })
	m.expect(cmd, 0, "")
}

func noOutputLost(m *machine) {
	const count = 20_000
	var want strings.Builder
	for i := range count {
		fmt.Fprintln(&want, i+1)
	}
	got := m.run(lines(m.say.PrintLines(count), m.say.PrintError("last words"), m.say.Exit(1)))
	if got != (outcome{1, want.String(), "last words\n"}) {
		m.Errorf("got status %d, %d bytes of %d, and %q", got.status, len(got.stdout), want.Len(), got.stderr)
	}
}

// concurrentCommands starts more commands than a stock server allows sessions.
func concurrentCommands(m *machine) {
	var running sync.WaitGroup
	for i := range 12 {
		running.Go(func() {
			got, err := m.try(lines(m.say.Print(strconv.Itoa(i)), m.say.Exit(i)))
			if want := (outcome{i, fmt.Sprintln(i), ""}); err != nil || got != want {
				m.Errorf("got %+v and %v, want %+v", got, err, want)
			}
		})
	}
	running.Wait()
}

var errTimeUp = errors.New("the step's time is up")

// interrupt runs cmd until it first prints.
func (m *machine) interrupt(cmd comm.Command) {
	m.Helper()
	ctx, cancel := context.WithCancelCause(m.ctx)
	defer cancel(nil)
	var returned atomic.Bool
	cmd.Dir, cmd.Stdout = m.dir, onWrite(func([]byte) {
		cancel(errTimeUp)
		if returned.Load() {
			m.Error("output came after Run had returned")
		}
	})
	_, err := m.conn.Run(ctx, cmd)
	returned.Store(true)
	if !errors.Is(err, errTimeUp) && !errors.Is(err, context.Canceled) {
		m.Fatalf("got %v, want the context's error", err)
	}
}

func cancelled(m *machine) {
	m.interrupt(lines(m.say.Print("started"), m.say.Hang))
	m.expect(lines(m.say.Print("still usable")), 0, "still usable\n")
}

func cancelledBeforehand(m *machine) {
	ctx, cancel := context.WithCancel(m.ctx)
	cancel()
	if _, err := m.conn.Run(ctx, lines(m.say.Touch(m.remote("ran")))); !errors.Is(err, context.Canceled) || m.exists("ran") {
		m.Errorf("got %v", err)
	}
}

func brokenMidCommand(m *machine) {
	cmd := lines(m.say.Print("started"), m.say.AwaitFile("cut"), m.say.PrintLines(50_000), m.say.Touch("finished"))
	cmd.Stdout = onWrite(func([]byte) { m.Cut() })
	_, err := m.try(cmd)
	m.check(os.WriteFile(m.disk("cut"), nil, 0o644))
	if !errors.Is(err, comm.ErrLost) || errors.Is(err, comm.ErrNotStarted) {
		m.Errorf("got %v, want a lost connection whose command may have run", err)
	}
	if m.say.Platform == comm.Unix { // a command that restarts the network must not be left half done
		m.await("the command has finished by itself", func() bool { return m.exists("finished") })
	}
}
