"""What every stack of the shop must keep to."""

def only_https_is_public(change):
    """Refuses a rule that opens any other port than 443 to the world."""
    if change.type != "aws_security_group" or not change.after:
        return
    for rule in change.after["ingress"]:
        is_https = rule["from_port"] == 443 and rule["to_port"] == 443
        if not is_https and "0.0.0.0/0" in (rule["cidr_blocks"] or []):
            fail("port %d is open to the world" % rule["from_port"])

def enforce(aws, account):
    """Declares the policy, and the guard against another account, which it returns."""
    policy(only_https_is_public)
    found = aws.data.caller_identity("current").account_id
    return require(found == account, "these credentials are for the account %s, not %s" % (found, account))
