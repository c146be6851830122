# What PowerShell has on Windows and lacks here. It runs before each script.
function global:Get-CimInstance {
    [pscustomobject]@{ LastBootUpTime = [datetime]::Parse([IO.File]::ReadAllText("$env:WINHOST/boot")) }
}
function global:Restart-Computer { shutdown.exe /r /t 0 }
function global:Stop-Computer { throw 'a test host cannot be switched off' }
$null = $ExecutionContext.SessionState.Drive.New(
    [Management.Automation.PSDriveInfo]::new('C', $ExecutionContext.SessionState.Provider.GetOne('FileSystem'), "$env:WINHOST/C", '', $null), 'global')
