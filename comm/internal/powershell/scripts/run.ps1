# Runs one command. The frames are: settings, environment, the file's content, arguments.

function Initialize-StarprovProcess([string]$folder, [string[]]$environment) {
    foreach ($pair in $environment.Where({ $_ })) {
        $name, $value = $pair.Split([char[]]'=', 2)
        # PowerShell 7.5 would keep an empty value, which 5.1 cannot.
        if ($value) { [Environment]::SetEnvironmentVariable($name, $value) } else { [Environment]::SetEnvironmentVariable($name, [NullString]::Value) }
    }
    if ($folder) {
        $full = Resolve-StarprovPath $folder
        if (![IO.Directory]::Exists($full)) { throw "the working folder $folder does not exist" }
        Set-Location -LiteralPath $full
        [Environment]::CurrentDirectory = $full
    }
    try { [Console]::InputEncoding = $OutputEncoding } catch {}
    if ($starprovInput -is [IO.FileStream]) { [Console]::SetIn([IO.StreamReader]::new($starprovInput, $OutputEncoding)) }
    # Tables would be cut at the edge of a window that nobody sees.
    try { $Host.UI.RawUI.BufferSize = [Management.Automation.Host.Size]::new(512, $Host.UI.RawUI.BufferSize.Height) } catch {}
    if ($PSVersionTable.PSVersion -ge [version]'7.2') { $PSStyle.OutputRendering = 'PlainText' }
}

# Quotes a word so that a program's own start-up code reads it back whole.
function Protect-StarprovWord([string]$word) {
    if ($word -and $word -notmatch '[\s"]') { return $word }
    '"' + ($word -replace '(\\*)"', '$1$1\"' -replace '(\\+)\z', '$1$1') + '"'
}

function Invoke-StarprovArgv([string[]]$words) {
    $name = $words[0]
    if ($name -match '[\\/]') { $name = Resolve-StarprovPath $name }
    $found = @(Get-Command ([WildcardPattern]::Escape($name)) -CommandType Application -ErrorAction Ignore)
    if (!$found) { throw "the program $($words[0]) was not found" }
    $words[0] = $found[0].Path
    if ($words[0] -match '\.(bat|cmd)$') { return Invoke-StarprovCmd $words }
    $quoted = for ($i = 1; $i -lt $words.Count; $i++) { Protect-StarprovWord $words[$i] }
    Invoke-StarprovProgram $words[0] "$quoted"
}

# Runs a batch file that notes, before each command, whether it may end there.
function Invoke-StarprovBatch([string[]]$words) {
    $env:STARPROV_NOTE = Get-StarprovTemporary '' '.note'
    try {
        $status = Invoke-StarprovArgv $words
        if ($status -in 0, 1641, 3010 -and [IO.File]::Exists($env:STARPROV_NOTE) -and [IO.File]::ReadAllText($env:STARPROV_NOTE) -match 'more') {
            throw 'cmd left out the remaining lines, as it does after it has started a batch file; write "call" before that file''s name'
        }
        $status
    } finally {
        try { [IO.File]::Delete($env:STARPROV_NOTE) } catch {}
    }
}

# Lets "-Name" name a parameter, as it does after powershell -File.
function ConvertTo-StarprovCall([string[]]$words, $script) {
    $call = for ($i = 0; $i -lt $words.Count; $i++) {
        if ($words[$i] -match '^-[a-z]\w*(:\$(true|false))?\z' -and $script.Parameters.Count) { $words[$i] } else { "`$starprovWords[$i]" }
    }
    "& `$starprovScript $call"
}

function Write-StarprovFailure($record) {
    [Console]::Error.WriteLine((Get-StarprovMessage $record))
    # The folder may be spelled another way there: TEMP often holds a short name, such as ADMINI~1.
    if ("$($record.ScriptStackTrace)" -match "$([regex]::Escape([IO.Path]::GetFileName($starprovFile)))\D+(\d+)") {
        [Console]::Error.WriteLine("at line $($Matches[1]): $("$($starprovSource.Split("`n")[$Matches[1] - 1])".Trim())")
    }
    if ($record.FullyQualifiedErrorId -like 'NativeCommandError*') {
        [Console]::Error.WriteLine("Windows PowerShell takes a program's redirected stderr for an error: leave 2> out, or set `$ErrorActionPreference = 'Continue' first")
    }
}

# A command that a restart cuts off leaves its emptied file.
function Remove-StarprovLeftovers {
    $folder = [IO.DirectoryInfo]::new([IO.Path]::GetTempPath())
    foreach ($file in $folder.GetFiles('.starprov-*.ps1')) {
        if (!$file.Length -and $file.LastWriteTimeUtc.AddHours(1) -lt [datetime]::UtcNow) { try { $file.Delete() } catch {} }
    }
}

# Whether the execution policy refused the command's own file, and not one that it called.
function Test-StarprovRefused($record) {
    $record.Exception -is [Management.Automation.PSSecurityException] -and $record.Exception.Message.Contains([IO.Path]::GetFileName($starprovFile))
}

Invoke-StarprovJob {
    $starprovKind, $starprovExtension, $starprovFolder = Read-StarprovFields
    Initialize-StarprovProcess $starprovFolder (Read-StarprovFields)
    $starprovContent = Read-StarprovFrame
    $starprovWords = @(Read-StarprovFields)
    $starprovWords = [string[]]@(for ($i = 1; $i -lt $starprovWords.Count; $i++) { $starprovWords[$i] })
    $i = $null
    $starprovFile = Get-StarprovTemporary '' $starprovExtension
    try {
        if ($starprovKind -in 'program', 'batch') {
            if ($starprovExtension) { [IO.File]::WriteAllBytes($starprovFile, $starprovContent) }
            $starprovWords = $starprovWords.Replace("${starprovMark}file", $starprovFile)
            $starprovStatus = if ($starprovKind -eq 'batch') { Invoke-StarprovBatch $starprovWords } else { Invoke-StarprovArgv $starprovWords }
            return
        }
        # Only a file's exit comes back to its caller, and Windows PowerShell needs the BOM.
        $starprovSource = [Text.Encoding]::UTF8.GetString($starprovContent)
        try { Remove-StarprovLeftovers } catch {}
        [IO.File]::WriteAllText($starprovFile, (Add-StarprovChecks $starprovSource), [Text.Encoding]::UTF8)
        $starprovScript = Get-Command ([WildcardPattern]::Escape($starprovFile))
        # Lines may hold secrets. Once ScriptBlock has read them their file can be emptied, but not
        # removed: Windows runs no script whose file is gone.
        if ($starprovKind -eq 'lines' -and $starprovScript.ScriptBlock) { try { [IO.File]::WriteAllText($starprovFile, '') } catch {} }
        $starprovCall = ConvertTo-StarprovCall $starprovWords $starprovScript
        if ($starprovSource -match '\$input\b') {
            $starprovCall = '& { while ($null -ne ($line = [Console]::In.ReadLine())) { $line } } | ' + $starprovCall
        }
        $global:LASTEXITCODE = $global:starprovRestart = 0
        $starprovStatus = 1
        try {
            # Without this loop, a break that is outside the script's own would end the process.
            do {
                . ([scriptblock]::Create("$starprovCall | Out-Default; `$starprovStatus = if (`$?) { `$global:starprovRestart } elseif (`$LASTEXITCODE) { `$LASTEXITCODE } else { 1 }"))
                return
            } while ($false)
            [Console]::Error.WriteLine('a break or continue outside any loop ended the script; write exit, or return in ForEach-Object')
        } catch {
            if (Test-StarprovRefused $_) {
                [Console]::Error.WriteLine((Get-StarprovMessage $_))
                $starprovStatus = 4294967296 # statusRefused
            } else {
                Write-StarprovFailure $_
            }
        }
    } finally {
        try { [IO.File]::Delete($starprovFile) } catch {}
    }
}
