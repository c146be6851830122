//go:build windows

package main

import (
	"errors"
	"fmt"
	"os"
	"runtime"
	"slices"
	"strings"
	"time"

	"golang.org/x/sys/windows"
	"golang.org/x/sys/windows/registry"
)

// recordBoot does what Windows' loader and logon screen do to the registry. The screen does not
// come while the test server's folder holds a file named updating.
func recordBoot() error {
	prefetch, _, err := registry.CreateKey(registry.LOCAL_MACHINE,
		`SYSTEM\CurrentControlSet\Control\Session Manager\Memory Management\PrefetchParameters`, registry.ALL_ACCESS)
	if err != nil {
		return err
	}
	defer prefetch.Close()
	// A file has a byte for each boot, since a machine that is slow to halt loses what it wrote to the registry.
	const countFile = `C:\windows\boots`
	boots, _ := os.ReadFile(countFile) // there is none at the first boot
	boots = append(boots, '.')
	if err := errors.Join(os.WriteFile(countFile, boots, 0o644), prefetch.SetDWordValue("BootId", uint32(len(boots)))); err != nil {
		return err
	}
	const logonKey = `SOFTWARE\Microsoft\Windows NT\CurrentVersion\Winlogon\AutoLogonChecked`
	if _, err := os.Stat(hostFile("updating")); err == nil {
		_ = registry.DeleteKey(registry.LOCAL_MACHINE, logonKey) // it may be missing already
		return nil
	}
	logon, _, err := registry.CreateKey(registry.LOCAL_MACHINE, logonKey, registry.ALL_ACCESS)
	if err != nil {
		return err
	}
	return logon.Close()
}

// keepDesktop spares each PowerShell the start of Wine's desktop, which ends with its last user.
func keepDesktop() {
	runtime.LockOSThread()
	_ = windows.GetDesktopWindow()
}

// shutdown asks the test server to play a restart, after the /t seconds.
func shutdown(args []string) error {
	at := slices.Index(args, "/t")
	if !slices.Contains(args, "/r") || at < 0 || at == len(args)-1 {
		return errors.New("this stand-in knows only /r with /t")
	}
	return appendLine("restart", args[at+1])
}

// icacls logs the file's size at that moment, and the arguments.
func icacls(args []string) error {
	info, err := os.Lstat(args[0])
	if err != nil {
		return err
	}
	return appendLine("icacls.log", fmt.Sprint(info.Size(), " ", strings.Join(args, " ")))
}

// sleep is the helper process of the fake provider.
func sleep(args []string) error {
	delay, err := time.ParseDuration(args[0] + "s")
	time.Sleep(delay)
	return err
}

// hostFile is the path of a file in the test server's folder for this host.
func hostFile(name string) string { return os.Getenv("WINHOST") + `\` + name }

func appendLine(name, line string) error {
	file, err := os.OpenFile(hostFile(name), os.O_WRONLY|os.O_CREATE|os.O_APPEND, 0o644)
	if err != nil {
		return err
	}
	_, err = fmt.Fprintln(file, line)
	return errors.Join(err, file.Close())
}
