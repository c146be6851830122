# Three EC2 instances in HCL, whose provisioner reads the addresses of all three. Terraform refuses that
# as a cycle. Here a provisioner is a task of its own, which waits until every machine exists.
#
#   starprov apply --var ami=AMI --var subnet_id=SUBNET --var key_name=KEY_PAIR --var key_file=KEY.pem
#
# Run it from a machine that can reach the subnet over SSH.

cluster = terraform_module("", ".", inputs = {
    "ami": var("ami"),
    "subnet_id": var("subnet_id"),
    "key_name": var("key_name", help = "The EC2 key pair to install"),
    "key_file": var("key_file", help = "The private key of that pair"),
    "user": var("user", default = "ubuntu"),
    "port": var("port", default = 22),
})

output("peers", cluster.peers)
