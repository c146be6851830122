# Windows PowerShell carries on when a program fails, and has no setting against it. So a check is
# put after each statement that may run one, on the same line to keep line numbers true.

# Whether a statement is code that runs here, and not text, data, a workflow or a filter for some command.
function Test-StarprovCode($statement) {
    for ($node = $statement.Parent; $node; $node = $node.Parent) {
        $type = $node.GetType().Name
        if ($type -in 'ExpandableStringExpressionAst', 'DataStatementAst', 'TypeDefinitionAst', 'ConfigurationDefinitionAst') { return $false }
        if ($type -eq 'FunctionDefinitionAst' -and $node.IsWorkflow) { return $false }
        if ($type -eq 'ScriptBlockExpressionAst' -and $node.Parent.GetType().Name -eq 'CommandAst' -and $node -ne $node.Parent.CommandElements[0] -and
            $node.Parent.GetCommandName() -notin 'ForEach-Object', 'foreach', '%', 'Invoke-Command', 'Measure-Command') { return $false }
    }
    $true
}

function Get-StarprovCommands($node) {
    if ($node -is [Management.Automation.Language.CommandAst]) { return $node }
    if ($node -is [Management.Automation.Language.AssignmentStatementAst]) { return Get-StarprovCommands $node.Right }
    if ($node -is [Management.Automation.Language.PipelineAst]) { return $node.PipelineElements.Where({ $_ -is [Management.Automation.Language.CommandAst] }) }
    if ($node.GetType().Name -eq 'PipelineChainAst') {
        Get-StarprovCommands $node.LhsPipelineChain
        Get-StarprovCommands $node.RhsPipeline
    }
}

# Gives the commands in parentheses that a statement is sure to run, as in (git describe).Trim().
function Get-StarprovOperands($node, [bool]$inside) {
    if ($inside -and $node -is [Management.Automation.Language.CommandAst] -and $node.GetCommandName()) { $node }
    $parts = switch ($node.GetType().Name) {
        AssignmentStatementAst { $node.Right }
        PipelineAst { $node.PipelineElements }
        CommandAst { $node.CommandElements }
        ParenExpressionAst { $inside = $true; $node.Pipeline }
        IndexExpressionAst { $node.Target }
        ConvertExpressionAst { $node.Child }
        BinaryExpressionAst { $node.Left; if ("$($node.Operator)" -notin 'And', 'Or', 'QuestionQuestion') { $node.Right } }
        { $_ -in 'CommandExpressionAst', 'MemberExpressionAst', 'InvokeMemberExpressionAst' } { $node.Expression }
    }
    foreach ($part in $parts) { Get-StarprovOperands $part $inside }
}

# Whether a statement reads a status before a command of its own can have set another.
function Test-StarprovReadsStatus($statement) {
    if ($statement -is [Management.Automation.Language.FunctionDefinitionAst]) { return $false }
    $read = $statement.Find({ $args[0] -is [Management.Automation.Language.VariableExpressionAst] -and $args[0].VariablePath.UserPath -match '^((global:)?LASTEXITCODE|\?)$' }, $true)
    $read -and !$statement.Find({
        $args[0] -is [Management.Automation.Language.CommandAst] -and $args[0].Extent.EndOffset -le $read.Extent.StartOffset -and
        $args[0].Parent.Parent -isnot [Management.Automation.Language.ParenExpressionAst] -and (Test-StarprovCode $args[0])
    }, $true)
}

# A script that looks at a status itself, in the very next statement, is left to do so.
function Test-StarprovHandled($statement) {
    for ($node = $statement; $node.Parent -and $node -isnot [Management.Automation.Language.ScriptBlockAst]; $node = $node.Parent) {
        if ($node.Parent.GetType().Name -notin 'StatementBlockAst', 'NamedBlockAst') { continue }
        $siblings = $node.Parent.Statements
        $next = $siblings.IndexOf($node) + 1
        if ($next -gt 0 -and $next -lt $siblings.Count) { return Test-StarprovReadsStatus $siblings[$next] }
    }
    $false
}

# After parentheses $? tells nothing, but a program in them has surely set the status.
function Get-StarprovCheck($commands, [switch]$operands) {
    if (!$commands) { return '' }
    $failed, $orScript = '!$? -and $global:LASTEXITCODE', ' -or $_.CommandType -eq "ExternalScript"'
    if ($operands) { $failed, $orScript = '$global:LASTEXITCODE', '' }
    # A cmdlet that was told to carry on also clears $?, while an old status is still around.
    $names = @(foreach ($command in $commands) { "$($command.GetCommandName())" })
    if ($names -notcontains '') {
        $patterns = foreach ($name in $names) { "'$([Management.Automation.Language.CodeGeneration]::EscapeSingleQuotedStringContent($name))'" }
        $failed += " -and @(Get-Command $($patterns -join ',') -ErrorAction Ignore).Where({ `$(if (`$_.CommandType -eq 'Alias') { `$_.ResolvedCommand } else { `$_ }) -is [Management.Automation.ApplicationInfo]$orScript })"
    }
    # These two statuses count as success, so stopping at one would skip the rest unseen.
    "; if ($failed) { if (`$global:LASTEXITCODE -in 1641, 3010) { `$global:starprovRestart = `$global:LASTEXITCODE } else { exit `$global:LASTEXITCODE } }"
}

# Before PowerShell 7, $? is true after (command), whatever the command did. This gives the
# brackets that can go from a statement with no other change to its meaning.
function Get-StarprovBrackets($node, [bool]$assigned) {
    switch ($node.GetType().Name) {
        AssignmentStatementAst { Get-StarprovBrackets $node.Right $true }
        PipelineAst { if ($node.PipelineElements.Count -eq 1) { Get-StarprovBrackets $node.PipelineElements[0] $assigned } }
        CommandExpressionAst { if (!$node.Redirections.Count) { Get-StarprovBrackets $node.Expression $assigned } }
        ParenExpressionAst {
            if ($node.Pipeline -is [Management.Automation.Language.PipelineAst]) {
                $node
                Get-StarprovBrackets $node.Pipeline $assigned
            }
        }
        { $_ -in 'SubExpressionAst', 'ArrayExpressionAst' } {
            $inner = $node.SubExpression.Statements
            if (!$assigned -and $inner.Count -eq 1 -and $inner[0] -is [Management.Automation.Language.PipelineAst]) {
                $node
                Get-StarprovBrackets $inner[0] $assigned
            }
        }
    }
}

# Turns the brackets of such an expression into comments. Each end of a comment comes before, and
# each start after, whatever else is inserted at its place.
function Hide-StarprovBrackets($node, $insertions) {
    $start, $end = $node.Extent.StartOffset, $node.Extent.EndOffset
    $inside = $start + $node.Extent.Text.IndexOf('(') + 1
    $insertions[$start] += ' <#'
    $insertions[$inside] = '#> ' + $insertions[$inside]
    $insertions[$end - 1] += ' <#'
    $insertions[$end] = '#> ' + $insertions[$end]
}

# Gives the text to insert at each offset.
function Get-StarprovInsertions($tree) {
    $insertions, $hidden = @{}, @{}
    foreach ($block in $tree.FindAll({ $args[0].GetType().Name -in 'StatementBlockAst', 'NamedBlockAst' }, $true)) {
        foreach ($statement in $block.Statements) {
            $brackets = if ($statement.Extent.Text.EndsWith(')')) { Get-StarprovBrackets $statement $false }
            if ($brackets -and (Test-StarprovHandled $statement) -and (Test-StarprovCode $statement)) {
                foreach ($node in $brackets) { $hidden[$node.Extent.StartOffset] = $node }
            }
            $commands = @(Get-StarprovCommands $statement)
            $operands = @(if ($statement.Extent.Text.Contains('(')) { Get-StarprovOperands $statement $false })
            if (!($commands + $operands) -or !(Test-StarprovCode $statement)) { continue }
            # PowerShell waits for a windowed program only if its output goes on to another command.
            if ($commands -and $commands[-1].GetCommandName() -match '(^|[\\/])(msiexec|wusa)(\.exe)?$') { $insertions[$commands[-1].Extent.EndOffset] += ' | Write-Output' }
            if (Test-StarprovHandled $statement) { continue }
            # After --% the rest of a line belongs to the program, so that check needs a line of its own.
            if ($statement.Extent.Text -match '--%.*\z') { $insertions[$statement.Extent.EndOffset] += "`n" }
            $insertions[$statement.Extent.EndOffset] += (Get-StarprovCheck $commands) + (Get-StarprovCheck $operands -operands)
        }
    }
    foreach ($node in $hidden.Values) { Hide-StarprovBrackets $node $insertions }
    $insertions
}

function Add-StarprovChecks([string]$source) {
    $mistakes = $null
    $tree = [Management.Automation.Language.Parser]::ParseInput($source, [ref]$null, [ref]$mistakes)
    if ($mistakes) {
        $place = $mistakes[0].Extent.StartScriptPosition
        throw "$($mistakes[0].Message)`nat line $($place.LineNumber): $($place.Line.Trim())"
    }
    $insertions = Get-StarprovInsertions $tree
    $text, $at = [Text.StringBuilder]::new(), 0
    foreach ($offset in [Collections.Generic.SortedSet[int]]::new([int[]]@($insertions.Keys))) {
        $null = $text.Append($source.Substring($at, $offset - $at)).Append($insertions[$offset])
        $at = $offset
    }
    $text.Append($source.Substring($at)).ToString()
}
