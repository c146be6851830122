# Follows input.ps1 over SSH. The .NET Framework's console stream can wait for ever on the kind of
# pipe that OpenSSH makes, and has no public way to its handle. Antivirus software distrusts such
# reflection, so no other transport uses it.
if ($PSVersionTable.PSEdition -ne 'Core') {
    try {
        $starprovInput = [IO.FileStream]::new($starprovInput.GetType().GetField('_handle', 'NonPublic,Instance').GetValue($starprovInput), 'Read', 1)
    } catch {}
}
