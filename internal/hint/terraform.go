package hint

import (
	"slices"
	"strings"

	"github.com/starprov/starprov/internal/tfaddress"
)

// fromTerraform is the hint for an address that is written as in Terraform, or "".
func fromTerraform(written string, addresses []string) string {
	ours := tfaddress.Guess(written)
	switch {
	case ours == written:
		return ""
	case startsOne(ours+"/", addresses):
		return "did you mean " + ours + "?"
	}
	return Instances(ours, addresses)
}

// Instances is the hint for a block's address, where addresses has one for each of its keys. It is "" if it has none.
func Instances(block string, addresses []string) string {
	if !startsOne(tfaddress.Instance(block, ""), addresses) {
		return ""
	}
	return "did you mean " + block + "-*?"
}

func startsOne(start string, addresses []string) bool {
	return slices.ContainsFunc(addresses, func(address string) bool { return strings.HasPrefix(address+"/", start) })
}
