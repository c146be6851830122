package cli

import (
	"fmt"
	"io/fs"
	"regexp"
	"strings"

	"github.com/starprov/starprov/starlarkapi/std"
)

type stdFunction struct{ name, doc, help string }

// documentedFunction relies on @std being formatted.
var documentedFunction = regexp.MustCompile(`(?m)^def (([a-z]\w*)\(.*\)):\n    """((?s).*?)"""`)

// stdFunctions lists what scripts may load from @std.
func stdFunctions() (functions []stdFunction) {
	files, _ := fs.Glob(std.Files, "*.star") // embedded files can always be read
	for _, file := range files {
		text, _ := fs.ReadFile(std.Files, file)
		for _, match := range documentedFunction.FindAllStringSubmatch(string(text), -1) {
			signature := match[1]
			name := match[2]
			doc := strings.TrimSpace(strings.ReplaceAll(match[3], "\n    ", "\n"))
			functions = append(functions, stdFunction{name, doc, fmt.Sprintf("load(%q, %q)\n\n%s\n\n%s", "@std//"+file, name, signature, doc)})
		}
	}
	return functions
}
