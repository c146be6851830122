package steps

import (
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/starprov/starprov/comm"
)

// Windows statuses that are about a restart.
const (
	restartInitiated   = 1641
	restartRequired    = 3010
	shutdownInProgress = 1115
	shutdownScheduled  = 1190
)

type windows struct{}

var callsExit = regexp.MustCompile(`(?i)\bexit\b`)

// condition fails where the last command was told to fail quietly, as `powershell -Command` does.
// Lines that choose their own status are left alone.
func (windows) condition(lines []string) []string {
	if slices.ContainsFunc(lines, callsExit.MatchString) {
		return lines
	}
	return append(slices.Clip(lines), `if (!$?) { exit 1 }`)
}

// saysNo is for Test-Path and comparisons, which print their answer and always exit with 0.
func (windows) saysNo(stdout string) bool {
	return strings.HasSuffix("\n"+strings.TrimSpace(stdout), "\nFalse")
}

func (windows) pathExists(dir, path string) comm.Command {
	if startsAtHome(path, `/\`) {
		dir = ""
	}
	return comm.Command{
		Lines: []string{`if (Test-Path -LiteralPath ([IO.Path]::Combine("$env:STARPROV_DIR", $env:STARPROV_PATH))) { exit 0 } else { exit 1 }`},
		Env:   map[string]string{"STARPROV_DIR": dir, "STARPROV_PATH": path},
	}
}

func (windows) splitPath(path string) (folder, name string) {
	path = strings.TrimRight(path, `/\`)
	cut := strings.LastIndexAny(path, `/\:`) + 1
	return path[:cut], path[cut:]
}

const resolvedPath = `$ExecutionContext.SessionState.Path.GetUnresolvedProviderPathFromPSPath($env:STARPROV_PATH)`

func (windows) withPath(path, lines string) comm.Command {
	return comm.Command{Lines: []string{`$1 = ` + resolvedPath, lines}, Env: map[string]string{"STARPROV_PATH": path}}
}

func (windows) removeMatching(folder, prefix string, characters int, suffix string) comm.Command {
	pattern := "^" + regexp.QuoteMeta(prefix) + strings.Repeat(".", characters) + regexp.QuoteMeta(suffix) + "$"
	return comm.Command{
		Lines: []string{`foreach ($file in [IO.Directory]::GetFiles(` + resolvedPath + `)) {
  if ([IO.Path]::GetFileName($file) -match $env:STARPROV_PATTERN) { [IO.File]::Delete($file) }
}`},
		Env: map[string]string{"STARPROV_PATH": folder + ".", "STARPROV_PATTERN": pattern},
	}
}

func (windows) portOpen(port int) comm.Command {
	return comm.Command{
		Lines: []string{
			`$listeners = [Net.NetworkInformation.IPGlobalProperties]::GetIPGlobalProperties().GetActiveTcpListeners()`,
			`if ($listeners | Where-Object { $_.Port -eq [int]$env:STARPROV_PORT }) { exit 0 } else { exit 1 }`,
		},
		Env: map[string]string{"STARPROV_PORT": strconv.Itoa(port)},
	}
}

// connects makes a client for each address, since that of Windows PowerShell is for IPv4 alone by default.
func (windows) connects(host string, port int) comm.Command {
	return comm.Command{
		Lines: []string{`foreach ($address in [Net.Dns]::GetHostAddresses($env:STARPROV_HOST)) {
  try {
    $client = [Net.Sockets.TcpClient]::new($address.AddressFamily)
    $connected = $client.ConnectAsync($address, [int]$env:STARPROV_PORT).Wait(5000)
    $client.Close()
    if ($connected) { exit 0 }
  } catch { continue }
}
exit 1`},
		Env: map[string]string{"STARPROV_HOST": host, "STARPROV_PORT": strconv.Itoa(port)},
	}
}

// bootID prefers the loader's count of boots, since the boot time also moves when the clock is set,
// as it often is on a new machine. The volatile key AutoLogonChecked appears with the logon screen,
// which comes after updates have been applied.
func (windows) bootID() comm.Command {
	return comm.Command{Lines: []string{
		`$key = 'HKLM:\SYSTEM\CurrentControlSet\Control\Session Manager\Memory Management\PrefetchParameters'`,
		`$count = (Get-ItemProperty $key -ErrorAction Ignore).BootId`,
		`if ($count) { $count } else { (Get-CimInstance Win32_OperatingSystem).LastBootUpTime.ToFileTimeUtc() }`,
		`$logon = 'HKLM:\SOFTWARE\Microsoft\Windows NT\CurrentVersion\Winlogon'`,
		`if ((Test-Path $logon) -and !(Test-Path "$logon\AutoLogonChecked")) { '` + stillStarting + `' }`,
	}}
}

// restart leaves itself time to report a refusal. It replaces a shutdown that is already scheduled,
// which may be hours away.
func (windows) restart() comm.Command {
	const shutdown = `shutdown.exe /r /f /t 2 /d p:4:1`
	return comm.Command{Lines: []string{
		shutdown,
		`if ($LASTEXITCODE -eq ` + strconv.Itoa(shutdownScheduled) + `) { shutdown.exe /a; ` + shutdown + ` }`,
		`exit $LASTEXITCODE`,
	}}
}

func (windows) endedByRestart(code int) bool {
	return slices.Contains([]int{restartInitiated, restartRequired, shutdownInProgress, shutdownScheduled}, code)
}

func (windows) successCodes() []int { return []int{0, restartInitiated, restartRequired} }
