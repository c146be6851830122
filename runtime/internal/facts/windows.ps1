$os = Get-CimInstance Win32_OperatingSystem
$network = [Net.NetworkInformation.IPGlobalProperties]::GetIPGlobalProperties()
''
'system=Win32NT'
"caption=$($os.Caption)"
"kernel=$([Environment]::OSVersion.Version)"
"machine=$($os.OSArchitecture)"
"node=$($network.HostName)"
"domain=$($network.DomainName)"
"cpus=$([Environment]::ProcessorCount)"
"memory=MemTotal: $($os.TotalVisibleMemorySize) kB"
"user=$([Environment]::UserName)"
"home=$HOME"
foreach ($card in [Net.NetworkInformation.NetworkInterface]::GetAllNetworkInterfaces()) {
    if ("$($card.OperationalStatus)" -ne 'Up') { continue }
    $properties = $card.GetIPProperties()
    foreach ($unicast in $properties.UnicastAddresses) {
        "address=$($unicast.Address)"
        if (@($properties.GatewayAddresses).Count -gt 0) { "routed=$($unicast.Address)" }
    }
}
exit 0
