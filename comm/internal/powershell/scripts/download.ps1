# Lists a folder or sends a file, for each order that comes.

function Send-Entry([string]$name, [string]$kind) {
    $path = Get-FullPath $name
    $detail = switch ($kind) {
        file { [IO.FileInfo]::new($path).Length }
        link { Get-Target $path }
        default { '' }
    }
    Send-Fields $kind, $name, $detail
}

function Send-File([string]$name) {
    $file = Open-Shared (Get-FullPath $name)
    try {
        $hash, $buffer = (New-Hash), [byte[]]::new(48KB)
        $output = [Console]::OpenStandardOutput()
        while ($count = $file.Read($buffer, 0, $buffer.Length)) {
            $null = $hash.TransformBlock($buffer, 0, $count, $null, 0)
            $line = [Text.Encoding]::ASCII.GetBytes([Convert]::ToBase64String($buffer, 0, $count) + "`n")
            $output.Write($line, 0, $line.Length)
        }
        [Console]::Out.Write("`n")
        Send-Fields 'sum', (Complete-Hash $hash)
    } finally {
        $file.Dispose()
    }
}

Invoke-StarprovJob {
    $source = Read-StarprovFields
    $root = Resolve-Root $source
    if ([IO.Directory]::Exists($root)) { Send-Entry '.' folder }
    elseif ([IO.File]::Exists($root)) { Send-Entry '.' file }
    else { throw "$source does not exist" }
    while ($true) {
        $order, $names = Read-StarprovFields
        if ($order -eq 'end') { break }
        foreach ($name in $names) {
            if ($order -eq 'send') { Send-File $name; continue }
            foreach ($child in Get-Children $name) { Send-Entry $child (Get-Kind (Get-FullPath $child)) }
        }
        if ($order -eq 'list') { Send-Fields 'end', '', '' }
    }
}
