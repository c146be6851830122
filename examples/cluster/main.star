# Three machines, each of which ends up holding its own id and the addresses of all three.
#
#     starprov apply examples/cluster
#
# The machines are loopback instances: SSH servers on this computer, so no host or account is needed.

nodes = [loopback.instance("zk%d" % i) for i in range(3)]

# No address is known until apply. Starlark works on them all the same.
peers = ",".join([node.private_ip for node in nodes])

# Each task reads every machine, its own included, so the three run together as a group.
for i, node in enumerate(nodes):
    node.provision("cluster", [
        file("myid", content = "%d\n" % (i + 1)),
        file("peers", content = peers + "\n"),
        remote_exec("cat myid peers"),
    ])

output("peers", peers)
