# Ends a command that was interrupted, with all that it started, and removes its file.
Invoke-StarprovJob {
    $process, $mark, $extension = Read-StarprovFields
    if ($process -and $PSVersionTable.PSEdition -eq 'Core') {
        try { [Diagnostics.Process]::GetProcessById($process).Kill($true) } catch {}
    } elseif ($process) {
        $null = Invoke-StarprovProgram taskkill.exe "/f /t /pid $process"
    }
    [IO.File]::Delete((& { $starprovMark = $mark; Get-StarprovTemporary $extension }))
}
