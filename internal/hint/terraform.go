package hint

import (
	"regexp"
	"slices"
	"strings"
)

var (
	terraformKey    = regexp.MustCompile(`\[(\d+|"[^"]*")\]`)
	terraformModule = regexp.MustCompile(`module\.([\w-]+(?:\[[^]]*\])?)(?:\.|$)`)
	notInAName      = strings.NewReplacer("/", "_", ":", "_", "*", "_", "?", "_", "[", "_")
)

// fromTerraform returns the pattern for what a Terraform address means among addresses, or "".
func fromTerraform(written string, addresses []string) string {
	ours := strings.TrimSuffix(terraformModule.ReplaceAllString(written, "$1/"), "/")
	ours = terraformKey.ReplaceAllStringFunc(ours, func(key string) string { return "-" + notInAName.Replace(strings.Trim(key, `[]"`)) })
	ours = strings.Replace(ours, "terraform_data.", "null_resource.", 1)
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
