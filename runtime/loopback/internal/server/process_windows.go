package server

import (
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"syscall"

	"golang.org/x/sys/windows"
)

// windowsInherited are the further variables that a login has on Windows.
var windowsInherited = []string{
	"ComSpec", "windir", "SystemDrive", "OS", "COMPUTERNAME", "USERNAME", "USERDOMAIN", "APPDATA", "LOCALAPPDATA", "PUBLIC",
	"ALLUSERSPROFILE", "ProgramData", "ProgramFiles", "ProgramFiles(x86)", "ProgramW6432", "CommonProgramFiles",
	"PROCESSOR_ARCHITECTURE", "NUMBER_OF_PROCESSORS", "POWERSHELL_TELEMETRY_OPTOUT", "POWERSHELL_UPDATECHECK",
}

// shellCommand returns a process with a console of its own, so that the user's keeps its code page.
func shellCommand(config Config, command string) (*exec.Cmd, error) {
	cmd := exec.Command(config.Shell, "-c", command)
	cmd.SysProcAttr = &syscall.SysProcAttr{CreationFlags: windows.CREATE_NEW_PROCESS_GROUP | windows.CREATE_NO_WINDOW}
	if !config.Windows {
		return cmd, nil
	}
	// cmd.exe reads its line by rules of its own: with /s it drops the outer quotes, and nothing else.
	cmd.SysProcAttr.CmdLine = fmt.Sprintf(`"%s" /d /s /c "%s"`, config.Shell, command)
	// To PowerShell, ~ must be the machine's folder and not the user's own profile.
	drive := filepath.VolumeName(config.Home)
	cmd.Env = append(lookUp(windowsInherited), "USERPROFILE="+config.Home, "HOMEDRIVE="+drive, "HOMEPATH="+config.Home[len(drive):])
	// Windows finds these folders below USERPROFILE, and gives no path for one that is missing.
	appData := filepath.Join(config.Home, "AppData")
	return cmd, errors.Join(os.MkdirAll(filepath.Join(appData, "Local"), 0o755), os.MkdirAll(filepath.Join(appData, "Roaming"), 0o755))
}

func signalGroup(process *os.Process, _ string) error { return process.Kill() }

func signalName(*os.ProcessState) string { return "" }

func (t *terminalRequest) start(*exec.Cmd) ([]*os.File, error) { return nil, errors.ErrUnsupported }
