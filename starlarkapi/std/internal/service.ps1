$changes = @()
if ($env:STD_STARTUP -and "$($service.StartType)" -ne $env:STD_STARTUP) {
    Set-Service -Name $service.Name -StartupType $env:STD_STARTUP
    $changes += $env:STD_STARTUP
}
$status = "$($service.Status)"
switch ($env:STD_STATE) {
    'started' { if ($status -ne 'Running') { Start-Service -InputObject $service; $changes += 'start' } }
    'stopped' { if ($status -ne 'Stopped') { Stop-Service -InputObject $service -Force; $changes += 'stop' } }
    'restarted' { Restart-Service -InputObject $service -Force; $changes += 'restart' }
}
if ($changes) { $changes -join ', ' } else { 'unchanged' }
