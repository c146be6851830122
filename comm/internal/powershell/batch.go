package powershell

import (
	"regexp"
	"strings"
)

const (
	// batchCheck goes on after the statuses that mean success with a restart, and keeps them for the end.
	batchCheck = "if %errorlevel% neq 0 if %errorlevel% neq 1641 if %errorlevel% neq 3010 exit /b %errorlevel%\n" +
		"if %errorlevel% neq 0 set STARPROV_STATUS=%errorlevel%"
	// cmd never comes back from a batch file that is started without call. These notes let run.ps1
	// tell that from a proper end.
	batchGoesOn = `echo more >"%STARPROV_NOTE%"`
	batchMayEnd = `echo last >"%STARPROV_NOTE%"`
	// batchReset is the idiom that sets the status to zero, which echo and most built-ins leave alone.
	batchReset = "(call )"
)

// checkedBatch makes of text a batch file that stops at the first command that fails. A block in
// parentheses counts as one command, and a command is not checked if the next looks at its status.
func checkedBatch(text string) string {
	commands := batchCommands(text)
	readsStatus := func(text string) bool { return strings.Contains(strings.ToLower(text), "errorlevel") }
	lines, ends := []string{"@echo off", "set STARPROV_STATUS=0"}, regexp.MustCompile(`(?i)\bexit\b|\bgoto[\s:]*eof\b`)
	for i, command := range commands {
		if i == len(commands)-1 || ends.MatchString(command) {
			lines = append(lines, batchMayEnd, command)
		} else {
			lines = append(lines, batchGoesOn, command)
		}
		switch {
		case i+1 < len(commands) && readsStatus(opening(commands[i+1])), strings.HasPrefix(strings.TrimSpace(command), ":"):
		case readsStatus(command):
			lines = append(lines, batchReset)
		default:
			lines = append(lines, batchCheck)
		}
	}
	return strings.Join(append(lines, batchMayEnd, "exit /b %STARPROV_STATUS%\n"), "\n")
}

// opening returns the part of a command that comes before any program of it has run. In
// `make || exit /b %errorlevel%`, the status that the writer means is make's.
func opening(command string) string { return command[:strings.IndexAny(command+"\n", "&|\n")] }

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
