# Reports what stands at each path of an upload, then carries out the orders that come back.

function Test-Same([string]$path, [string]$kind, [long]$size, [string]$content) {
    if ($kind -eq 'folder') { return $true }
    if ($kind -eq 'link') { return (Get-Target $path) -ceq $content }
    if ([IO.FileInfo]::new($path).Length -ne $size) { return $false }
    $file = Open-Shared $path
    try { [Convert]::ToBase64String((New-Hash).ComputeHash($file)) -ceq $content } finally { $file.Dispose() }
}

# Lists what a folder holds beyond the upload, each folder after what it holds.
function Send-Extras([string]$name, $wanted) {
    foreach ($child in Get-Children $name) {
        if ($wanted.Contains($child)) { continue }
        if ((Get-Kind (Get-FullPath $child)) -eq 'folder') { Send-Extras $child $wanted }
        Send-Fields 'extra', $child
    }
}

function Send-Survey([string[]]$manifest, [bool]$extras) {
    $wanted = [Collections.Generic.HashSet[string]]::new([StringComparer]::OrdinalIgnoreCase)
    $folders = [Collections.Generic.HashSet[string]]::new()
    for ($i = 0; $i -lt $manifest.Count; $i += 5) {
        $name, $parent, $kind, $size, $content = $manifest[$i..($i + 4)]
        $null = $wanted.Add($name)
        # Nothing is looked at through a link, but for the one that the user named.
        if ($i -and !$folders.Contains($parent)) { continue }
        $path = Get-FullPath $name
        $found = if (!$i -and [IO.Directory]::Exists($path)) { 'folder' } else { Get-Kind $path }
        if ($found -eq 'none') { continue }
        if ($found -eq 'folder') { $null = $folders.Add($name) }
        Send-Fields $(if ($found -eq $kind -and (Test-Same $path $kind $size $content)) { 'same' } else { $found }), $name
    }
    if ($extras -and $manifest[2] -eq 'folder') { foreach ($name in $folders) { Send-Extras $name $wanted } }
    Send-Fields 'end', ''
}

function Clear-ReadOnly([string]$path) {
    $info = [IO.FileInfo]::new($path)
    if ($info.IsReadOnly) { $info.IsReadOnly = $false }
}

function Remove-Entry([string]$path) {
    if ((Get-Kind $path) -ne 'link') { Clear-ReadOnly $path }
    if ([IO.Directory]::Exists($path)) { [IO.Directory]::Delete($path) } else { [IO.File]::Delete($path) }
}

function Invoke-Icacls([string]$path, [string[]]$words) {
    $ErrorActionPreference = 'Continue'
    $global:LASTEXITCODE = -1
    $said = icacls.exe $path $words /l /q 2>&1
    if ($global:LASTEXITCODE) { throw "icacls $words failed for ${path}: $said" }
}

function Get-LoginSid { [Security.Principal.WindowsIdentity]::GetCurrent().User.Value }

# Gives the account that a private file is for. OpenSSH refuses a key, or a list of keys, to which
# any other has access. What an administrator makes belongs to the administrators as a group, which
# is right for the system's keys, and would keep the login's desktop from the files in its profile.
function Get-Grantee([string]$path) {
    if ($owner) { return $owner }
    $inProfile = $env:USERPROFILE + [IO.Path]::DirectorySeparatorChar
    if ($path.StartsWith($inProfile, [StringComparison]::OrdinalIgnoreCase)) { return '*' + (Get-LoginSid) }
    '*' + (Get-Acl -LiteralPath $path).GetOwner([Security.Principal.SecurityIdentifier]).Value
}

# Leaves access to that account, the administrators and the system. OpenSSH also refuses the entry
# OWNER RIGHTS (S-1-3-4), which an older starprov set.
function Protect-File([string]$path) {
    if (!$private) { return }
    Invoke-Icacls $path '/inheritance:r', '/grant:r', "$(Get-Grantee $path):F", '*S-1-5-32-544:F', '*S-1-5-18:F', '/remove:g', '*S-1-3-4'
}

function Set-Owner([string]$path) {
    if ($owner) { Invoke-Icacls $path '/setowner', $owner }
}

# Gives a path's owner and access, in a form that is the same however they came about.
function Get-Access([string]$path) {
    try { $parts = (Get-Acl -LiteralPath $path).GetSecurityDescriptorSddlForm('Owner,Access').Split([char[]]'()') } catch { return '' }
    $parts[0] = $parts[0] -creplace '(D:P?)(AR)?(AI)?\z', '$1'
    [Array]::Sort($parts)
    "$parts"
}

# Corrects the access to something whose content is right, and gives 1 if that changed it.
function Repair-Access([string]$path, [bool]$protect) {
    $before = Get-Access $path
    if ($protect) { Protect-File $path }
    Set-Owner $path
    [int]((Get-Access $path) -cne $before)
}

function Receive-File([string]$path, [long]$size, [string]$sum) {
    $temporary = Get-StarprovTemporary ([IO.Path]::GetDirectoryName($path)) '.tmp'
    $file = [IO.File]::Open($temporary, 'CreateNew', 'Write', 'None')
    try {
        Protect-File $temporary
        $hash = New-Hash
        while ($file.Position -lt $size) {
            $bytes = Read-StarprovFrame
            $file.Write($bytes, 0, $bytes.Length)
            $null = $hash.TransformBlock($bytes, 0, $bytes.Length, $null, 0)
        }
        $file.Flush($true)
        $file.Dispose()
        if ((Complete-Hash $hash) -cne $sum) { throw "$path was damaged on its way: its checksum differs" }
        if ((Get-Kind $path) -eq 'file') {
            # The new content takes over the old file's access list.
            Clear-ReadOnly $path
            Protect-File $path
            if ($suffix) { [IO.File]::Replace($temporary, $path, $path + $suffix) } else { [IO.File]::Replace($temporary, $path, [NullString]::Value) }
        } else {
            if ((Get-Kind $path) -eq 'link') { Remove-Entry $path }
            [IO.File]::Move($temporary, $path)
        }
    } finally {
        try { $file.Dispose() } finally { [IO.File]::Delete($temporary) }
    }
}

function New-Link([string]$path, [string]$target) {
    if ((Get-Kind $path) -ne 'none') { Remove-Entry $path }
    $target = $target.Replace('/', [IO.Path]::DirectorySeparatorChar)
    $toFolder = [IO.Directory]::Exists([IO.Path]::Combine([IO.Path]::GetDirectoryName($path), $target))
    # Windows PowerShell's own New-Item cannot make a relative link.
    if (Invoke-StarprovCmd (@('mklink') + @('/d') * $toFolder + $path + $target)) { throw "cannot make the link $path" }
}

Invoke-StarprovJob {
    $destination, $delete, $private, $owner, $suffix = Read-StarprovFields
    $adjusted = 0
    $root = Resolve-Root $destination
    Send-Survey (Read-StarprovFields) ([bool]$delete)
    $above = [IO.Path]::GetDirectoryName($root)
    if ($above) { $null = [IO.Directory]::CreateDirectory($above) }
    while ($true) {
        $order, $name, $size, $content = Read-StarprovFields
        if ($order -eq 'end') { break }
        $path = Get-FullPath $name
        switch ($order) {
            remove { Remove-Entry $path }
            folder { $null = [IO.Directory]::CreateDirectory($path) }
            file { Receive-File $path $size $content }
            link { New-Link $path $content }
            adjust { $adjusted += Repair-Access $path ([bool]$size) }
            count { Send-Fields "$adjusted" }
            own { Set-Owner $path }
        }
    }
}
