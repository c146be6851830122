# Opens the input, in the way that is right for all but OpenSSH.
$starprovInput = [Console]::OpenStandardInput()
