$ErrorActionPreference = 'Stop'
$ProgressPreference = 'SilentlyContinue'
$server = [bool](Get-Command Get-WindowsFeature -ErrorAction SilentlyContinue)
function Get-FeatureState($name) {
    $feature = if ($server) { Get-WindowsFeature -Name $name } else { Get-WindowsOptionalFeature -Online -FeatureName $name }
    if (-not $feature) { throw "this host has no feature $name" }
    if ($server) { "$($feature.InstallState)" } else { "$($feature.State)" }
}
