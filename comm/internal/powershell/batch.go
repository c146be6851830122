package powershell

import "strings"

const (
	batchCheck = "if %errorlevel% neq 0 exit /b %errorlevel%"
	// batchReset is the idiom that sets the status to zero, which echo and most built-ins leave alone.
	batchReset = "(call )"
)

// checkedBatch makes of text a batch file that stops at the first command that fails. A block in
// parentheses counts as one command, and a command is not checked if the next looks at its status.
func checkedBatch(text string) string {
	commands := batchCommands(text)
	readsStatus := func(i int) bool {
		return i < len(commands) && strings.Contains(strings.ToLower(commands[i]), "errorlevel")
	}
	lines := []string{"@echo off"}
	for i, command := range commands {
		lines = append(lines, command)
		switch {
		case readsStatus(i + 1), strings.HasPrefix(strings.TrimSpace(command), ":"):
		case readsStatus(i):
			lines = append(lines, batchReset)
		default:
			lines = append(lines, batchCheck)
		}
	}
	return strings.Join(append(lines, "exit /b 0\n"), "\n")
}

// batchCommands splits text at the line ends that are neither escaped nor inside a block.
func batchCommands(text string) []string {
	var commands, open []string
	depth := 0
	for line := range strings.Lines(text) {
		line = strings.TrimRight(line, "\r\n")
		trimmed := strings.TrimSpace(line)
		word, _, _ := strings.Cut(strings.ToLower(strings.TrimPrefix(trimmed, "@")), " ")
		if len(open) == 0 && (trimmed == "" || word == "rem" || strings.HasPrefix(word, "::")) {
			continue
		}
		open = append(open, line)
		if depth > 0 || word == "if" || word == "for" || strings.HasPrefix(word, "(") || strings.HasSuffix(trimmed, "(") && word != "echo" {
			depth = max(0, depth+openedParentheses(line))
		}
		if carets := len(line) - len(strings.TrimRight(line, "^")); depth == 0 && carets%2 == 0 {
			commands, open = append(commands, strings.Join(open, "\n")), nil
		}
	}
	if len(open) > 0 {
		commands = append(commands, strings.Join(open, "\n"))
	}
	return commands
}

func openedParentheses(line string) (opened int) {
	quoted := false
	for i := 0; i < len(line); i++ {
		switch c := line[i]; {
		case c == '"':
			quoted = !quoted
		case quoted:
		case c == '^':
			i++
		case c == '(':
			opened++
		case c == ')':
			opened--
		}
	}
	return opened
}
