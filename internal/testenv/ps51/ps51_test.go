//go:build linux

package ps51

import (
	"slices"
	"strings"
	"testing"
)

func TestWhatIsNewerIsFound(t *testing.T) {
	newer := []string{
		`$a ? 1 : 2`, `$a ?? 1`, `"$($a ?? 1)"`, `${a}?.Length`, `a.exe && b.exe`, `a.exe &`, "\"`e[0m\"", `0b11`, `if (`, `$IsWindows`,
		`Get-Error`, `Get-Content a -AsByteStream`, `1 | ForEach-Object -Parallel {}`,
		`[Text.Json.JsonSerializer]`, `[Collections.Generic.List[Half]]`, `[Management.Automation.PSStyle]`,
		`[IO.Path]::GetRelativePath('a', 'b')`, `[IO.File]::Move('a', 'b', $true)`, `[Environment]::ProcessId`, `[IO.FileInfo]::new('a').LinkTarget`,
		`$p = [Diagnostics.Process]::GetProcessById(1); $p.Kill($true)`, `function f([string]$s) { $s.Contains('a', 'Ordinal') }`,
		`$unknown.ResolvedTarget`, `$unknown.Replace('a', 'b', 'Ordinal')`,
		`if ($PSVersionTable.PSEdition -eq 'Core') { 1 } else { [Environment]::ProcessId }`,
	}
	old := []string{
		`[IO.File]::Move('a', 'b')`, `'a b'.Trim(' ', 'a', 'b')`, `[byte[]]::new(1).Length`, `Get-Content a -Raw`, "'`e'",
		`if ($PSVersionTable.PSEdition -eq 'Core') { [Environment]::ProcessId }`,
	}
	scripts := map[string]string{}
	for _, script := range slices.Concat(newer, old) {
		scripts[script] = script
	}
	found := problems(t, scripts)
	for script := range scripts {
		refused := slices.ContainsFunc(found, func(problem string) bool { return strings.HasPrefix(problem, script+":1: ") })
		if refused != slices.Contains(newer, script) {
			t.Errorf("%s: refused is %t", script, refused)
		}
	}
}
