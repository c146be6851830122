# With input.ps1 and openssh.ps1, the only text on the command line.
# It says that it is ready, then runs the script on its input.
# It takes no byte more than each frame holds: what follows is the input of the user's command.
$ErrorActionPreference = 'Stop'
$ProgressPreference = 'SilentlyContinue'
function Read-StarprovText([int]$count) {
    $bytes = [byte[]]::new($count)
    for ($at = 0; $at -lt $count; $at += $got) {
        $got = $starprovInput.Read($bytes, $at, $count - $at)
        if (!$got) { throw 'the input ended early' }
    }
    [Text.Encoding]::ASCII.GetString($bytes)
}
function Read-StarprovFrame { , [Convert]::FromBase64String((Read-StarprovText (Read-StarprovText 10))) }
function Send-StarprovMark($number) {
    [Console]::Out.Write("$starprovMark$number;")
    [Console]::Error.Write("$starprovMark$number;")
}
Send-StarprovMark $PID
. ([scriptblock]::Create([Text.Encoding]::UTF8.GetString((Read-StarprovFrame))))
