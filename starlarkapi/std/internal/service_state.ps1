$ErrorActionPreference = 'Stop'
$service = Get-Service -Name ([WildcardPattern]::Escape($env:STD_NAME)) -ErrorAction SilentlyContinue | Where-Object Name -eq $env:STD_NAME
if (-not $service) { throw "this host has no service $env:STD_NAME" }
