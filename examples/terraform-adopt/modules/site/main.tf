variable "name" {
  type = string
}

variable "release" {
  type = string
}

resource "local_file" "page" {
  filename = "out/${var.name}.html"
  content  = templatefile("${path.module}/page.html.tftpl", { name = var.name, release = var.release })
}

resource "terraform_data" "publish" {
  input            = var.name
  triggers_replace = local_file.page.content_sha256

  provisioner "local-exec" {
    command = "echo published ${self.input} >> provisioned.log"
  }

  provisioner "local-exec" {
    when    = destroy
    command = "echo withdrew ${self.input} >> provisioned.log"
  }
}

output "page" {
  value = local_file.page.filename
}
