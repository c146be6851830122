# Every file and command reaches its own host, in whatever order the machines come up.
#
#     starprov apply --var 'hosts=["web1.example.com", "web2.example.com"]' --var user=deploy
#
# It writes the files starprov-name and starprov-ran in each login's home.

hosts = var("hosts", type = "list", help = "The machines' addresses")

login = dict(
    user = var("user", default = "") or None,
    port = var("port", default = 22),
    private_key_file = var("key_file", default = "") or None,
)

def launch(i, host):
    """Stands in for a cloud, which tells a machine's address after a random delay."""
    return null_resource("launch%d" % i).provision("boot", [
        local_exec(
            ["sleep 0.$(od -An -N2 -tu2 /dev/urandom | tr -d ' ' | tail -c 3)", 'echo "$ADDRESS"'],
            env = {"ADDRESS": host},
        ),
    ]).stdout

# One list of all the addresses. It is never read half made: an item is known once all are.
addresses = ",".join([launch(i, host) for i, host in enumerate(hosts)]).split(",")

for i in range(len(hosts)):
    name = "node%d" % i
    instance(name, ssh(addresses[i], **login), provision = [
        file("starprov-name", content = name + "\n"),
        remote_exec("echo %s found $(cat starprov-name) >> starprov-ran" % name),
    ])
