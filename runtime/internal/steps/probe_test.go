//go:build unix

package steps

import (
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"testing"
	"testing/synctest"
	"time"

	"github.com/starprov/starprov/comm"
)

func TestPathExists(t *testing.T) {
	home := t.TempDir()
	_ = os.Chmod(filepath.Dir(home), 0o755)
	for name, mode := range map[string]os.FileMode{"": 0o755, "/open": 0o755, "/open/in": 0o755, "/closed": 0} {
		_ = os.MkdirAll(home+name, 0o700)
		if err := os.Chmod(home+name, mode); err != nil {
			t.Fatal(err)
		}
	}
	for _, c := range []struct {
		dir, path string
		want      int
	}{
		{"", "open", 0}, {"", "~", 0}, {"", "/", 0}, {"nope", "~/open", 0}, {"~", "open", 0}, {"~/open", "in", 0}, {"", "closed", 0},
		{"", "in", 1}, {"nope", "open", 1}, {"", "open/a/b", 1}, {"", "/no/such/path", 1}, {"", "~open", 1},
		{"", "closed/a/b", statusHidden}, {"closed", "a", statusHidden},
	} {
		command := unix{}.pathExists(c.dir, c.path)
		if atHome := c.path == "~" || strings.Contains(c.dir+"/"+c.path, "~/"); atHome != (command.Dir == "~") {
			t.Errorf("%q in %q starts at %q", c.path, c.dir, command.Dir)
		}
		sh := exec.Command("sh", "-ec", command.Lines[0])
		sh.Dir, sh.Env = home, []string{"STARPROV_PATH=" + command.Env["STARPROV_PATH"]}
		if os.Getuid() == 0 { // no folder is closed to root
			sh.SysProcAttr = &syscall.SysProcAttr{Credential: &syscall.Credential{Uid: 65534, Gid: 65534}}
		}
		if err := sh.Run(); sh.ProcessState.ExitCode() != c.want {
			t.Errorf("%q in %q: %v, want status %d", c.path, c.dir, err, c.want)
		}
	}
}

func TestPathThatCannotBeSeenIsNotTakenForMissing(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		for _, step := range []Step{{Action: &execAction{}, Creates: "/root/x"}, {Action: &waitAction{path: "/root/x"}}} {
			if _, err := run(t, step, reply{code: statusHidden}); err == nil || !strings.Contains(err.Error(), "/root/x is closed to this user") {
				t.Errorf("got %v", err)
			}
		}
	})
}

func TestWaitNamesATryThatHangs(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		_, err := run(t, Step{Action: &waitAction{lines: []string{"curl"}}}, reply{takes: time.Hour})
		if want := "timed out after 5m0s: its first try had not ended"; err == nil || err.Error() != want {
			t.Errorf("got %v", err)
		}
	})
}

func TestPowerShellSaysNoWithoutAStatus(t *testing.T) {
	for stdout, skips := range map[string]bool{"True\r\n": true, "": true, "Pending : False\r\n": true, "False\r\n": false, "note\r\nFalse\r\n": false} {
		host := &scripted{platform: comm.Windows, replies: []reply{{stdout: stdout}}}
		result, err := Run(t.Context(), &Step{Action: &execAction{}, Unless: "Test-Path x"}, scriptedHost{host}, host)
		if err != nil || (result.Outcome == Skipped) != skips {
			t.Errorf("after %q: %+v, %v", stdout, result, err)
		}
	}
	for line, want := range map[string][]string{"gsv a -EA 0": {"gsv a -EA 0", "if (!$?) { exit 1 }"}, "if (gsv a) { Exit 1 }": {"if (gsv a) { Exit 1 }"}} {
		if got := (windows{}).condition([]string{line}); !slices.Equal(got, want) {
			t.Errorf("got %q, want %q", got, want)
		}
	}
}
