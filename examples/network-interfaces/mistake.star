# Each group puts both its instances on one network interface. AWS would launch one of them and fail
# the other; `starprov plan mistake.star` refuses before the interface even exists.

aws = provider("hashicorp/aws", version = "~> 6.46", region = var("region", default = "us-east-1"))

ami = var("ami")
subnet_id = var("subnet_id")

def group(interface_id):
    for i in range(2):
        aws.instance(
            "node%d" % i,
            ami = ami,
            instance_type = "t3.small",
            primary_network_interface = {"network_interface_id": interface_id},
        )

for name in ["blue", "green"]:
    module(name, group, interface_id = aws.network_interface(name, subnet_id = subnet_id).id)
