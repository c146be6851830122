//go:build windows

package main

import (
	"os"
	"strings"
	"sync"
	"unicode/utf16"
	"unsafe"

	"golang.org/x/sys/windows"
)

// killed is the status that Windows gives a process which it ends as it shuts down.
const killed = 0x40010004

// process is a process in a job of its own, and this end of its three pipes.
type process struct {
	handle, job           windows.Handle
	stdin, stdout, stderr *os.File
}

// starting keeps one process from inheriting the pipes of another.
var starting sync.Mutex

// start passes line to Windows as it is. environment is added to the agent's own.
func start(line, dir string, environment []string) (*process, error) {
	starting.Lock()
	defer starting.Unlock()
	var ours [3]*os.File
	var theirs [3]windows.Handle
	for i := range ours {
		var our, their windows.Handle
		if err := windows.CreatePipe(&our, &their, nil, 64<<10); err != nil {
			return nil, err
		}
		if i == 0 {
			our, their = their, our
		}
		defer windows.Close(their) //nolint:errcheck // the handle is valid
		if err := windows.SetHandleInformation(their, windows.HANDLE_FLAG_INHERIT, windows.HANDLE_FLAG_INHERIT); err != nil {
			return nil, err
		}
		ours[i], theirs[i] = os.NewFile(uintptr(our), "pipe"), their
	}
	job, err := windows.CreateJobObject(nil, nil)
	if err != nil {
		return nil, err
	}
	startup := windows.StartupInfo{Flags: windows.STARTF_USESTDHANDLES, StdInput: theirs[0], StdOutput: theirs[1], StdErr: theirs[2]}
	startup.Cb = uint32(unsafe.Sizeof(startup))
	// Of two variables with one name, the first is found.
	block := utf16.Encode([]rune(strings.Join(append(environment, os.Environ()...), "\x00") + "\x00\x00"))
	const flags = windows.CREATE_SUSPENDED | windows.CREATE_NO_WINDOW | windows.CREATE_UNICODE_ENVIRONMENT
	var created windows.ProcessInformation
	err = windows.CreateProcess(nil, windows.StringToUTF16Ptr(line), nil, nil, true, flags, &block[0], windows.StringToUTF16Ptr(dir), &startup, &created)
	if err != nil {
		return nil, err
	}
	defer windows.Close(created.Thread) //nolint:errcheck // the handle is valid
	if err := windows.AssignProcessToJobObject(job, created.Process); err != nil {
		return nil, err
	}
	_, err = windows.ResumeThread(created.Thread)
	return &process{created.Process, job, ours[0], ours[1], ours[2]}, err
}

func (p *process) wait() (status uint32) {
	_, err := windows.WaitForSingleObject(p.handle, windows.INFINITE)
	if err != nil || windows.GetExitCodeProcess(p.handle, &status) != nil {
		return killed
	}
	return status
}

// kill ends the process and all that it has started.
func (p *process) kill() { _ = windows.TerminateJobObject(p.job, killed) }
