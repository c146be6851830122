$present = $env:STD_STATE -eq 'present'
$changed = $restart = $false
foreach ($name in $env:STD_NAMES.Split(' ')) {
    $state = Get-FeatureState $name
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
