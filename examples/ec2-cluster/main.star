# Three EC2 instances, each of which is told the private addresses of all three. Terminate one, and
# the next apply recreates only that one, and tells the others its new address.
#
#   starprov apply --var ami=AMI --var subnet_id=SUBNET --var key_name=KEY_PAIR --var key_file=KEY.pem
#
# Run it from a machine that can reach the subnet over SSH.

aws = provider("hashicorp/aws", version = "~> 6.46", region = var("region", default = "us-east-1"))

ami = var("ami")
subnet_id = var("subnet_id")
key_name = var("key_name", help = "The EC2 key pair to install")
key_file = var("key_file", help = "The private key of that pair")
user = var("user", default = "ubuntu")
port = var("port", default = 22)

nodes = [
    aws.instance(
        "node%d" % i,
        ami = ami,
        instance_type = "t3.micro",
        subnet_id = subnet_id,
        key_name = key_name,
        tags = {"Name": "node%d" % i},
        connection = lambda self: ssh(self.private_ip, port = port, user = user, private_key_file = key_file),
    )
    for i in range(3)
]
peers = ",".join([node.private_ip for node in nodes])

for i, node in enumerate(nodes):
    node.provision("install", [remote_exec("echo node%d >> installed" % i)])
    node.provision("join", [file("peers", content = peers + "\n")])

output("peers", peers)
output("first", nodes[0].id)
