package local

import (
	"errors"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"syscall"

	"golang.org/x/sys/windows"

	"github.com/starprov/starprov/comm"
	"github.com/starprov/starprov/comm/internal/powershell"
)

type conn struct{ powershell.Shell }

func newConn(m machine) comm.Conn { return conn{powershell.Shell{Exec: m.exec}} }

func (conn) Close() error { return nil }

// detach gives cmd a console of its own, so that Ctrl-C does not reach it, and the code page and
// the width that it sets are not the user's. It has its context end its children too.
func detach(cmd *exec.Cmd) {
	cmd.SysProcAttr = &syscall.SysProcAttr{CreationFlags: windows.CREATE_NEW_PROCESS_GROUP | windows.CREATE_NO_WINDOW}
	if path := os.Getenv("PSModulePath"); path != "" {
		cmd.Env = append(cmd.Env, "PSModulePath="+withoutPowerShell7(path))
	}
	cmd.Cancel = func() error {
		if err := exec.Command("taskkill", "/T", "/F", "/PID", strconv.Itoa(cmd.Process.Pid)).Run(); err != nil {
			return errors.Join(err, cmd.Process.Kill())
		}
		return nil
	}
}

// withoutPowerShell7 drops the folders that PowerShell 7 adds when starprov is started from it.
// Windows PowerShell would find its basic modules there, and fail to load them. 7 adds them again.
func withoutPowerShell7(modulePath string) string {
	ofSeven := regexp.MustCompile(`(?i)\\(powershell(\\7[^\\]*)?|microsoft\.powershell[^\\]*)\\modules\\?$`)
	return strings.Join(slices.DeleteFunc(filepath.SplitList(modulePath), ofSeven.MatchString), ";")
}
