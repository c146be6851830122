package source

import "strings"

// IsTerraformVariables reports whether a file's name is that of a file of values for Terraform's variables.
func IsTerraformVariables(name string) bool {
	return strings.HasSuffix(strings.TrimSuffix(name, ".json"), ".tfvars")
}
