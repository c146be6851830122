package cli

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/spf13/pflag"
)

// The last part of docs/command.md is made from the command table. STARPROV_TEST_UPDATE=1 rewrites it.
func TestCommandReference(t *testing.T) {
	const marker = "<!-- What follows is generated from the commands' own descriptions. -->\n"
	path := filepath.Join("..", "..", "..", "docs", "command.md")
	page, err := os.ReadFile(path)
	if err != nil {
		t.Fatal(err)
	}
	written, generated, _ := strings.Cut(string(page), marker)
	want := commandReference()
	if os.Getenv("STARPROV_TEST_UPDATE") != "" {
		if err := os.WriteFile(path, []byte(written+marker+want), 0o644); err != nil {
			t.Fatal(err)
		}
	} else if generated != want {
		t.Error("docs/command.md is out of date: run STARPROV_TEST_UPDATE=1 go test ./cmd/starprov/cli -run TestCommandReference")
	}
}

// commandReference lists the commands, and then each flag once with the commands that take it.
func commandReference() string {
	var text strings.Builder
	text.WriteString("\n## Commands\n\n| Command | Does |\n|---|---|\n")
	var rows []string
	takenBy := map[string][]string{}
	for _, cmd := range commands() {
		fmt.Fprintf(&text, "| `%s` | %s. |\n", strings.TrimSpace(cmd.name+" "+cmd.operands), cmd.summary)
		flags := newFlagSet()
		cmd.define(flags)
		flags.VisitAll(func(flag *pflag.Flag) {
			placeholder, usage := pflag.UnquoteUsage(flag)
			row := fmt.Sprintf("| `%s` | %s |", strings.TrimSpace("--"+flag.Name+" "+placeholder), strings.ReplaceAll(usage, "|", `\|`))
			if takenBy[row] == nil {
				rows = append(rows, row)
			}
			takenBy[row] = append(takenBy[row], cmd.name)
		})
	}
	text.WriteString("\n## Flags\n\n| Flag | Does | Commands |\n|---|---|---|\n")
	for _, row := range rows {
		names := strings.Join(takenBy[row], ", ")
		if family := "state " + strings.Join(nextWords("state"), ", state "); strings.Contains(names, family) {
			names = strings.Replace(names, family, "state", 1)
		}
		fmt.Fprintf(&text, "%s %s |\n", row, names)
	}
	return text.String()
}
