# Says what is at each path of a batch, and writes nothing.

function Get-Owner([string]$path) {
    try { "$((Get-Acl -LiteralPath $path).Owner)" } catch { '' }
}

function Resolve-Link([string]$path) {
    for ($hops = 0; (Get-Kind $path) -eq 'link'; $hops++) {
        if ($hops -eq 40) { throw 'it leads through too many links' }
        $path = [IO.Path]::GetFullPath([IO.Path]::Combine([IO.Path]::GetDirectoryName($path), (Get-Target $path)))
    }
    $path
}

function Send-Content([string]$path, [long]$limit, [bool]$digest) {
    $file = Open-Shared $path
    try {
        if ($limit -and $file.Length -le $limit) {
            $buffer = [byte[]]::new(48KB)
            for ($left = $limit + 1; $left -gt 0 -and ($count = $file.Read($buffer, 0, $buffer.Length)); $left -= $count) {
                Send-Fields 'piece', ([Convert]::ToBase64String($buffer, 0, $count))
            }
            Send-Fields 'read', ''
            return
        }
        if ($limit) { Send-Fields 'large', '' }
        if ($digest) { Send-Fields 'sum', ([Convert]::ToBase64String((New-Hash).ComputeHash($file))) }
    } finally {
        $file.Dispose()
    }
}

function Send-Answer([string]$name, [bool]$follow, [long]$limit, [bool]$digest, [bool]$list) {
    $path = Resolve-Root $name
    if ($follow) { $path = Resolve-Link $path }
    $kind = Get-Kind $path
    if ($kind -eq 'none') { return }
    Send-Fields 'kind', $kind
    Send-Fields 'owner', (Get-Owner $path)
    if ($kind -eq 'link') { Send-Fields 'target', (Get-Target $path) }
    if ($kind -eq 'file') {
        Send-Fields 'size', ([IO.FileInfo]::new($path).Length)
        if ($limit -or $digest) { Send-Content $path $limit $digest }
    }
    if ($kind -eq 'folder' -and $list) {
        foreach ($child in [IO.Directory]::GetFileSystemEntries($path)) { Send-Fields 'name', ([IO.Path]::GetFileName($child)) }
        Send-Fields 'listed', ''
    }
}

Invoke-StarprovJob {
    $batch = @(Read-StarprovFields)
    Send-Fields 'home', (Resolve-Root '.')
    for ($i = 1; $i -lt $batch.Count; $i += 5) {
        $name, $follow, $limit, $digest, $list = $batch[$i..($i + 4)]
        try {
            Send-Answer $name ([bool]$follow) $limit ([bool]$digest) ([bool]$list)
        } catch {
            $denied = $_.Exception.InnerException -is [UnauthorizedAccessException]
            Send-Fields $(if ($denied) { 'denied' } else { 'error' }), (Get-StarprovMessage $_)
        }
        Send-Fields 'end', ''
    }
    $null = Read-StarprovFields
}
