$ErrorActionPreference = 'Stop'
$ProgressPreference = 'SilentlyContinue'
$present = $env:STD_STATE -eq 'present'
$server = [bool](Get-Command Get-WindowsFeature -ErrorAction SilentlyContinue)
$changed = $restart = $false
foreach ($name in $env:STD_NAMES.Split(' ')) {
    $feature = if ($server) { Get-WindowsFeature -Name $name } else { Get-WindowsOptionalFeature -Online -FeatureName $name }
    if (-not $feature) { throw "this host has no feature $name" }
    $state = if ($server) { "$($feature.InstallState)" } else { "$($feature.State)" }
    if ($state -like '*Pending') { $restart = $true }
    if (($state -in 'Installed', 'InstallPending', 'Enabled', 'EnablePending') -eq $present) { continue }
    if ($server) {
        $result = if ($present) { Install-WindowsFeature -Name $name -IncludeManagementTools:($env:STD_TOOLS -eq 'yes') } else { Uninstall-WindowsFeature -Name $name }
        if (-not $result.Success) { throw "$name could not be made $env:STD_STATE ($($result.ExitCode))" }
    } elseif ($present) {
        $result = Enable-WindowsOptionalFeature -Online -FeatureName $name -All -NoRestart
    } else {
        $result = Disable-WindowsOptionalFeature -Online -FeatureName $name -NoRestart
    }
    if ("$($result.RestartNeeded)" -in 'Yes', 'True') { $restart = $true }
    $changed = $true
    "${env:STD_STATE}: $name"
}
if ($restart) { 'restart needed' } elseif (-not $changed) { 'unchanged' }
