package steps

import (
	"strings"
	"testing"

	"github.com/starprov/starprov/internal/testenv/ps51"
)

func TestCommandsSuitWindowsPowerShell(t *testing.T) {
	var dialect windows
	scripts := map[string]string{}
	for name, lines := range map[string][]string{
		"condition":  dialect.condition([]string{"$true"}),
		"pathExists": dialect.pathExists("", "").Lines,
		"connects":   dialect.connects("h", 1).Lines,
		"portOpen":   dialect.portOpen(1).Lines,
		"withPath":   dialect.withPath("", "$true").Lines,
		"remove":     dialect.removeMatching("", "", 1, "").Lines,
		"bootID":     dialect.bootID().Lines,
		"restart":    dialect.restart().Lines,
		"prune":      {removeOnWindows},
	} {
		scripts[name] = strings.Join(lines, "\n")
	}
	ps51.Check(t, scripts)
}
