package main

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/starprov/starprov/internal/testenv/need"
)

// underMemoryCap runs the command on a folder of files, with no more than 1 GiB to write to.
func underMemoryCap(t *testing.T, files map[string]string, args ...string) (output string, status int) {
	t.Helper()
	dir := t.TempDir()
	for name, content := range files {
		if err := os.WriteFile(filepath.Join(dir, name), []byte(content), 0o600); err != nil {
			t.Fatal(err)
		}
	}
	cmd := exec.CommandContext(t.Context(), "sh", append([]string{"-c", `ulimit -d 1048576 && exec "$@"`, "sh", realBinary(t)}, args...)...)
	cmd.Dir, cmd.Env = dir, hermeticEnv(t.TempDir())
	text, err := cmd.CombinedOutput()
	if cmd.ProcessState == nil {
		t.Fatal(err)
	}
	t.Logf("%v of CPU", cmd.ProcessState.UserTime()+cmd.ProcessState.SystemTime())
	return string(text), cmd.ProcessState.ExitCode()
}

func numbered(count int, format string) string {
	var text strings.Builder
	for i := range count {
		fmt.Fprintf(&text, format, i, i+1)
	}
	return text.String()
}

// runaways are the bodies of functions that never end, or that outgrow memory.
var runaways = []struct {
	name, body, want string
	slow             bool
}{
	{name: "doubled string", body: "s = 'x'\n for _ in range(100): s += s", want: "limit of 32 MiB"},
	{name: "doubled list", body: "l = [0]\n for _ in range(100): l += l", want: "more than 1000000 items"},
	{name: "many strings", body: "return len(['x' * 1000000 + str(i) for i in range(100000)])", want: "384 MiB of memory"},
	{name: "many dicts", body: "return len([{} for _ in range(1 << 30)])", want: "384 MiB of memory", slow: true},
	{name: "many tuples", body: "return len([enumerate(range(999999)) for _ in range(100)])", want: "384 MiB of memory", slow: true},
	{name: "copied dicts", body: "return compute(len, [[{}] * 1000] * 1900)", want: "384 MiB of memory", slow: true},
	{name: "endless loop", body: "for _ in range(1 << 60): pass", want: "100 million steps"},
	{name: "endless sums", body: "n = 0\n for i in range(1 << 60): n += i % 7", want: "100 million steps", slow: true},
	{name: "yaml aliases", body: "return yaml.decode('a0: &a0 [x]\\n' + ''.join(['a%d: &a%d [%s]\\n' % (i + 1, i + 1, '*a%d, ' % i * 9) for i in range(20)]))", want: "more than 1000000 items"},
	{name: "yaml binaries", body: "return yaml.decode('a: &a !!binary ' + 'AAAA' * 250000 + '\\nb: [' + '*a,' * 100000 + ']')", want: "384 MiB of memory", slow: true},
	{name: "yaml indentation", body: "x = 'a\\n' * 4000000\n for _ in range(150): x = {'k': x}\n return yaml.encode(x)", want: "limit of 32 MiB", slow: true},
}

func TestRunawayFunctionsAreStopped(t *testing.T) {
	t.Parallel()
	places := map[string]string{
		"at once":          "f(1)",
		"in compute":       `output("o", compute(f, null_resource("a").id))`,
		"in a late module": `module("m", f, late = True, _ = null_resource("a").id)`,
	}
	for i, runaway := range runaways {
		for place, call := range places {
			if !need.IsFull() && (runaway.slow || i > 0 && place != "in compute") {
				continue
			}
			t.Run(runaway.name+" "+place, func(t *testing.T) {
				output, status := underMemoryCap(t, map[string]string{"main.star": "def f(_):\n " + runaway.body + "\n" + call + "\n"}, "apply", "--yes")
				wantRefusal(t, output, status, runaway.want)
			})
		}
	}
}

func wantRefusal(t *testing.T, output string, status int, want string) {
	t.Helper()
	if status != 1 || !strings.Contains(output, want) || !strings.Contains(output, ".star:") || !strings.Contains(output, "hint: ") {
		t.Errorf("got status %d, want a place, a hint and %q:\n%.1500s", status, want, output)
	}
}

func TestOversizedScriptsAreRefused(t *testing.T) {
	t.Parallel()
	files := map[string]string{
		"loop.tmpl":   "{{range 1000000000000}}{{end}}",
		"wide.tmpl":   "{{range 1000000000}}" + strings.Repeat("x", 1000) + "{{end}}",
		"itself.tmpl": `{{define "a"}}` + strings.Repeat("{{if 1}}", 400) + `{{template "a"}}` + strings.Repeat("{{end}}", 401) + `{{template "a"}}`,
	}
	for i := range 110 {
		files[fmt.Sprintf("%d.star", i)] = fmt.Sprintf("load('%d.star', y = 'x')\nx = y\n", i+1)
	}
	for _, test := range []struct {
		name, script, want string
		slow               bool
	}{
		{name: "size", script: strings.Repeat("x = 1\n", 400_000), want: "limit of 2 MiB"},
		{name: "brackets", script: "x = " + strings.Repeat("[", 2_000_000), want: "nest"},
		{name: "signs", script: "x = " + strings.Repeat("-", 2_000_000) + "1", want: "nest"},
		{name: "lambdas", script: "x = " + strings.Repeat("lambda: ", 250_000) + "1", want: "nest"},
		{name: "nots", script: "x = " + strings.Repeat("not ", 500_000) + "1", want: "nest"},
		{name: "sums", script: "x = 1" + strings.Repeat("+1", 1_000_000), want: "chained or nested"},
		{name: "calls", script: "x = len" + strings.Repeat("()", 1_000_000), want: "chained or nested"},
		{name: "branches", script: "if 0: pass\n" + strings.Repeat("elif 0: pass\n", 150_000), want: "chained or nested"},
		{name: "loads", script: `load("0.star", "x")`, want: "more than 100 deep"},
		{name: "modules", script: numbered(60, "def f%d(): module('m', f%d)\n") + "def f60(): pass\nf0()", want: "more than 50 deep"},
		{name: "template loop", script: `template("loop.tmpl")`, want: "100 million steps"},
		{name: "template size", script: `template("wide.tmpl")`, want: "limit of 32 MiB"},
		{name: "template calls", script: `template("itself.tmpl")`, want: "more than 100 deep"},
		{name: "deferred results", script: "id = null_resource('a').id\nfor i in range(1000):\n  null_resource(str(i), triggers = {'x': str(i) + id[:1] * 9000000})", want: "together take more than 128 MiB", slow: true},
		{name: "converted data", script: "output('x', [list(range(999999)), list(range(999998))])", want: "384 MiB of memory", slow: true},
		{name: "deferred chain", script: "x = len(null_resource('a').id)\nfor _ in range(1 << 30): x += 1", want: "deferred operations in a row", slow: true},
		{name: "resources", script: "for i in range(1 << 30): null_resource(str(i))", want: "more than 200000 resources", slow: true},
		{name: "tasks", script: "r = null_resource('r')\nfor i in range(1 << 30): r.provision(str(i), [])", want: "more than 500000 tasks", slow: true},
		{name: "late resources", script: "def f():\n  for i in range(150000): null_resource(str(i))\nfor i in range(100): module(str(i), f, late = True)", want: "more than 200000 resources", slow: true},
		{name: "late modules", script: "def f():\n  for i in range(1000): module(str(i), f, late = True)\nf()", want: "more than 200000 modules", slow: true},
	} {
		if test.slow && !need.IsFull() {
			continue
		}
		t.Run(test.name, func(t *testing.T) {
			files["main.star"] = test.script + "\n"
			output, status := underMemoryCap(t, files, "apply", "--yes")
			wantRefusal(t, output, status, test.want)
		})
	}
}

func TestLargeScriptsFitUnderTheMemoryCap(t *testing.T) {
	t.Parallel()
	count := 2000
	if need.IsFull() {
		count = 100_000
	}
	for name, script := range map[string]string{
		"a loop": fmt.Sprintf(`
for i in range(%d):
    node = instance("n%%d" %% i, ssh("n%%d.invalid" %% i))
    node.provision("setup", [file("id", content = "%%s\n" %% node.id), remote_exec("cat id")])`, count/5),
		"a graph":           fmt.Sprintf("for i in range(%d): null_resource('b%%d' %% i, triggers = {'a': null_resource('a%%d' %% i).id})", count/2),
		"the longest chain": fmt.Sprintf("x = len(secret('a'))\nfor _ in range(%d): x += 1\noutput('x', x)", count-10),
		"a table of 2 MB":   "x = [" + strings.Repeat("1,", count*10) + "]",
	} {
		t.Run(name, func(t *testing.T) {
			if output, status := underMemoryCap(t, map[string]string{"main.star": script}, "check"); status != 0 {
				t.Errorf("got status %d:\n%.1500s", status, output)
			}
		})
	}
}
