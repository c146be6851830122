package hint

import (
	"slices"
	"strings"

	"github.com/starprov/starprov/internal/tfaddress"
)

// fromTerraform returns the pattern for what a Terraform address means among addresses, or "".
func fromTerraform(written string, addresses []string) string {
	ours := tfaddress.Guess(written)
	startsOne := func(start string) bool {
		return slices.ContainsFunc(addresses, func(address string) bool { return strings.HasPrefix(address+"/", start) })
	}
	switch {
	case ours == written:
	case startsOne(ours + "/"):
		return ours
	case startsOne(ours + "-"):
		return ours + "-*"
	}
	return ""
}
