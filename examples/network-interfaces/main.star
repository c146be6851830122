# Two groups of two EC2 instances, each on a network interface of its own with three addresses.
# mistake.star shares an interface between instances, and the plan refuses it.
#
#   starprov apply --var ami=AMI --var subnet_id=SUBNET --var subnet_cidr=10.0.1.0/24

aws = provider("hashicorp/aws", version = "~> 6.46", region = var("region", default = "us-east-1"))

ami = var("ami")
subnet_id = var("subnet_id")
subnet_cidr = var("subnet_cidr")

def group(first_host):
    addresses = []
    for i in range(2):
        interface = aws.network_interface(
            "nic%d" % i,
            subnet_id = subnet_id,
            private_ips = [cidr.host(subnet_cidr, first_host + 3 * i + n) for n in range(3)],
        )
        aws.instance(
            "node%d" % i,
            ami = ami,
            instance_type = "t3.small",
            primary_network_interface = {"network_interface_id": interface.id},
        )
        addresses.append(interface.private_ips)
    return {"addresses": addresses}

for name, first_host in [("blue", 10), ("green", 20)]:
    output(name, module(name, group, first_host = first_host).addresses)
