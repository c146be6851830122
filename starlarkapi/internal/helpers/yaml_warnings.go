package helpers

import (
	"fmt"

	"go.yaml.in/yaml/v3"

	"github.com/starprov/starprov/internal/yamlword"
	"github.com/starprov/starprov/runtime"
	"github.com/starprov/starprov/starlarkapi/internal/eval"
)

// warnOfAmbiguity warns of the values that a variable file would refuse. It quotes none, since one may be a password.
func warnOfAmbiguity(c *eval.Call, node *yaml.Node) {
	warn := func(fault, hint string) {
		c.Eval.Warn(&runtime.Diagnostic{Pos: c.Pos, Summary: fmt.Sprintf("yaml.decode: line %d: %s", node.Line, fault), Hint: hint})
	}
	switch {
	case node.Kind != yaml.ScalarNode:
		for i, child := range node.Content {
			if node.Kind != yaml.MappingNode || i%2 == 1 {
				warnOfAmbiguity(c, child)
			}
		}
	case node.Style != 0:
	case yamlword.IsOldBoolean(node.Value):
		warn("this is read as text, though it is a boolean in YAML 1.1", "write true or false for a boolean, and put text in quotes")
	case yamlword.IsOtherNumber(node):
		warn("this could be text or a number, and as a number it does not stay as it is written",
			"put text in quotes; write a number in decimal, with no sign +, exponent or needless zero")
	}
}
