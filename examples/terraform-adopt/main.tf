terraform {
  required_providers {
    local  = { source = "hashicorp/local" }
    random = { source = "hashicorp/random" }
  }
}

variable "sites" {
  type    = set(string)
  default = ["blog", "shop"]
}

resource "random_pet" "release" {
  provisioner "local-exec" {
    command = "echo named ${self.id} >> provisioned.log"
  }
}

module "site" {
  source   = "./modules/site"
  for_each = var.sites

  name    = each.key
  release = random_pet.release.id
}

locals {
  pages = [for site in module.site : site.page]
}

output "pages" {
  value = local.pages
}
