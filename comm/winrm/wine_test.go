//go:build linux

package winrm

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/starprov/starprov/comm"
	"github.com/starprov/starprov/comm/commtest"
	"github.com/starprov/starprov/internal/testenv/need"
	"github.com/starprov/starprov/internal/testenv/winhost"
)

// These tests run the Windows build of PowerShell, and Wine's cmd. Each command costs seconds.

func TestConformanceUnderWine(t *testing.T) {
	t.Parallel()
	host := fleet.Start(t, winhost.Options{Wine: true})
	commtest.Run(t, commtest.Target{
		Dial: func(t *testing.T) comm.Conn { return dial(t, configFor(host)) },
		Home: host.Home, Dialect: commtest.Windows(), Cut: host.Cut, Quick: !need.IsFull(),
	})
	wantOnlyTheCutCommandsFile(t, host)
}

func TestCommandsUnderWine(t *testing.T) {
	t.Parallel()
	host := fleet.Start(t, winhost.Options{Wine: true})
	conn := dial(t, configFor(host))
	const inFull, always = false, true
	for name, c := range map[string]struct {
		always bool
		cmd    comm.Command
		want   outcome
	}{
		"error":              {always, lines("$IsWindows", "cmd /c 'echo note>&2'", "throw 'größe'"), outcome{1, "True\n", "note\ngröße\nat line 3: throw 'größe'\n"}},
		"restart status":     {always, lines("cmd /c exit 3010", "(Get-Item -Force $PSCommandPath).Length"), outcome{3010, "0\n", ""}},
		"cmd":                {always, inCmd("cmd /c exit 3010", "echo a", "cmd /c exit 7", "echo b"), outcome{7, "a\n", ""}},
		"batch file":         {always, script("a.bat", "@echo [%1] [%2]\n@exit /b 3\n", "a b", "c"), outcome{3, `["a b"] [c]` + "\n", ""}},
		"windowed installer": {always, lines("msiexec /i missing.msi /qn", "'b'"), outcome{status: 2}},
		"cmd after 3010":     {inFull, inCmd("cmd /c exit 3010", "echo a"), outcome{3010, "a\n", ""}},
		"cmd handles":        {inFull, inCmd("cmd /c exit 7", "if %errorlevel% neq 7 exit /b 1", "echo a"), outcome{stdout: "a\n"}},
		"cmd block":          {inFull, inCmd("if 1 == 1 (", "echo a", ")", "echo b"), outcome{stdout: "a\nb\n"}},
		"cmd calls a batch":  {inFull, inCmd("echo @echo a>npm.cmd", "call npm.cmd", "echo b"), outcome{stdout: "a\nb\n"}},
		"cmd is left by a batch": {
			inFull, inCmd("echo @echo a>npm.cmd", "npm.cmd", "echo b"),
			outcome{1, "a\n", "cmd left out the remaining lines, as it does after it has started a batch file; write \"call\" before that file's name\n"},
		},
		"negative status":   {inFull, lines("exit -1073741510"), outcome{status: -1073741510}},
		"own exit":          {inFull, lines("[Environment]::Exit(3010)"), outcome{status: 3010}},
		"script parameters": {inFull, script("a.ps1", "param($Name, [switch]$Force)\n\"$Name $Force\"", "-Force", "-Name", "a; b"), outcome{stdout: "a; b True\n"}},
		"$input":            {inFull, comm.Command{Lines: []string{`$input | % { "<$_>" }`}, Stdin: []byte("é\r\nb")}, outcome{stdout: "<é>\n<b>\n"}},
		"drive as folder":   {inFull, comm.Command{Argv: []string{"cmd", "/c", "cd"}, Dir: "C:/windows/"}, outcome{stdout: `C:\windows` + "\n"}},
		"pwsh":              {inFull, comm.Command{Lines: []string{"(Get-Process -Id $PID).Name"}, Interpreter: []string{"pwsh"}}, outcome{stdout: "pwsh\n"}},
	} {
		if !c.always && !need.IsFull() {
			continue
		}
		t.Run(name, func(t *testing.T) {
			got := run(t, conn, c.cmd)
			got.stdout, got.stderr = strings.ReplaceAll(got.stdout, "\r\n", "\n"), strings.ReplaceAll(got.stderr, "\r\n", "\n")
			if got != c.want {
				t.Errorf("got  %v\nwant %v", got, c.want)
			}
		})
	}
	t.Run("private file", func(t *testing.T) {
		for _, destination := range []string{".ssh/authorized_keys", `C:\ProgramData\key`} {
			if _, err := conn.Upload(t.Context(), comm.Upload{Destination: destination, Entries: comm.Bytes([]byte("key")), Mode: new(uint32(0o600))}); err != nil {
				t.Fatal(err)
			}
			wantIcacls(t, host, protection("*S-1-5-21-0-0-0-1000")) // Wine's one account
		}
	})
	t.Run("execution policy", func(t *testing.T) { wantPolicyNamed(t, host, conn) })
	wantNoTemporaryFiles(t, host)
}

// wantPolicyNamed leaves the host with a policy that lets no script run.
func wantPolicyNamed(t *testing.T, host *winhost.Host, conn comm.Conn) {
	setPolicy := func(policy string) comm.Command {
		const key = `HKLM:\Software\Policies\Microsoft\PowerShellCore`
		return lines("Get-ExecutionPolicy", "$null = New-Item -Force "+key,
			"Set-ItemProperty "+key+" EnableScripts 1", "Set-ItemProperty "+key+" ExecutionPolicy "+policy)
	}
	run(t, conn, setPolicy("RemoteSigned"))
	if got := run(t, conn, setPolicy("AllSigned")); got != (outcome{stdout: "RemoteSigned\r\n"}) {
		t.Errorf("under RemoteSigned: %v", got)
	}
	_, err := tryRun(t.Context(), conn, lines("Set-Content ran yes"))
	wantError(t, err, "execution policy does not let", "Group Policy")
	if _, err := os.Stat(filepath.Join(host.Home, "ran")); err == nil {
		t.Error("the command ran")
	}
}
