# Cleans up after another job: ends its process, with all that it started, and removes its files.
Invoke-StarprovJob {
    $process, $mark, $folders = Read-StarprovFields
    if ($process -and $PSVersionTable.PSEdition -eq 'Core') {
        try { [Diagnostics.Process]::GetProcessById($process).Kill($true) } catch {}
    } elseif ($process) {
        $null = Invoke-StarprovProgram taskkill.exe "/f /t /pid $process"
    }
    foreach ($folder in $folders) {
        if ($folder) { $folder = Resolve-StarprovPath $folder }
        $pattern = & { $starprovMark = $mark; Get-StarprovTemporary $folder '.*' }
        try {
            [IO.Directory]::GetFiles([IO.Path]::GetDirectoryName($pattern), [IO.Path]::GetFileName($pattern)).ForEach({ [IO.File]::Delete($_) })
        } catch {}
    }
}
