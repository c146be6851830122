# What uploads and downloads share. Names are slash-separated and relative to $root.

function Send-Fields([string[]]$fields) {
    [Console]::Out.Write([Convert]::ToBase64String([Text.Encoding]::UTF8.GetBytes($fields -join [char]0)) + "`n")
}

function Get-FullPath([string]$name) {
    if ($name -eq '.') { return $root }
    [IO.Path]::Combine($root, $name.Replace('/', [IO.Path]::DirectorySeparatorChar))
}

function Resolve-Root([string]$path) {
    $full = Resolve-StarprovPath $path
    if ($full -eq [IO.Path]::GetPathRoot($full)) { return $full }
    $full.TrimEnd('\', '/')
}

# Gives none, link, folder or file. Other reparse points, such as deduplicated files, are no links.
function Get-Kind([string]$path) {
    # As a property, a failure would give $null and lose its reason.
    $attributes = [IO.FileInfo]::new($path).get_Attributes()
    if ([int]$attributes -eq -1) { return 'none' }
    if ($attributes.HasFlag([IO.FileAttributes]::ReparsePoint) -and (Get-Item -Force -LiteralPath $path).LinkType -in 'SymbolicLink', 'Junction') {
        return 'link'
    }
    if ($attributes.HasFlag([IO.FileAttributes]::Directory)) { 'folder' } else { 'file' }
}

function Get-Target([string]$path) { "$((Get-Item -Force -LiteralPath $path).Target)".Replace('\', '/') }

function Get-Children([string]$name) {
    foreach ($path in [IO.Directory]::GetFileSystemEntries((Get-FullPath $name))) {
        $(if ($name -ne '.') { "$name/" } else { '' }) + [IO.Path]::GetFileName($path)
    }
}

function Open-Shared([string]$path) { [IO.File]::Open($path, 'Open', 'Read', 'ReadWrite,Delete') }

# The managed implementation is forbidden on a host in FIPS mode.
function New-Hash {
    if ($PSVersionTable.PSEdition -eq 'Core') { return [Security.Cryptography.SHA256]::Create() }
    [Security.Cryptography.SHA256CryptoServiceProvider]::new()
}

function Complete-Hash($hash) {
    $null = $hash.TransformFinalBlock([byte[]]::new(0), 0, 0)
    [Convert]::ToBase64String($hash.Hash)
}
