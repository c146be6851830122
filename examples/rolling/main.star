# A rolling deployment: render a configuration, upload it, restart the service only where something
# changed, one machine at a time, and stop at the first that does not come back healthy.
#
#     starprov apply examples/rolling
#     starprov apply examples/rolling --var workers=8    # restarts each machine in turn
#     starprov apply examples/rolling --var workers=0    # the service refuses this; only web0 goes down
#     starprov destroy examples/rolling                  # stops the services
#
# For real machines, write instance(name, ssh(address)) instead of loopback.instance(name).

workers = var("workers", default = 4, help = "how many workers each service starts")
one_at_a_time = rollout(batch = 1, max_failures = 0)

for name in ["web0", "web1", "web2"]:
    node = loopback.instance(name)

    files = node.provision("files", [
        file("service.sh", source = "service.sh"),
        file("service.conf", content = template("service.conf.tmpl", name = name, workers = workers)),
    ])

    # The trigger stands for the latest run of `files`. So a restart that is held back today is
    # still owed at the next apply, although the files are by then in place.
    node.provision("restart", triggers = {"files": files}, rollout = one_at_a_time, steps = [
        remote_exec("sh service.sh restart"),
        wait_for(command = "sh service.sh health", timeout = "30s"),
        remote_exec("sh service.sh stop", when = "destroy"),
    ])
