package progress

import (
	"bytes"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/starprov/starprov/cmd/starprov/internal/terminal"
	"github.com/starprov/starprov/internal/testenv/leak"
	"github.com/starprov/starprov/runtime"
)

func TestMain(m *testing.M) { os.Exit(leak.Run(m)) }

var start = time.Date(2030, 1, 1, 0, 0, 0, 0, time.UTC)

// busyRun tells of a run in which a fifth of the hosts each are done, upload, print, wait, and have not started.
func busyRun(hosts int, tell func(runtime.Event)) {
	plan := &runtime.Plan{}
	for i := range hosts {
		plan.Changes = append(plan.Changes, &runtime.Change{Address: fmt.Sprintf("production/eu-west-1/aws_instance.web%d:deploy", i), Action: runtime.Run})
	}
	tell(runtime.Event{Kind: runtime.Planned, Time: start, Plan: plan})
	last := []runtime.Event{
		{Kind: runtime.Finished}, {Kind: runtime.Progress, Done: 32 << 20, Total: 64 << 20},
		{Kind: runtime.OutputLine, Text: "\x1b[2J解凍しています" + strings.Repeat("…", 200)}, {Kind: runtime.Waiting, Text: "connection refused"},
	}
	for i, change := range plan.Changes {
		if i%5 < len(last) {
			for _, e := range []runtime.Event{{Kind: runtime.Started}, {Kind: runtime.StepStarted, Step: 2, Steps: 3, Text: "install"}, last[i%5]} {
				e.Address, e.Action, e.Time = change.Address, runtime.Run, start
				tell(e)
			}
		}
	}
}

func contains(t *testing.T, text string, parts ...string) {
	t.Helper()
	for _, part := range parts {
		if !strings.Contains(text, part) {
			t.Errorf("want %q in:\n%s", part, text)
		}
	}
}

func TestFrameFitsAnyScreen(t *testing.T) {
	for _, hosts := range []int{1, 5, 40, 500} {
		f := frame{tracker: newTracker(), waitsFor: func(string) []string { return []string{"production/eu-west-1/aws_instance.web1:deploy"} }}
		busyRun(hosts, f.tracker.event)
		for _, size := range [][2]int{{79, 23}, {200, 60}, {20, 5}, {1, 2}, {0, 1}, {79, 0}} {
			lines := f.lines(start.Add(75*time.Second), size[0], size[1])
			if len(lines) > size[1] {
				t.Errorf("%d hosts take %d rows of %v", hosts, len(lines), size)
			}
			for _, line := range lines {
				if terminal.Width(line) > size[0] || strings.Contains(line, "\x1b") {
					t.Errorf("%q is on a screen of %v", line, size)
				}
			}
		}
	}
}

func TestFrameOf500Hosts(t *testing.T) {
	f := frame{tracker: newTracker(), waitsFor: func(string) []string { return []string{"production/eu-west-1/aws_instance.web1:deploy"} }}
	busyRun(500, f.tracker.event)
	contains(t, strings.Join(f.lines(start.Add(75*time.Second), 79, 23), "\n"),
		"100/500 done, 200 running, 200 waiting (1m15s)", "/web1:deploy 1m15s 2/3 install [#####-----] 50% of 64 MiB",
		"| 解凍しています", "more running", "connection refused", "waits for …oduction/eu-west-1/web1:deploy")
	contains(t, strings.Join(f.lines(start, 199, 23), "\n"), "production/eu-west-1/aws_instance.web1:deploy")

	f.waitsFor, f.slots = func(string) []string { return nil }, 200
	contains(t, strings.Join(f.lines(start, 79, 23), "\n"), "web4:deploy waits for a free slot (--parallelism 200)")
}

func BenchmarkFrame(b *testing.B) {
	f := frame{tracker: newTracker(), waitsFor: func(string) []string { return nil }}
	busyRun(100_000, f.tracker.event)
	for b.Loop() {
		f.lines(start, 79, 23)
	}
}

func TestHeartbeat(t *testing.T) {
	var out bytes.Buffer
	view := Plain(&out, &out, false)
	busyRun(500, view.event)
	view.refresh(start.Add(heartbeatInterval / 2))
	out.Reset()
	view.refresh(start.Add(heartbeatInterval))
	view.refresh(start.Add(heartbeatInterval + time.Second))
	contains(t, out.String(), "still working after 30s: 100/500 done", "web1:deploy, for 30s: install, 50% of 64 MiB", "waiting: connection refused")
	if lines := strings.Count(out.String(), "\n"); lines != 1+heartbeatRows {
		t.Errorf("the heartbeat has %d lines", lines)
	}
}

func logRun(dir string, addresses []string, lines int) *Logs {
	logs := NewLogs(func() (string, error) { return dir, nil })
	display := Start(logs)
	for i := range lines {
		for _, address := range addresses {
			display.Event(runtime.Event{Kind: runtime.OutputLine, Address: address, Text: fmt.Sprint(address, i)})
		}
	}
	display.Close()
	return logs
}

func TestLogsAreWholePrivateAndApart(t *testing.T) {
	addresses := []string{"a.b:t", "a.B:t", "a.b@t", "m/a.b:t", "a.../..", "a." + strings.Repeat("é", 300), "a." + strings.Repeat("é", 301)}
	logs := logRun(t.TempDir(), addresses, 3000)
	names := map[string]bool{}
	for _, address := range addresses {
		content, err := os.ReadFile(logs.Path(address))
		if err := errors.Join(err, logs.Err()); err != nil {
			t.Fatal(err)
		}
		if got := strings.Count(string(content), "| "+address); got != 3000 {
			t.Errorf("the log of %s has %d of its lines", address, got)
		}
		if info, _ := os.Stat(logs.Path(address)); info.Mode().Perm() != 0o600 {
			t.Errorf("its mode is %v", info.Mode())
		}
		names[strings.ToLower(logs.Path(address))] = true
	}
	if len(names) != len(addresses) {
		t.Errorf("names are shared: %v", names)
	}
}

func TestOldLogsArePruned(t *testing.T) {
	dir := t.TempDir()
	for i := range keptRuns + 5 {
		if err := os.Mkdir(filepath.Join(dir, fmt.Sprintf("200001%02d", i)), 0o700); err != nil {
			t.Fatal(err)
		}
	}
	logRun(dir, []string{"a.b:t"}, 1)
	if runs, _ := os.ReadDir(dir); len(runs) != keptRuns || runs[0].Name() != "20000106" {
		t.Errorf("what is left is %v", runs)
	}
}

func TestLogsThatCannotBeWrittenSaySo(t *testing.T) {
	if logs := logRun(os.DevNull, []string{"a.b:t"}, 1); logs.Err() == nil || logs.Path("a.b:t") != "" {
		t.Errorf("the error is %v", logs.Err())
	}
}
