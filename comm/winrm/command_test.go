//go:build linux

package winrm

import (
	"bytes"
	"context"
	"encoding/base64"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"golang.org/x/text/encoding/unicode"

	"github.com/starprov/starprov/comm"
	"github.com/starprov/starprov/internal/testenv/winhost"
)

func script(name, content string, args ...string) comm.Command {
	return comm.Command{ScriptName: name, Script: []byte(content), Args: args}
}

func inCmd(lines ...string) comm.Command {
	return comm.Command{Lines: lines, Interpreter: []string{"cmd"}}
}

func wantNoTemporaryFiles(t *testing.T, host *winhost.Host) {
	t.Helper()
	if left, _ := filepath.Glob(filepath.Join(host.Temp(), "*starprov*")); len(left) > 0 {
		t.Errorf("left on the host: %q", left)
	}
}

func TestCommands(t *testing.T) {
	const fail = "sh -c 'exit 7'"
	wide, _ := unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String("'größe'\r\nexit 2\r\n")
	odd := []string{"", "a b", `"q"`, `back\`, `sp ace\`, `\"`, "$x;%PATH%", "it's ‘é’", "a\nb"}
	host, conn := connect(t, winhost.Options{})
	for name, c := range map[string]struct {
		cmd  comm.Command
		want outcome
	}{
		"restart status":            {lines("exit 3010"), outcome{status: 3010}},
		"negative status":           {lines("exit -1073741510"), outcome{status: -1073741510}},
		"host and tables":           {lines("Write-Host said", "Write-Progress working", "[pscustomobject]@{A = 1} | Format-Table"), outcome{stdout: "said\n\nA\n-\n1\n\n"}},
		"no line end":               {lines("[Console]::Out.Write('~'); [Console]::Error.Write('#< C')"), outcome{0, "~", "#< C"}},
		"error":                     {lines("'a'", "Write-Error boom", "'b'"), outcome{1, "a\n", "boom\nat line 2: Write-Error boom\n"}},
		"throw":                     {lines("throw 'größe'"), outcome{1, "", "größe\nat line 1: throw 'größe'\n"}},
		"syntax runs nothing":       {lines("'a'", "if ("), outcome{1, "", "Missing condition in if statement after 'if ('.\nat line 2: if (\n"}},
		"program in one text":       {lines("'a'\n" + fail + " # why\n'b'"), outcome{7, "a\n", ""}},
		"program on one line":       {lines(fail + "; 'b'"), outcome{status: 7}},
		"program assigned":          {lines("$x = "+fail, "'b'"), outcome{status: 7}},
		"program piped":             {lines(fail+" | Out-Null", "'b'"), outcome{status: 7}},
		"program by variable":       {lines("$p = 'sh'; & $p -c 'exit 7'", "'b'"), outcome{status: 7}},
		"program by alias":          {lines("Set-Alias s sh; s -c 'exit 7'", "'b'"), outcome{status: 7}},
		"program in a function":     {lines("function f { "+fail+"; 'a' }", "f", "'b'"), outcome{status: 7}},
		"program in a loop":         {lines("1..2 | % { $_; "+fail+" }", "'b'"), outcome{7, "1\n", ""}},
		"program after --%":         {lines("false --% x", "'b'"), outcome{status: 1}},
		"program in a chain":        {lines(fail+" || 'a'", fail+" && 'b'", "'c'"), outcome{7, "a\n", ""}},
		"program in parentheses":    {lines("$x = (sh -c 'echo a; exit 7').Trim()", "'b'"), outcome{status: 7}},
		"program as an argument":    {lines("Write-Output ('a' + ("+fail+"))", "'b'"), outcome{7, "a\n", ""}},
		"old status in parentheses": {lines(fail, `"$(echo a) $LASTEXITCODE"`, "$x = (Get-Date).Year", "$false -and (true)", "$x = (true)", "'b'"), outcome{stdout: "a 7\nFalse\nb\n"}},
		"status of a later program": {lines(fail, "try { true; if ($LASTEXITCODE) { exit 1 } } finally {}", "'b'"), outcome{status: 7}},
		"status in a function":      {lines(fail, "function f { $LASTEXITCODE }", "'b'"), outcome{status: 7}},
		"status handled":            {lines(fail, "if ($LASTEXITCODE -ge 8) { exit 1 }", "Get-Item nothing -EA SilentlyContinue", "'b'"), outcome{stdout: "b\n"}},
		"status passed on":          {lines(fail, "if ($LASTEXITCODE) { Write-Output a; exit $LASTEXITCODE }"), outcome{7, "a\n", ""}},
		"restart stops nothing":     {lines("Set-Content setup.ps1 'exit 3010'", "./setup.ps1", "true", "'b'"), outcome{3010, "b\n", ""}},
		"restart, then failure":     {lines("Set-Content setup.ps1 'exit 1641'", "./setup.ps1", fail, "'b'"), outcome{status: 7}},
		"installer is awaited":      {lines("function msiexec.exe { $MyInvocation.PipelineLength }", "msiexec.exe /i a # why", "$x = MSIEXEC.exe --% /x", "$x; $?"), outcome{stdout: "2\n2\nTrue\n"}},
		"stderr is no failure":      {lines("sh -c 'echo note >&2'", "'b'"), outcome{0, "b\n", "note\n"}},
		"filters stay text":         {lines("function f($Filter) { \"$Filter\" }", "f -Filter {Name -eq 1}"), outcome{stdout: "Name -eq 1\n"}},
		"strict mode":               {lines("Set-StrictMode -Version Latest", "Get-Item nothing -EA SilentlyContinue", "true", "'b'"), outcome{stdout: "b\n"}},
		"items form a block":        {lines("if ($true) {", "'a'", "}", "else { 'b' }"), outcome{stdout: "a\n"}},
		"break outside a loop":      {lines("'a'", "1..2 | % { continue }", "'b'"), outcome{1, "a\n", "a break or continue outside any loop ended the script; write exit, or return in ForEach-Object\n"}},
		"empty variable":            {comm.Command{Lines: []string{"Test-Path env:COMPUTERNAME"}, Env: map[string]string{"COMPUTERNAME": ""}}, outcome{stdout: "False\n"}},
		// Only 5.1 runs a workflow, and it refuses one that holds a check. 7 still parses it.
		"workflow gets no checks": {
			lines("$tree = [Management.Automation.Language.Parser]::ParseInput('workflow w { a.exe }; b.exe', [ref]$null, [ref]$null)", "(Get-StarprovInsertions $tree).Keys"),
			outcome{stdout: "27\n"},
		},
		// Before PowerShell 7 brackets reset $?, so they must be gone from the line that runs.
		"status after brackets":         {lines(`function f { $MyInvocation.Line -replace ' *<#.*?#> *' }`, "@((f))", "$?", "$x = (f); $?; $x"), outcome{stdout: "f\n\nTrue\nTrue\n$x =f; $?; $x\n"}},
		"brackets that matter":          {lines("$x = @(Write-Output 1); $?", "($y = Write-Output 2); $?", "$x.GetType().Name"), outcome{stdout: "True\n2\nTrue\nObject[]\n"}},
		"failure inside brackets":       {lines("(", "Get-Item nothing -EA SilentlyContinue # why", ")", "if (!$?) { exit 1 }"), outcome{status: 1}},
		"lines leave the disk":          {lines("(Get-Item -Force $PSCommandPath).Length"), outcome{stdout: "0\n"}},
		"own exit":                      {lines("[Environment]::Exit(4)"), outcome{status: 4}},
		"long":                          {lines("$x = '"+strings.Repeat("é", 400_000)+"'", "$x.Length"), outcome{stdout: "400000\n"}},
		"$input":                        {comm.Command{Lines: []string{"$input | % { \"<$_>\" }"}, Stdin: []byte("é\r\nb")}, outcome{stdout: "<é>\n<b>\n"}},
		"unread input":                  {comm.Command{Lines: []string{"'a'"}, Stdin: make([]byte, 1<<20)}, outcome{stdout: "a\n"}},
		"drive as folder":               {comm.Command{Argv: []string{"pwd"}, Dir: `C:\Users/`}, outcome{stdout: host.Dir + "/C/Users\n"}},
		"missing folder":                {comm.Command{Lines: []string{"'a'"}, Dir: "nope"}, outcome{1, "", "the working folder nope does not exist\n"}},
		"argv":                          {comm.Command{Argv: append([]string{"printf", "<%s>"}, odd...)}, outcome{stdout: "<" + strings.Join(odd, "><") + ">"}},
		"missing program":               {comm.Command{Argv: []string{"ca*"}}, outcome{1, "", "the program ca* was not found\n"}},
		"script arguments":              {script("a.ps1", `$args | % { "<$_>" }`, odd...), outcome{stdout: "<" + strings.Join(odd, ">\n<") + ">\n"}},
		"script parameters":             {script("a.ps1", "param($Name, [switch]$Force)\n\"$Name $Force\"; Test-Path $PSCommandPath", "-Force", "-Name", "a; b"), outcome{stdout: "a; b True\nTrue\n"}},
		"script in UTF-16":              {script("a.PS1", wide), outcome{2, "größe\n", ""}},
		"script with a BOM":             {script("a.ps1", "\ufeffparam($a)\r\n$a\r\n", "x"), outcome{stdout: "x\n"}},
		"interpreter":                   {comm.Command{Lines: []string{"print(1)", "exit(5)"}, Interpreter: []string{"python3"}}, outcome{5, "1\n", ""}},
		"interpreter with -c":           {comm.Command{Lines: []string{"echo a", "exit 5"}, Interpreter: []string{"bash", "-c"}}, outcome{5, "a\n", ""}},
		"cmd":                           {inCmd("echo %COMPUTERNAME%\n"+fail+"\necho b", "echo c"), outcome{7, filepath.Base(host.Dir) + "\n", ""}},
		"cmd status handled":            {inCmd(fail, "if %errorlevel% neq 7 exit /b 1", "echo a", "echo b"), outcome{stdout: "a\nb\n"}},
		"cmd status of a later program": {inCmd(fail, "true || exit /b %errorlevel%", "echo b"), outcome{status: 7}},
		// A process's status has eight bits here.
		"cmd goes on after 3010": {inCmd("cmd /c exit 3010", "true", "echo b"), outcome{3010 % 256, "b\n", ""}},
		"cmd ends early":         {inCmd("exit /b 0", "echo b"), outcome{}},
		"cmd ends in a batch":    {inCmd("echo echo a >npm.cmd", "npm.cmd"), outcome{stdout: "a\n"}},
		"cmd is left by a batch": {
			inCmd("echo echo a >npm.cmd", "npm.cmd", "echo b"),
			outcome{1, "a\n", "cmd left out the remaining lines, as it does after it has started a batch file; write \"call\" before that file's name\n"},
		},
		"redirected stderr in 5.1": {
			lines("Write-Error note -ErrorId NativeCommandError"),
			outcome{1, "", "note\nat line 1: Write-Error note -ErrorId NativeCommandError\n" +
				"Windows PowerShell takes a program's redirected stderr for an error: leave 2> out, or set $ErrorActionPreference = 'Continue' first\n"},
		},
		"batch file":    {script("a.bat", "printf '<%%s>' '%~1' '%~2'\nexit /b 3\n", "a & b", "100%PATH%"), outcome{3, "<a & b><100%PATH%>", ""}},
		"quote for cmd": {script("a.cmd", "echo a", `" & calc`), outcome{1, "", "cmd cannot be given an argument that holds a double quote or a line end\n"}},
		"CLIXML of a child": {
			lines(`[Console]::Error.Write("#< CLIXML` + "`r`n" + `<Objs V='1'><Obj S='progress'/><S S='Error'>a &lt; b_x000A_</S></Objs>")`),
			outcome{stderr: "a < b\n"},
		},
	} {
		t.Run(name, func(t *testing.T) {
			if got := run(t, conn, c.cmd); got != c.want {
				t.Errorf("got  %v\nwant %+.300v", got, c.want)
			}
		})
	}
	wantNoTemporaryFiles(t, host)
}

func TestCommandsThatCannotRunAreRefusedUnsent(t *testing.T) {
	host, conn := connect(t, winhost.Options{})
	for says, cmd := range map[string]comm.Command{
		"sudo is not available":    {Lines: []string{"1"}, Sudo: "root"},
		"leave pty out":            {Lines: []string{"1"}, PTY: true},
		"cannot be the name":       {Lines: []string{"1"}, Env: map[string]string{"A=B": ""}},
		"variable A holds a NUL":   {Lines: []string{"1"}, Env: map[string]string{"A": "\x00B=c"}},
		"command holds a NUL":      {Argv: []string{"a\x00b"}},
		"neither UTF-8 nor UTF-16": script("a.ps1", "'gr\xf6\xdfe'"),
		"run a .sh script":         script("a.sh", "true"),
	} {
		_, err := tryRun(t.Context(), conn, cmd)
		wantError(t, err, says)
	}
	if sent := host.Stats().CommandLines; len(sent) > 0 {
		t.Errorf("sent: %q", sent)
	}
}

// The other tests use warm PowerShells.
func TestNewProcessForEachCommand(t *testing.T) {
	host, conn := connect(t, winhost.Options{Cold: true})
	const secret = "hunter2 ‘é’ $x %PATH% \"\n"
	got := run(t, conn, comm.Command{
		Lines: []string{"[Console]::Error.Write($env:TOKEN)", "cat", "sh -c 'printf ! >&2; sleep 20 &'", "exit 9"},
		Env:   map[string]string{"TOKEN": secret}, Stdin: []byte("input"),
	})
	if want := (outcome{9, "input", secret + "!"}); got != want {
		t.Errorf("got %+v, want %+v", got, want)
	}
	if got := run(t, conn, lines("$Host.SetShouldExit(3)")); got.status != 3 {
		t.Errorf("got %v", got)
	}
	sent := host.Stats().CommandLines
	bootstrap, _ := base64.StdEncoding.DecodeString(strings.Split(sent[0], "'")[1])
	if !bytes.Contains(bootstrap, []byte("OpenStandardInput")) || bytes.Contains(bootstrap, []byte("NonPublic")) {
		t.Errorf("antivirus software ends a PowerShell that uses private reflection:\n%s", bootstrap)
	}
	if len(sent[0]) != len(sent[1]) {
		t.Errorf("the command line depends on the command:\n%s\n%s", sent[0], sent[1])
	}
}

func TestPowerShellWithSpacesInItsPath(t *testing.T) {
	host, conn := connect(t, winhost.Options{})
	folder := filepath.Join(host.Dir, "C/Program Files")
	if err := errors.Join(os.Mkdir(folder, 0o755), os.WriteFile(folder+"/pwsh.exe", []byte("#!/bin/sh\nMINE=yes exec pwsh \"$@\""), 0o755)); err != nil {
		t.Fatal(err)
	}
	cmd := comm.Command{Lines: []string{"$env:MINE", "cat", "exit 3010"}, Stdin: []byte("a"), Interpreter: []string{`C:\Program Files\pwsh.exe`, "-Command"}}
	if got := run(t, conn, cmd); got != (outcome{3010, "yes\na", ""}) {
		t.Errorf("got %+v", got)
	}
	cmd.Interpreter = []string{"/no/such/pwsh"}
	_, err := tryRun(t.Context(), conn, cmd)
	wantError(t, err, "PowerShell did not start", "/no/such/pwsh")
}

func TestEmptiedFilesOfEarlierBootsAreRemoved(t *testing.T) {
	host, conn := connect(t, winhost.Options{})
	tree{".starprov-OLD.ps1": "", ".starprov-NEW.ps1": "", ".starprov-RUNNING.ps1": "1", "other.ps1": ""}.write(t, host.Temp())
	for _, name := range []string{".starprov-OLD.ps1", ".starprov-RUNNING.ps1", "other.ps1"} {
		if err := os.Chtimes(filepath.Join(host.Temp(), name), time.Time{}, time.Now().Add(-2*time.Hour)); err != nil {
			t.Fatal(err)
		}
	}
	run(t, conn, lines("1"))
	tree{".starprov-NEW.ps1": "", ".starprov-RUNNING.ps1": "1", "other.ps1": ""}.want(t, host.Temp())
}

// Terraform hangs on this, as it leaves stderr unread.
func TestFloodOnBothOutputsWhileInputIsSent(t *testing.T) {
	_, conn := connect(t, winhost.Options{})
	input := []byte(strings.Repeat("0123456789abcde\n", 1<<17))
	got := run(t, conn, comm.Command{Argv: []string{"sh", "-c", "seq 300000 >&2; tee /dev/fd/2"}, Stdin: input})
	if got.status != 0 || got.stdout != string(input) || !strings.HasSuffix(got.stderr, "\n300000\n"+string(input)) {
		t.Errorf("status %d, %d bytes of stdout, %d of stderr", got.status, len(got.stdout), len(got.stderr))
	}
}

// running starts a script that does not end, and returns once its child has written its id.
func running(ctx context.Context, t *testing.T, host *winhost.Host, conn comm.Conn) (ended <-chan error, childAlive func() bool) {
	t.Helper()
	result := make(chan error, 1)
	go func() {
		_, err := tryRun(ctx, conn, script("a.ps1", `sh -c 'echo $$ >pid; exec sleep 600'`))
		result <- err
	}()
	var pid int
	await(t, "the command runs", func() bool {
		text, _ := os.ReadFile(filepath.Join(host.Home, "pid"))
		n, _ := fmt.Sscanf(string(text), "%d\n", &pid)
		return n == 1
	})
	return result, func() bool {
		line, _ := os.ReadFile(fmt.Sprintf("/proc/%d/cmdline", pid))
		return len(line) > 0
	}
}

func TestInterruptEndsTheCommandAndLeavesNothing(t *testing.T) {
	host, conn := connect(t, winhost.Options{})
	ctx, cancel := context.WithCancel(t.Context())
	ended, childAlive := running(ctx, t, host, conn)
	cancel()
	if err := <-ended; !errors.Is(err, context.Canceled) {
		t.Errorf("got %v", err)
	}
	await(t, "the child has ended", func() bool { return !childAlive() })
	if stats := host.Stats(); stats.Shells != 0 || stats.Requests["Signal"] != 1 {
		t.Errorf("%d shells, requests %v", stats.Shells, stats.Requests)
	}
	wantNoTemporaryFiles(t, host)
}
