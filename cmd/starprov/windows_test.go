//go:build linux

package main

import (
	"context"
	"encoding/json"
	"flag"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/rogpeppe/go-internal/testscript"

	"github.com/starprov/starprov/internal/testenv/need"
	"github.com/starprov/starprov/internal/testenv/winhost"
)

func init() { scriptCommands["windows"] = windowsCommand }

// windowsCommand gives a script one stand-in for a Windows host, and fails it if a shell is left open.
//
//	windows [--https] [--basic] [--wine]
//
// It sets $STARPROV_VAR_host, $STARPROV_VAR_password, $WINDOWS_CA, $WINHOST to the host's folder and $C to its drive.
func windowsCommand(ts *testscript.TestScript, _ bool, args []string) {
	var options winhost.Options
	flags := flag.NewFlagSet("windows", flag.ContinueOnError)
	flags.BoolVar(&options.HTTPS, "https", false, "")
	flags.BoolVar(&options.Basic, "basic", false, "")
	flags.BoolVar(&options.Wine, "wine", false, "")
	ts.Check(flags.Parse(args))
	winhost.Need(testOf(ts), options)
	fleet, err := winhost.New(1)
	ts.Check(err)
	ts.Defer(func() { fleet.Close() })
	host, err := fleet.Add(options)
	ts.Check(err)
	ts.Defer(func() {
		if open := host.Stats().Shells; open > 0 {
			ts.Fatalf("%d shells were left open", open)
		}
	})
	ts.Setenv("STARPROV_VAR_host", host.Address)
	ts.Setenv("STARPROV_VAR_password", winhost.Password)
	ts.Setenv("WINDOWS_CA", fleet.CAFile)
	ts.Setenv("WINHOST", host.Dir)
	ts.Setenv("C", filepath.Join(host.Dir, "C"))
}

func newWindowsFleet(t testing.TB) *winhost.Fleet {
	winhost.Need(t, winhost.Options{})
	fleet, err := winhost.New(2)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { fleet.Close() })
	return fleet
}

// windowsProgram knows the hosts' password, and is killed if it hangs.
func windowsProgram(t testing.TB, dir, program string, args ...string) *exec.Cmd {
	ctx, cancel := context.WithTimeout(t.Context(), 30*time.Minute)
	t.Cleanup(cancel)
	command := exec.CommandContext(ctx, program, args...)
	command.Dir, command.Env = dir, append(hermeticEnv(dir), "STARPROV_VAR_password="+winhost.Password)
	return command
}

func windowsOutput(t testing.TB, dir, program string, args ...string) string {
	t.Helper()
	command := windowsProgram(t, dir, program, args...)
	output, err := command.CombinedOutput()
	if err != nil {
		t.Fatalf("%s: %v\n%s", command, err, output[max(0, len(output)-4000):])
	}
	return string(output)
}

// Seven uploads at once against two shells leave Terraform with one file, and no error.
const sevenFiles = `
def crowd(host):
    connection = winrm(host, user = user, password = password)
    return [null_resource("%s-%d" % (host, i), connection = connection, provision = [file("C:/Setup/%d.txt" % i, content = host)]) for i in range(7)]

def set_up(host):
    machine = instance(host, winrm(host, user = user, password = password), depends_on = crowd(host))`

type windowsCase struct {
	hosts                  int
	twoShells, flood, wine bool
}

func TestWindowsExample(t *testing.T) {
	t.Parallel()
	cases := []windowsCase{{hosts: 2, twoShells: true}, {hosts: 3, flood: true}, {hosts: 1, wine: true}}
	if need.IsFull() {
		cases = []windowsCase{{hosts: 3, wine: true}}
		for _, n := range []int{1, 2, 3, 7, 50} {
			cases = append(cases, windowsCase{hosts: n}, windowsCase{hosts: n}, windowsCase{hosts: n, twoShells: true}, windowsCase{hosts: n, flood: true})
		}
	}
	fleet := newWindowsFleet(t)
	for _, c := range cases {
		t.Run(fmt.Sprintf("%+v", c), func(t *testing.T) { c.run(t, fleet) })
	}
}

func (c windowsCase) run(t *testing.T, fleet *winhost.Fleet) {
	if c.hosts > 7 { // one fleet has too few addresses for all the cases
		fleet = newWindowsFleet(t)
	}
	dir, options := t.TempDir(), winhost.Options{Wine: c.wine}
	if err := copyExample("windows", dir); err != nil {
		t.Fatal(err)
	}
	if c.twoShells {
		options.MaxShells = 2
		rewriteExample(t, filepath.Join(dir, "main.star"), `\ndef set_up.*\n.*`, sevenFiles)
	}
	if c.flood {
		rewriteExample(t, filepath.Join(dir, "stage.ps1"), `\z`, `[Console]::Error.Write(('noise' * 200 + "`+"`n"+`") * 1000)`)
	}
	var hosts []*winhost.Host
	var addresses []string
	for range c.hosts {
		host := fleet.Start(t, options)
		hosts, addresses = append(hosts, host), append(addresses, host.Address)
	}
	list, _ := json.Marshal(addresses)
	output := windowsOutput(t, dir, "starprov", "apply", "--yes", "--var", "hosts="+string(list))
	if got := strings.Count(output, "noise\n"); c.flood && got != 3000*c.hosts {
		t.Errorf("%d lines of stderr were shown, want %d", got, 3000*c.hosts)
	}
	if again := windowsOutput(t, dir, "starprov", "apply", "--yes", "--var", "hosts="+string(list)); !strings.Contains(again, "No changes.") {
		t.Errorf("the second apply said:\n%s", again)
	}
	reports := windowsOutput(t, dir, "starprov", "output", "--json")
	for _, host := range hosts {
		c.check(t, host)
		if !strings.Contains(reports, `"finish done on `+host.Address+`"`) {
			t.Errorf("%s is missing from %s", host.Address, reports)
		}
	}
}

func (c windowsCase) check(t *testing.T, host *winhost.Host) {
	log, _ := os.ReadFile(filepath.Join(host.Dir, "C/Setup/stages.log"))
	words := strings.Fields(string(log))
	if len(words) != 6 || !slices.Equal([]string{words[0], words[2], words[4]}, []string{"prepare", "install", "finish"}) ||
		words[1] == words[3] || words[3] == words[5] || host.Stats().Restarts != 2 {
		t.Errorf("%s restarted %d times, and ran:\n%s", host.Address, host.Stats().Restarts, log)
	}
	for i := 0; c.twoShells && i < 7; i++ {
		if content, err := os.ReadFile(filepath.Join(host.Dir, "C/Setup", strconv.Itoa(i)+".txt")); string(content) != host.Address {
			t.Errorf("%s: file %d holds %q (%v)", host.Address, i, content, err)
		}
	}
}

func rewriteExample(t *testing.T, name, pattern, text string) {
	old, err := os.ReadFile(name)
	changed := regexp.MustCompile(pattern).ReplaceAllLiteral(old, []byte(text))
	if err != nil || slices.Equal(old, changed) || os.WriteFile(name, changed, 0o644) != nil {
		t.Fatalf("cannot rewrite %s: %v", name, err)
	}
}
