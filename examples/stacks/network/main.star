# The network of one environment, and its bastion. ../app reads its outputs. See docs/stacks.md.
#
#   export STARPROV_VAR_bucket=... STARPROV_VAR_account=... STARPROV_VAR_key_file=KEY.pem
#   starprov apply network --var env=staging --var ami=AMI --var key_name=KEY_PAIR --var office=CIDR --var database_host=NAME

load("../rules.star", "enforce")

env = var("env", choices = ["staging", "production"])
state("s3://%s/%s/network" % (var("bucket"), env))

aws = provider("hashicorp/aws", version = "~> 6.46", region = var("region", default = "us-east-1"))
right_account = enforce(aws, var("account"))

block = var("block", default = {"staging": "10.1.0.0/24", "production": "10.2.0.0/24"}[env])
ssh_port = var("ssh_port", default = 22)

vpc = aws.vpc("main", cidr_block = block, tags = {"Name": env}, depends_on = [right_account])
subnet = aws.subnet("public", vpc_id = vpc.id, cidr_block = block, map_public_ip_on_launch = True)
gateway = aws.internet_gateway("main", vpc_id = vpc.id)
route = aws.route("out", route_table_id = vpc.main_route_table_id, destination_cidr_block = "0.0.0.0/0", gateway_id = gateway.id)

from_office = aws.security_group("bastion", vpc_id = vpc.id, ingress = [
    {"protocol": "tcp", "from_port": ssh_port, "to_port": ssh_port, "cidr_blocks": [var("office", help = "Where SSH may come from")]},
], egress = [
    {"protocol": "-1", "from_port": 0, "to_port": 0, "cidr_blocks": [block]},
])
bastion = aws.instance(
    "bastion",
    ami = var("ami"),
    instance_type = "t3.micro",
    subnet_id = subnet.id,
    private_ip = cidr.host(block, var("bastion_number", default = 4)),
    vpc_security_group_ids = [from_office.id],
    key_name = var("key_name"),
    depends_on = [route],
)

output("env", env)
output("vpc_id", vpc.id)
output("block", block)
output("bastion_host", bastion[var("reach_by", default = "public_ip", choices = ["public_ip", "private_ip"])])
output("bastion_port", ssh_port)
output("database_host", var("database_host", help = "A PostgreSQL server that only this network can reach"))
output("database_port", var("database_port", default = 5432))
