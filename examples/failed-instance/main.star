# An instance that does not become ready in time is not left behind: its id is recorded, and the next
# apply replaces it, or a destroy deletes it.
#
#   starprov apply --var ami=AMI --var patience=1s     # fails
#   starprov apply --var ami=AMI                       # replaces it

aws = provider("hashicorp/aws", version = "~> 6.46", region = var("region", default = "us-east-1"))

server = aws.instance(
    "server",
    ami = var("ami"),
    instance_type = "t3.micro",
    timeouts = {"create": var("patience", default = "10m", help = "How long the instance may take to start")},
)

output("id", server.id)
