# Runs the Terraform project in this folder as it stands. To take it over from Terraform or OpenTofu:
#
#   tofu init && tofu apply
#   starprov state import terraform.tfstate
#
# Then move to Starlark a piece at a time. step2.star takes the place of index.tf:
#
#   rm index.tf && mv step2.star main.star
#   starprov plan     # nothing to do

terraform_module("", ".")
