terraform {
  required_providers {
    aws = { source = "hashicorp/aws", version = "~> 6.46" }
  }
}

provider "aws" {
  region = "us-east-1"
}

variable "ami" { type = string }
variable "subnet_id" { type = string }
variable "key_name" { type = string }
variable "key_file" { type = string }
variable "user" { type = string }
variable "port" { type = number }

resource "aws_instance" "node" {
  count         = 3
  ami           = var.ami
  instance_type = "t3.micro"
  subnet_id     = var.subnet_id
  key_name      = var.key_name
  tags          = { Name = "node${count.index}" }

  connection {
    host        = self.private_ip
    port        = var.port
    user        = var.user
    private_key = file(var.key_file)
  }

  provisioner "remote-exec" {
    inline = [
      "echo ${self.private_ip} >> me",
      "echo ${join(",", aws_instance.node[*].private_ip)} > peers",
    ]
  }
}

output "peers" {
  value = join(",", aws_instance.node[*].private_ip)
}
