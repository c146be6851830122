//go:build linux

package powershell

import (
	"context"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/starprov/starprov/comm"
	"github.com/starprov/starprov/internal/testenv/ps51"
	"github.com/starprov/starprov/internal/testenv/winhost"
)

func TestScriptsSuitWindowsPowerShell(t *testing.T) {
	argv := Shell{}.startArgv(testMark)
	sources := map[string]string{"the command line": argv[len(argv)-1], "the checks that are inserted": withChecks(t)}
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

// withChecks returns a script as run.ps1 rewrites it, with each kind of check.
func withChecks(t *testing.T) string {
	pwsh := func(ctx context.Context, argv []string, stdin io.Reader, stdout, stderr io.Writer) (int, error) {
		process := exec.CommandContext(ctx, winhost.Pwsh(), argv[1:]...)
		process.Env = append([]string{"HOME=" + t.TempDir()}, winhost.Settings...)
		process.Stdin, process.Stdout, process.Stderr = stdin, stdout, stderr
		return 0, process.Run()
	}
	const source = "function Invoke-Never { msiexec.exe /i a; $b = (b.exe).Trim(); (c.exe); $? }\n[IO.File]::ReadAllText($PSCommandPath)"
	var rewritten strings.Builder
	status, err := Shell{Exec: pwsh}.Run(t.Context(), comm.Command{Script: []byte(source), Stdout: &rewritten})
	if status != 0 || err != nil || !strings.Contains(rewritten.String(), "LASTEXITCODE") {
		t.Fatalf("got %d, %v and %q", status, err, rewritten.String())
	}
	return rewritten.String()
}
