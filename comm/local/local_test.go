//go:build unix

package local_test

import (
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"testing"

	"github.com/starprov/starprov/comm"
	"github.com/starprov/starprov/comm/commtest"
	"github.com/starprov/starprov/comm/local"
	"github.com/starprov/starprov/internal/testenv/leak"
	"github.com/starprov/starprov/internal/testenv/need"
)

func TestMain(m *testing.M) { os.Exit(leak.Run(m)) }

func TestConformance(t *testing.T) {
	target := commtest.Target{Home: t.TempDir(), Dialect: commtest.Unix()}
	target.Dial = func(*testing.T) comm.Conn { return local.New(target.Home) }
	// The suite leaves out its cases with sudo if this skips.
	t.Run("allow sudo", func(t *testing.T) {
		need.Sandbox(t)
		need.Program(t, "sudo")
		if err := os.Chmod(filepath.Dir(target.Home), 0o755); err != nil {
			t.Fatal(err)
		}
		target.Sudo = "nobody"
	})
	commtest.Run(t, target)
}

func output(t *testing.T, dir string, cmd comm.Command) (int, string) {
	t.Helper()
	var stdout, stderr strings.Builder
	cmd.Stdout, cmd.Stderr = &stdout, &stderr
	status, err := local.New(dir).Run(t.Context(), cmd)
	if err != nil {
		t.Fatal(err, stderr.String())
	}
	return status, stdout.String()
}

func TestOwnSecretsAreNotInherited(t *testing.T) {
	for _, name := range []string{"STARPROV_VAR_token", "STARPROV_PASSPHRASE", "STARPROV_AGE_KEY"} {
		t.Setenv(name, "private")
	}
	t.Setenv("OTHER", "inherited")
	_, got := output(t, t.TempDir(), comm.Command{Argv: []string{"env"}})
	if strings.Contains(got, "=private") || !strings.Contains(got, "OTHER=inherited") {
		t.Errorf("the environment is:\n%s", got)
	}
}

func TestCommandsAreOutOfTheTerminalsReach(t *testing.T) {
	_, got := output(t, t.TempDir(), comm.Command{Lines: []string{`cut -d' ' -f6 /proc/$$/stat /proc/$PARENT/stat | uniq | wc -l`},
		Env: map[string]string{"PARENT": strconv.Itoa(os.Getpid())}})
	if got != "2\n" {
		t.Errorf("the command and the test are in %q sessions, want 2", got)
	}
}

func TestTildeIsTheUsersHome(t *testing.T) {
	home := t.TempDir()
	t.Setenv("HOME", filepath.Dir(home))
	if _, got := output(t, t.TempDir(), comm.Command{Argv: []string{"pwd"}, Dir: "~/" + filepath.Base(home)}); got != home+"\n" {
		t.Errorf("ran in %q, want %s", got, home)
	}
}

func TestDeleteSparesTheWayInAndTheState(t *testing.T) {
	home := t.TempDir()
	output(t, home, comm.Command{Lines: []string{"mkdir .ssh .starprov", "touch .ssh/authorized_keys other"}})
	up := comm.Upload{Destination: "~/", Entries: []comm.Entry{{Path: ".", Mode: os.ModeDir | 0o755}}, Delete: true}
	if _, err := local.New(home).Upload(t.Context(), up); err == nil || !strings.Contains(err.Error(), "lock the login out") {
		t.Errorf("got %v", err)
	}
	up.Exclude = []string{".ssh"}
	if result, err := local.New(home).Upload(t.Context(), up); err != nil || result.Deleted != 1 {
		t.Errorf("got %+v and %v, want one file deleted", result, err)
	}
}

func TestMissingFolder(t *testing.T) {
	_, err := local.New(filepath.Join(t.TempDir(), "gone")).Run(t.Context(), comm.Command{Lines: []string{"true"}})
	if err == nil || !strings.Contains(err.Error(), "gone") {
		t.Errorf("got %v", err)
	}
}

func TestPowerShell(t *testing.T) {
	folder := need.Tool(t, "windows/powershell")
	t.Setenv("PATH", folder+":"+os.Getenv("PATH"))
	t.Setenv("POWERSHELL_TELEMETRY_OPTOUT", "1")
	t.Setenv("POWERSHELL_UPDATECHECK", "Off")
	for _, name := range []string{"HOME", "XDG_CACHE_HOME", "XDG_CONFIG_HOME", "XDG_DATA_HOME"} {
		t.Setenv(name, t.TempDir())
	}
	for _, cmd := range []comm.Command{{Interpreter: []string{"PowerShell", "-Command"}}, {Interpreter: []string{"pwsh"}, PTY: true}} {
		cmd.Lines, cmd.Env = []string{`Write-Output "got $env:A"`, "sh -c 'exit 4'", "Write-Output after"}, map[string]string{"A": "b"}
		if status, got := output(t, t.TempDir(), cmd); status == 0 || !strings.Contains(got, "got b") || strings.Contains(got, "after\n") {
			t.Errorf("%v: got %d and %q", cmd.Interpreter, status, got)
		}
	}
}
