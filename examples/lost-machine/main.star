# Losing one machine costs that machine, and the tasks that really depend on it.
#
#     starprov apply
#     rm -r "$(starprov output web1_folder)"
#     starprov apply
#
# The second apply makes web1 anew and installs it. The balancer's list names web1's id, so it is
# written again. Nothing runs on web0 or web2, and the balancer is not installed again.

install = remote_exec("echo installed >> history")

webs = [loopback.instance("web%d" % i, provision = [install]) for i in range(3)]

balancer = loopback.instance("balancer", provision = [install])

balancer.provision("backends", [
    file("backends", content = "".join(["%s %s\n" % (web.id, web.private_ip) for web in webs])),
    remote_exec("echo reloaded >> history"),
])

output("web1_folder", webs[1].dir)
