# Wine lacks the library behind the CIM cmdlets.
function Get-CimInstance {
    [pscustomobject]@{ LastBootUpTime = [datetime]::Parse([IO.File]::ReadAllText("$env:WINHOST\boot")) }
}
