# What every job needs. Names carry the product's, since a user's command can see them.

function Read-StarprovFields { [Text.Encoding]::UTF8.GetString((Read-StarprovFrame)).Split([char]0) }

# Takes drives, either slash and relative paths, and no wildcards.
function Resolve-StarprovPath([string]$path) {
    $ExecutionContext.SessionState.Path.GetUnresolvedProviderPathFromPSPath($path)
}

function Get-StarprovTemporary([string]$folder, [string]$ending) {
    if (!$folder) { $folder = [IO.Path]::GetTempPath() }
    [IO.Path]::Combine($folder, ".starprov-$($starprovMark.Trim('~'))$ending")
}

# The program inherits this process's input and output, so PowerShell never recodes them.
function Invoke-StarprovProgram([string]$program, [string]$arguments) {
    $start = [Diagnostics.ProcessStartInfo]::new($program, $arguments)
    $start.UseShellExecute = $false
    $process = [Diagnostics.Process]::Start($start)
    $process.WaitForExit()
    $process.ExitCode
}

# Gives text for a cmd line that stands for value. cmd expands a variable once, and reads no & or |
# between quotes.
function Protect-StarprovCmdWord([int]$position, [string]$value) {
    if ($value -match '["\r\n]') { throw 'cmd cannot be given an argument that holds a double quote or a line end' }
    if (!$value) { return '""' }
    if ($value -match '^[\w.:/\\+@-]+$') { return $value }
    [Environment]::SetEnvironmentVariable("STARPROV_WORD_$position", $value)
    "`"%STARPROV_WORD_$position%`""
}

function Invoke-StarprovCmd([string[]]$words) {
    $quoted = for ($i = 0; $i -lt $words.Count; $i++) { Protect-StarprovCmdWord $i $words[$i] }
    Invoke-StarprovProgram $env:ComSpec "/d /v:off /s /c `"$quoted`""
}

function Get-StarprovMessage($record) {
    $exception = $record.Exception
    if ($exception -is [Management.Automation.MethodInvocationException] -and $exception.InnerException) {
        return $exception.InnerException.Message
    }
    "$record"
}

# Runs a job, which sets $starprovStatus unless it succeeds, and reports that it came to its end.
function Invoke-StarprovJob([scriptblock]$starprovJob) {
    $starprovStatus = 0
    try {
        $global:OutputEncoding = [Text.UTF8Encoding]::new($false)
        try { [Console]::OutputEncoding = $OutputEncoding } catch {}
        # Windows PowerShell takes the folder that it starts in for a pattern, and so goes to another.
        if ([Environment]::CurrentDirectory -match '[\[\]`]') { Set-Location -LiteralPath ([Environment]::CurrentDirectory) }
        . $starprovJob
    } catch {
        [Console]::Error.WriteLine((Get-StarprovMessage $_))
        $starprovStatus = 1
    }
    Send-StarprovMark $starprovStatus
}
