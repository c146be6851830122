# Reads a JSON object of scripts by name, and prints a line for each thing in them that 5.1 lacks.
using namespace System.Management.Automation.Language
param([string]$Assemblies)
$ErrorActionPreference = 'Stop'

# These three are loaded in every Windows PowerShell.
Add-Type -Path "$PSScriptRoot/Framework.cs"
$present = [Framework]::Read(('mscorlib', 'System', 'System.Core').ForEach({ "$Assemblies/$_.dll" }))
$commands = @{}
foreach ($line in [IO.File]::ReadAllLines("$PSScriptRoot/known.txt") -notmatch '^(#|$)') {
    $kind, $words = -split $line
    switch ($kind) {
        command { $commands[@($words)[0]] = @($words) + '-ErrorAction' }
        type { $words.ForEach({ $null = $present.Add("System.Management.Automation.$_") }) }
        member { $words.ForEach({ $null = $present.Add("known::$_") }) }
    }
}

function Test-ForSeven($node) {
    for (; $node.Parent; $node = $node.Parent) {
        if ($node.Parent -isnot [IfStatementAst]) { continue }
        $condition = $node.Parent.Clauses.Where({ $_.Item2 -eq $node }).Item1.Extent.Text
        if ($condition -match "PSEdition -eq 'Core'|PSVersion -ge \[version\]'7" -and $condition -notmatch '-or|-not|!') { return $true }
    }
    $false
}

# Gives a variable's type, if all that is assigned to it in its function or file has the same one.
function Get-VariableType($variable, [int]$depth) {
    $scope = $variable
    while ($scope.Parent -and $scope -isnot [FunctionDefinitionAst]) { $scope = $scope.Parent }
    $name = $variable.Extent.Text
    $sources = $scope.FindAll({
        ($args[0] -is [ParameterAst] -and $args[0].Name.Extent.Text -eq $name) -or
        ($args[0] -is [AssignmentStatementAst] -and $args[0].Left.Extent.Text -eq $name)
    }, $true)
    $types = @(foreach ($source in $sources) {
        $type = if ($source -is [ParameterAst]) { $source.StaticType } else { Get-ValueType $source.Right ($depth + 1) }
        $type ?? [object]
    })
    if (@($types | Select-Object -Unique).Count -eq 1 -and $types[0] -ne [object]) { $types[0] }
}

# Gives the type of an expression's value, where that is plain. This PowerShell's .NET says what a member returns.
function Get-ValueType($node, [int]$depth) {
    if ($depth -gt 8) { return }
    if ($node -is [StringConstantExpressionAst] -or $node -is [ExpandableStringExpressionAst]) { return [string] }
    if ($node -is [ConvertExpressionAst]) { return $node.StaticType }
    if ($node -is [CommandExpressionAst]) { return Get-ValueType $node.Expression $depth }
    if ($node -is [ParenExpressionAst] -and $node.Pipeline -is [PipelineAst]) { return Get-ValueType $node.Pipeline.GetPureExpression() $depth }
    if ($node -is [VariableExpressionAst]) { return Get-VariableType $node $depth }
    if ($node -isnot [MemberExpressionAst]) { return }
    $owner = Get-OwnerType $node $depth
    if (!$owner) { return }
    if ($node.Static -and $node.Member.Value -eq 'new') { return $owner }
    $members = $owner.GetMember($node.Member.Value, 'Public,Static,Instance,IgnoreCase,FlattenHierarchy')
    $types = @($members.ForEach({ $_.ReturnType ?? $_.PropertyType ?? $_.FieldType }) | Select-Object -Unique)
    if ($types.Count -eq 1 -and $types[0] -ne [object]) { $types[0] }
}

function Get-OwnerType($node, [int]$depth) {
    if ($node.Static -and $node.Expression -is [TypeExpressionAst]) { return $node.Expression.TypeName.GetReflectionType() }
    Get-ValueType $node.Expression ($depth + 1)
}

function Get-PlainName([type]$type) { $type.IsGenericType ? $type.GetGenericTypeDefinition().FullName : $type.FullName }

function Test-Type([type]$type) {
    if (!$type) { return $false }
    if ($type.IsArray) { return Test-Type $type.GetElementType() }
    $present.Contains((Get-PlainName $type)) -and !$type.GenericTypeArguments.Where({ !(Test-Type $_) })
}

function Test-Member([type]$owner, [string]$member) {
    for ($type = $owner; $type; $type = $type.BaseType) {
        if ($present.Contains("$(Get-PlainName $type)::$member")) { return $true }
        if ($member -like 'new/*') { return $type.IsArray }
    }
    $false
}

function Get-MemberProblem($node) {
    $name = $member = $node.Member.Value
    $count = $node.Arguments.Count
    if ($node -is [InvokeMemberExpressionAst]) { $member += "/$count" }
    $owner = Get-OwnerType $node 0
    if ($owner -and $owner.Namespace -notlike 'System.Management.Automation*') {
        # PowerShell adds members to any value, and looks for others in a list's items.
        $added = !$node.Static -and ($member -in 'Where/1', 'ForEach/1', 'Count' -or ($owner.IsArray -and $present.Contains("*::$member")))
        if (!$added -and !(Test-Member $owner $member)) { "$($owner.FullName) has no $member in .NET Framework" }
    } elseif ($present.Contains("known::$member")) {
    } elseif ($owner -or !$present.Contains("*::$member")) {
        "the member $member is not in .NET Framework or known.txt"
    } elseif ([string].GetMethods().Where({ $_.Name -eq $name -and $_.GetParameters().Count -eq $count }) -and !(Test-Member ([string]) $member)) {
        "a string has no $member in .NET Framework"
    }
}

function Get-CommandProblem($node) {
    $name = $node.GetCommandName()
    if (!$name -or $name -in $functions -or $name -match '\.exe$') { return }
    if (!$commands.ContainsKey($name)) { return "the command $name is not in known.txt" }
    foreach ($parameter in $node.CommandElements.Where({ $_ -is [CommandParameterAst] }).ParameterName) {
        if ("-$parameter" -notin $commands[$name]) { "$name -$parameter is not in known.txt" }
    }
}

function Get-Problem($node) {
    if ($node -is [CommandAst]) { Get-CommandProblem $node }
    if ($node -is [MemberExpressionAst] -and $node.Member -is [StringConstantExpressionAst]) { Get-MemberProblem $node }
    if (($node -is [TypeExpressionAst] -or $node -is [TypeConstraintAst]) -and !(Test-Type $node.TypeName.GetReflectionType())) {
        "the type $($node.TypeName) is not in .NET Framework or known.txt"
    }
    if ($node -is [VariableExpressionAst] -and $node.VariablePath.UserPath -match '^(Is(Windows|Linux|MacOS|CoreCLR)|PSStyle|PSNativeCommand\w+)$') {
        "5.1 has no $node"
    }
}

# No version test excuses new syntax, as 5.1 parses a whole script first.
function Test-NewSyntax($token) {
    "$($token.Kind)" -in 'AndAnd', 'OrOr', 'QuestionMark', 'QuestionQuestion', 'QuestionQuestionEquals', 'QuestionDot', 'QuestionLBracket', 'Clean' -or
    ($token -is [NumberToken] -and $token.Text -match '^0b|\d(u|ul|us|uy|y|s|n)$') -or
    ($token -is [StringExpandableToken] -and ($token.Text -cmatch '(?<!`)(``)*`(e|u\{)' -or $token.NestedTokens.Where({ Test-NewSyntax $_ })))
}

$parsed = foreach ($script in (ConvertFrom-Json -AsHashtable ([Console]::In.ReadToEnd())).GetEnumerator()) {
    $tokens = $errors = $null
    $tree = [Parser]::ParseInput($script.Value, [ref]$tokens, [ref]$errors)
    @{ Name = $script.Key; Tree = $tree; Tokens = $tokens; Errors = $errors }
}
$functions = $parsed.Tree.FindAll({ $args[0] -is [FunctionDefinitionAst] }, $true).Name
foreach ($script in $parsed) {
    function Write-Problem($place, $text) { "$($script.Name):$($place.Extent.StartLineNumber): $text" }
    foreach ($mistake in $script.Errors) { Write-Problem $mistake $mistake.Message }
    foreach ($token in $script.Tokens) {
        if (Test-NewSyntax $token) { Write-Problem $token "5.1 cannot parse $($token.Text)" }
    }
    foreach ($node in $script.Tree.FindAll({ $true }, $true)) {
        if ($node -is [PipelineAst] -and $node.Background) { Write-Problem $node '5.1 cannot parse a trailing &' }
        foreach ($problem in Get-Problem $node) {
            if (!(Test-ForSeven $node)) { Write-Problem $node $problem }
        }
    }
}
