//go:build linux

package powershell

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/starprov/starprov/comm"
	"github.com/starprov/starprov/internal/testenv/ps51"
)

func TestScriptsSuitWindowsPowerShell(t *testing.T) {
	argv := Shell{Program: "powershell.exe"}.startArgv(testMark)
	sources := map[string]string{
		"the command line":                 argv[len(argv)-1],
		"the line for an outer PowerShell": NestedLine(argv),
		"the checks that are inserted":     withChecks(t),
	}
	for _, pattern := range []string{"scripts/*.ps1", "../../../starlarkapi/std/*/*.ps1", "../../../runtime/internal/facts/*.ps1", "../../../examples/*/*.ps1"} {
		names, _ := filepath.Glob(pattern)
		if len(names) == 0 {
			t.Errorf("nothing matches %s", pattern)
		}
		for _, name := range names {
			source, err := os.ReadFile(name)
			if err != nil {
				t.Fatal(err)
			}
			sources[name] = string(source)
		}
	}
	ps51.Check(t, sources)
}

// withChecks returns a script as run.ps1 rewrites it, with each kind of check, and the line that calls it.
func withChecks(t *testing.T) string {
	const source = "function Invoke-Never { msiexec.exe /i a; $b = (b.exe).Trim(); (c.exe); $? }\n" +
		"[IO.File]::ReadAllText($PSCommandPath); $MyInvocation.Line # $input"
	rewritten := outputOf(t, pwshIn(t, ""), comm.Command{Script: []byte(source)})
	if !strings.Contains(rewritten, "$global:LASTEXITCODE") || !strings.Contains(rewritten, "ReadLine()") {
		t.Fatalf("got %q", rewritten)
	}
	return rewritten
}
