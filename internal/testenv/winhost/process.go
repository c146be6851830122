//go:build linux

package winhost

import (
	"context"
	"encoding/base64"
	"fmt"
	"os"
	"os/exec"
	"regexp"
	"slices"
	"strings"
	"syscall"

	"golang.org/x/text/encoding/unicode"

	"github.com/starprov/starprov/internal/testenv/wine"
)

// killed is the status that Windows gives a process which it ends as it shuts down.
const killed = 0x40010004

// appendsText matches the line that OpenTofu sends hundreds of times. It starts no program, and the
// guard would count against OpenTofu in the benchmark.
var appendsText = regexp.MustCompile(`^echo [\w+/=]+ >> "[\w%\\.-]+"$`)

// run runs a command line as cmd.exe would, and says whether a warm PowerShell did.
func (h *Host) run(ctx context.Context, line string, pipes [3]*os.File) (status int, warm bool) {
	if h.machine != nil {
		return h.runUnderWine(ctx, line, pipes), false
	}
	argv := []string{source("bin/guard"), source("bin/cmd.exe"), "/c", line}
	if appendsText.MatchString(line) {
		argv = argv[1:]
	}
	if flags, script, ok := parsePowerShell(line); ok {
		script = ". '" + source("prelude.ps1") + "'; " + script
		if !h.options.Cold {
			return h.fleet.workers.run(ctx, job{script, h.Home, h.environment(), pipes}), true
		}
		argv = slices.Concat([]string{source("bin/pwsh")}, flags, []string{"-Command", script})
	}
	process := newProcess(ctx, append(environment(h.fleet.dir), h.environment()...), argv...)
	process.Dir = h.Home
	process.Stdin = pipes[0]
	process.Stdout = pipes[1]
	process.Stderr = pipes[2]
	if err := process.Start(); err != nil {
		fmt.Fprintln(pipes[2], err)
		return 1, false
	}
	return wait(process), false
}

func (h *Host) runUnderWine(ctx context.Context, line string, pipes [3]*os.File) int {
	status, err := h.machine.Run(ctx, wine.Process{Line: `C:\windows\system32\cmd.exe /C ` + line, Stdin: pipes[0], Stdout: pipes[1], Stderr: pipes[2]})
	if err != nil {
		return killed
	}
	return status
}

// newProcess returns a process whose whole group ends with ctx, as a shell's job object does.
func newProcess(ctx context.Context, variables []string, argv ...string) *exec.Cmd {
	process := exec.CommandContext(ctx, argv[0], argv[1:]...)
	process.Env, process.SysProcAttr = variables, &syscall.SysProcAttr{Setsid: true}
	process.Cancel = func() error { return syscall.Kill(-process.Process.Pid, syscall.SIGKILL) }
	return process
}

func wait(process *exec.Cmd) int {
	_ = process.Wait()
	if process.ProcessState.Exited() {
		return process.ProcessState.ExitCode()
	}
	return killed
}

// parsePowerShell reads a line that starts Windows PowerShell, which joins all that follows
// -Command into its script.
func parsePowerShell(line string) (flags []string, script string, ok bool) {
	words := strings.Fields(line)
	if len(words) == 0 || !slices.Contains([]string{"powershell", "powershell.exe", "pwsh"}, strings.ToLower(words[0])) {
		return nil, "", false
	}
	for i, word := range words[:len(words)-1] {
		switch strings.ToLower(word) {
		case "-command":
			return words[1:i], strings.ReplaceAll(strings.Join(words[i+1:], " "), `"`, ""), true
		case "-encodedcommand":
			encoded, _ := base64.StdEncoding.DecodeString(words[i+1])
			text, err := unicode.UTF16(unicode.LittleEndian, unicode.IgnoreBOM).NewDecoder().Bytes(encoded)
			// OpenTofu hands such a path to .NET, which here takes the backslash for part of a name.
			return words[1:i], strings.ReplaceAll(string(text), `$env:TEMP\`, "$env:TEMP/"), err == nil
		}
	}
	return nil, "", false
}
