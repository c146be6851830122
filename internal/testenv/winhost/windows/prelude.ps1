# What PowerShell has on Windows and lacks here. It runs before each script.
function global:Get-CimInstance {
    [pscustomobject]@{ LastBootUpTime = [datetime]::Parse([IO.File]::ReadAllText("$env:WINHOST/boot")) }
}
function global:Get-ItemProperty {
    if ("$args" -notmatch 'PrefetchParameters') { return Microsoft.PowerShell.Management\Get-ItemProperty @args }
    if ([IO.File]::Exists("$env:WINHOST/boot-id")) { [pscustomobject]@{ BootId = [int][IO.File]::ReadAllText("$env:WINHOST/boot-id") } }
}
# As on Windows, setting the clock moves the boot time with it.
function global:Set-Date([timespan]$Adjust) {
    [IO.File]::WriteAllText("$env:WINHOST/boot", ((Get-CimInstance).LastBootUpTime + $Adjust).ToString('o'))
}
# A program here cannot give the status of a shutdown that is already scheduled.
if ([IO.File]::Exists("$env:WINHOST/scheduled")) {
    function global:shutdown.exe {
        if ('/a' -in $args) { [IO.File]::Delete("$env:WINHOST/scheduled") }
        elseif ([IO.File]::Exists("$env:WINHOST/scheduled")) { $global:LASTEXITCODE = 1190 }
        else { & "$env:WINHOST_BIN/shutdown.exe" @args }
    }
}
# Whoever the login is, what it makes belongs to the administrators. A file's access is what icacls was told of it.
function global:Get-Acl([string]$LiteralPath) {
    $told = "$env:WINHOST/acl/$(stat -c %i $LiteralPath)"
    $access = if ([IO.Directory]::Exists($told)) { [IO.Directory]::GetFiles($told).ForEach({ [IO.File]::ReadAllText($_) }) }
    [pscustomobject]@{ Told = 'D:(' + ($access -join ')(') + ')' } |
        Add-Member -PassThru ScriptMethod GetSecurityDescriptorSddlForm { $this.Told } |
        Add-Member -PassThru ScriptMethod GetOwner { @{ Value = 'S-1-5-32-544' } }
}
# .NET knows no Windows identity here. An alias comes before upload.ps1's function of that name.
function global:Get-StandInSid { 'S-1-5-21-0-0-0-1000' }
Set-Alias -Scope Global Get-LoginSid Get-StandInSid
function global:Restart-Computer { shutdown.exe /r /t 0 }
function global:Stop-Computer { throw 'a test host cannot be switched off' }
$null = $ExecutionContext.SessionState.Drive.New(
    [Management.Automation.PSDriveInfo]::new('C', $ExecutionContext.SessionState.Provider.GetOne('FileSystem'), "$env:WINHOST/C", '', $null), 'global')
