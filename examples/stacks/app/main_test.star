"""These need no cloud, state or database: starprov test app"""

VARS = {"env": "staging", "bucket": "b", "account": "1", "key_file": "key.pem", "admin_password": "stand-in-1", "role_password": "stand-in-2"}

def plan_app(env = "staging", block = "10.1.0.0/24", account = "1"):
    return plan("main.star", vars = VARS, mocks = {
        "data.outputs.network": {"env": env, "vpc_id": "vpc-1", "block": block},
        "data.aws_caller_identity.current": {"account_id": account},
    })

def test_the_group_is_in_the_network():
    assert.eq(plan_app().resource("aws_security_group.web").arguments["vpc_id"], "vpc-1")

def test_another_environment_or_account_is_refused():
    assert.fails(lambda: plan_app(env = "production"), "that is the network of production")
    assert.fails(lambda: plan_app(account = "2"), "are for the account 2, not 1")

def test_an_inner_port_is_never_public():
    assert.fails(lambda: plan_app(block = "0.0.0.0/0"), "port 8080 is open to the world")
