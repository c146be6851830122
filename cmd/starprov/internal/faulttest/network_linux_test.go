package faulttest

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/starprov/starprov/internal/testenv/faultproxy"
	"github.com/starprov/starprov/internal/testenv/need"
	"github.com/starprov/starprov/internal/testenv/sshfleet"
	"github.com/starprov/starprov/internal/testenv/winhost"
	"github.com/starprov/starprov/runtime"
	"github.com/starprov/starprov/runtime/state"
)

// namedError matches the errors that say what the network did.
var namedError = regexp.MustCompile(`connection lost|closed during the login|nothing was started|gave up after|timed out`)

// A route is a way to a real host.
type route struct {
	endpoint, home string
	// connection is a script's call, with %d for the port.
	connection string
	// commands has NAME for the task's, and STATUS for its exit status.
	commands string
	odds     faultproxy.Odds
}

func TestSSHThroughAFaultyNetwork(t *testing.T) {
	t.Parallel()
	host := sshfleet.Start(t, sshfleet.Options{Config: []string{"MaxStartups 1000"}})
	route{
		endpoint: host.Endpoint(), home: host.Path("."),
		connection: fmt.Sprintf(`ssh("127.0.0.1", port = %%d, user = %q, private_key_file = %q, host_key_policy = "off", ssh_config = "none", agent = False, timeout = patience)`,
			sshfleet.User, host.Fleet.KeyFile),
		commands: `["echo start >> NAME.log", "echo NAME begins", "sleep 0.05", "echo end >> NAME.log", "echo NAME ends", "exit STATUS"]`,
		odds:     faultproxy.Odds{Cut: 0.004, Stall: 0.002, Slow: 0.1},
	}.run(t, 80, 800)
}

func TestWinRMThroughAFaultyNetwork(t *testing.T) {
	t.Parallel()
	winhost.Need(t, winhost.Options{})
	fleet, err := winhost.New(4)
	must(t, err)
	defer func() { must(t, fleet.Close()) }()
	// A shell whose connection broke stays open on the host, so the usual quota would soon be used up.
	host, err := fleet.Add(winhost.Options{MaxShells: 1000})
	must(t, err)
	route{
		endpoint: host.Endpoint(), home: host.Home,
		connection: fmt.Sprintf(`winrm("127.0.0.1", port = %%d, user = %q, password = %q, timeout = patience)`, winhost.User, winhost.Password),
		commands:   `["Add-Content NAME.log start", "'NAME begins'", "Start-Sleep -Milliseconds 50", "Add-Content NAME.log end", "'NAME ends'", "exit STATUS"]`,
		odds:       faultproxy.Odds{Cut: 0.03, Stall: 0.004, Slow: 0.1},
	}.run(t, 12, 200)
}

// A probe is one task: a file, and a command that leaves traces. Some are meant to fail.
type probe int

func (p probe) name() string    { return fmt.Sprint("t", int(p)) }
func (p probe) address() string { return "instance." + p.name() + ":main" }
func (p probe) repeats() int    { return []int{1, 100, 20_000}[p%3] }
func (p probe) status() int     { return []int{0, 0, 0, 0, 3}[p%5] }

const (
	tasksPerProxy = 4
	// hang is how long a run may go without any task ending.
	hang = 8 * time.Minute
)

// run has only the product's own limits end a stall in the full test; the quick one gives steps a timeout.
func (r route) run(t *testing.T, tasks, fullTasks int) {
	script, parallelism := "patience = '30s'\nlimit = '30s'\n", 64
	if need.IsFull() {
		script, tasks = "patience = '2m'\nlimit = None\n", fullTasks
	}
	var proxies []*faultproxy.Proxy
	for p := range probe(tasks) {
		if p%tasksPerProxy == 0 {
			proxy, err := faultproxy.Start(r.endpoint, uint64(p), r.odds)
			must(t, err)
			defer proxy.Close()
			proxies = append(proxies, proxy)
		}
		script += fmt.Sprintf("instance(%q, %s, provision = [file('%[1]s.txt', content = '%[1]s;' * %[3]d, timeout = limit), remote_exec(%s, timeout = limit)])\n",
			p.name(), fmt.Sprintf(r.connection, proxies[len(proxies)-1].Addr().Port), p.repeats(),
			strings.NewReplacer("NAME", p.name(), "STATUS", fmt.Sprint(p.status())).Replace(r.commands))
	}
	ctx, cancel := context.WithCancel(t.Context())
	defer cancel()
	watchdog := time.AfterFunc(hang, cancel)
	defer watchdog.Stop()
	output := map[string][]string{}
	result, err := runtime.Apply(ctx, evaluate(t, script), state.NewMemory(), runtime.Options{Parallelism: parallelism, Events: func(e runtime.Event) {
		switch e.Kind {
		case runtime.OutputLine:
			output[e.Address] = append(output[e.Address], e.Text)
		case runtime.Finished, runtime.Failed:
			watchdog.Reset(hang)
		}
	}})
	if ctx.Err() != nil || !errors.Is(err, runtime.ErrIncomplete) {
		t.Fatalf("the run hung, or did not take place: %v", err)
	}
	endings := map[string]int{}
	for p := range probe(tasks) {
		endings[r.check(t, p, result, output[p.address()])]++
	}
	var cuts, stalls int64
	for _, proxy := range proxies {
		cuts, stalls = cuts+proxy.Cuts.Load(), stalls+proxy.Stalls.Load()
	}
	if t.Logf("%d cuts and %d stalls gave %v", cuts, stalls, endings); cuts == 0 || need.IsFull() && endings["success"] == 0 {
		t.Error("that tests nothing")
	}
}

// check compares what was reported of a task with what happened on the host, and says how it ended.
func (r route) check(t *testing.T, p probe, result *runtime.Result, output []string) string {
	file, fileErr := os.ReadFile(filepath.Join(r.home, p.name()+".txt"))
	log, _ := os.ReadFile(filepath.Join(r.home, p.name()+".log"))
	if fileErr == nil && string(file) != strings.Repeat(p.name()+";", p.repeats()) || strings.Count(string(log), "start") > 1 {
		t.Errorf("%s left a file of %d bytes, and the log %q", p.address(), len(file), log)
	}
	whole := fileErr == nil && strings.Contains(string(log), "end") && slices.Equal(output, []string{p.name() + " begins", p.name() + " ends"})
	if slices.Contains(result.Done, runtime.Outcome{Address: p.address(), Action: runtime.Run}) {
		if !whole || p.status() != 0 {
			t.Errorf("%s is called a success, with the log %q and the output %q", p.address(), log, output)
		}
		return "success"
	}
	i := slices.IndexFunc(result.Failed, func(failure runtime.Failure) bool { return failure.Address == p.address() })
	if i < 0 {
		t.Fatalf("%s neither succeeded nor failed", p.address())
	}
	summary := result.Failed[i].Diagnostic.Summary
	if whole && p.status() != 0 && strings.Contains(summary, fmt.Sprint("status ", p.status())) {
		return "its own status"
	}
	if !namedError.MatchString(summary) {
		t.Errorf("%s failed with %q", p.address(), summary)
	}
	return namedError.FindString(summary)
}
