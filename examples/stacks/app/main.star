# The application of one environment: a security group in ../network's VPC, and roles in its database,
# which are made through its bastion. See docs/stacks.md.
#
#   export STARPROV_VAR_admin_password=... STARPROV_VAR_role_password=...
#   starprov plan app --var env=staging --out reviewed.plan
#   starprov show reviewed.plan --markdown > comment.md
#   starprov apply app --plan reviewed.plan

load("../rules.star", "enforce")

PUBLIC_PORTS = [443]
INNER_PORTS = [8080]
ROLES = ["shop"]

env = var("env", choices = ["staging", "production"])
bucket = var("bucket")
state("s3://%s/%s/app" % (bucket, env))

network = outputs("s3://%s/%s/network" % (bucket, env))
require(network.env == env, "that is the network of " + network.env)

aws = provider("hashicorp/aws", version = "~> 6.46", region = var("region", default = "us-east-1"))
enforce(aws, var("account"))

def allow(ports, block):
    return [{"protocol": "tcp", "from_port": port, "to_port": port, "cidr_blocks": [block]} for port in ports]

aws.security_group("web", vpc_id = network.vpc_id, ingress = allow(PUBLIC_PORTS, "0.0.0.0/0") + allow(INNER_PORTS, network.block))

bastion = ssh(network.bastion_host, port = network.bastion_port, user = var("user", default = "ubuntu"), private_key_file = var("key_file"))
database = tunnel(bastion, network.database_host, network.database_port)
pg = provider(
    "cyrilgdn/postgresql",
    host = database.host,
    port = database.port,
    username = var("admin", default = "postgres"),
    password = var("admin_password", secret = True),
    sslmode = var("sslmode", default = "require"),
)

role_password = var("role_password", secret = True)
for role in ROLES:
    pg.role(role, login = True, password = role_password, arguments = {"name": role + "_" + env})
