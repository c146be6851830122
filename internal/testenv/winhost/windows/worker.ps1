# A PowerShell that stays warm, and gives each script a fresh runspace and its own three pipes.
# A job is a line on descriptor 3; its status is a line on descriptor 4.
$ErrorActionPreference = 'Stop'
$type = [Reflection.Emit.AssemblyBuilder]::DefineDynamicAssembly([Reflection.AssemblyName]::new('libc'), 'Run').DefineDynamicModule('libc').DefineType('Libc')
$type.DefinePInvokeMethod('dup2', 'libc', 'Public,Static,PinvokeImpl', 'Standard', [int], [type[]]([int], [int]), 'Cdecl', 'Ansi').SetImplementationFlags('PreserveSig')
$libc = $type.CreateType()

function Open-Pipe($path, $access) { [IO.FileStream]::new($path, 'Open', $access, 'ReadWrite', 0) }

function Set-Streams($paths) {
    foreach ($descriptor in 0..2) {
        $pipe = Open-Pipe $paths[$descriptor] $(if ($descriptor) { 'Write' } else { 'Read' })
        $null = $libc::dup2([int]$pipe.SafeFileHandle.DangerousGetHandle(), $descriptor)
        $pipe.Dispose()
    }
    # Console keeps a copy of the old input until its encoding is set.
    [Console]::InputEncoding = [Text.UTF8Encoding]::new($false)
}

# Writes to whatever the descriptor is at the time, which Console's own writers do not.
function Open-Writer([IntPtr]$descriptor) {
    $writer = [IO.StreamWriter]::new([IO.FileStream]::new([Microsoft.Win32.SafeHandles.SafeFileHandle]::new($descriptor, $false), 'Write', 0))
    $writer.AutoFlush = $true
    $writer
}

$jobs = [IO.StreamReader]::new((Open-Pipe /dev/fd/3 Read))
$answers = Open-Writer 4
Set-Streams /dev/null, /dev/fd/4, /dev/fd/4 # a writer must first meet a pipe, or it would seek
[Console]::SetOut((Open-Writer 1))
[Console]::SetError((Open-Writer 2))
$initial = [Environment]::GetEnvironmentVariables()
while ($line = $jobs.ReadLine()) {
    $stdin, $stdout, $stderr, $folder, $script, $environment = [Text.Encoding]::UTF8.GetString([Convert]::FromBase64String($line)).Split([char]0)
    Set-Streams $stdin, $stdout, $stderr
    foreach ($pair in $environment) { $name, $value = $pair.Split('=', 2); [Environment]::SetEnvironmentVariable($name, $value) }
    [Environment]::CurrentDirectory = $folder
    $runspace = [runspacefactory]::CreateRunspace($Host, [initialsessionstate]::CreateDefault2())
    $runspace.Open()
    $null = $runspace.SessionStateProxy.Path.SetLocation($folder)
    $shell = [powershell]::Create($runspace).AddScript($script).AddCommand('Out-Default')
    $shell.Commands.Commands[0].MergeMyResults('Error', 'Output') # as the console does
    $status = 0
    try { $null = $shell.Invoke() } catch { [Console]::Error.WriteLine("$_"); $status = 1 }
    $shell.Dispose()
    $runspace.Dispose()
    foreach ($name in [Environment]::GetEnvironmentVariables().Keys) { [Environment]::SetEnvironmentVariable($name, $(if ($initial.Contains($name)) { $initial[$name] } else { [NullString]::Value })) }
    Set-Streams /dev/null, /dev/null, /dev/null
    $answers.WriteLine($status)
}
