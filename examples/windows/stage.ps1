# Stands for your installer: it notes each stage, and the boot in which it ran.
param([Parameter(Mandatory)] [string] $Stage)

$settings = Get-Content settings.json -Raw -Encoding UTF8 | ConvertFrom-Json
$booted = (Get-CimInstance Win32_OperatingSystem).LastBootUpTime.ToString('o')
Add-Content stages.log "$Stage $booted"
"$Stage done on $($settings.host)"
