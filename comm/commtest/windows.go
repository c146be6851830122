package commtest

import (
	"fmt"
	"strings"

	"github.com/starprov/starprov/comm"
)

// Windows returns the dialect of PowerShell. It holds on Windows, and where pwsh stands in for it.
func Windows() Dialect {
	word := func(text string) string { return "'" + strings.ReplaceAll(text, "'", "''") + "'" }
	quoted := func(format string) func(string) string {
		return func(text string) string { return fmt.Sprintf(format, word(text)) }
	}
	numbered := func(format string) func(int) string {
		return func(n int) string { return fmt.Sprintf(format, n) }
	}
	return Dialect{
		Platform: comm.Windows,
		Print:    word, PrintError: quoted("[Console]::Error.WriteLine(%s)"),
		PrintEnv: func(name string) string { return "$env:" + name },
		SetEnv:   func(name, value string) string { return "$env:" + name + " = " + word(value) },
		PrintDir: "$PWD.ProviderPath", CopyStdin: "[Console]::Out.Write([Console]::In.ReadToEnd())", Hang: "Start-Sleep 600",
		ChangeDir: quoted("Set-Location %s"), Touch: quoted("$null = New-Item -ItemType File %s"),
		AwaitFile: quoted("while (!(Test-Path %s)) { Start-Sleep -Milliseconds 20 }"),
		Exit:      numbered("exit %d"), FailProgram: numbered("cmd /c exit %d"), PrintLines: numbered("1..%d -join [Environment]::NewLine"),
		ScriptName: "arguments.ps1", Script: "$args\r\nexit 3\r\n",
		// Windows has no printf, and -Command would read its arguments as code. All after # is a comment.
		EchoArgv: []string{"powershell", "-NoProfile", "-Command",
			"[Console]::OutputEncoding = [Text.UTF8Encoding]::new(); $all = [Environment]::GetCommandLineArgs(); $all[4..$all.Count] #"},
	}
}
