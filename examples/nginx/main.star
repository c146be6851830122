# Takes over nginx servers that were set up by hand, on Debian or Ubuntu machines where you may sudo.
# On a blank machine it sets one up. hosts.yaml names the machines and the team; change it to name yours.
#
#     starprov plan --live --var-file hosts.yaml    # shows only where a server differs from this script
#     starprov apply --live --var-file hosts.yaml   # reloads only those that did
#
# Add someone to the team and apply, and they can log in. Delete the line and apply, and their account goes.
# An account that was there before stays, and the plan says so.
#
#     starprov apply --var-file hosts.yaml --var release=1.1   # lacks its health page
#     starprov apply --var-file hosts.yaml --var release=1.2
#
# Release 1.1 fails on the first server, which goes back to the last good one. The others never get it.

load("@std//packages.star", "package")
load("@std//systemd.star", "service")
load("@std//users.star", "authorized_keys", "user")

login = var("login", type = "dict", help = "Arguments of ssh(...), such as user")
team = var("team", type = "dict", help = "A public key for each name")
release = var("release", default = "1.0", help = "A folder in releases/")

CURRENT = "/srv/shop/current"
LAST_GOOD = "/srv/shop/good"

def _link(host, name, target):
    found = host.stat(name)
    host.own("link " + name, remote_exec(argv = ["rm", "-f", "--", name]), made = not found)
    if not found or found.target != target:
        host.do(remote_exec(argv = ["ln", "-sfn", "--", target, name]))

link = operation(_link)

def _roll_back(host):
    good = host.stat(LAST_GOOD)
    if good:
        host.do(link(CURRENT, good.target))
        print("back on " + good.target)

roll_back = operation(_roll_back)

one_at_a_time = rollout(batch = 1)

def server(name, address):
    web = instance(name, ssh(address, **login), identity = name)
    web.provision("team", prune = True, steps = [
        [user(person, shell = "/bin/bash"), authorized_keys(person, key)]
        for person, key in team.items()
    ])
    web.provision("nginx", prune = True, steps = [
        package("nginx", "curl"),
        service("nginx", enabled = True),
        file(
            "/etc/nginx/conf.d/shop.conf",
            content = template("shop.conf.tmpl", address = web.host),
            sudo = True,
            notify = service("nginx", state = "reloaded"),
        ),
    ])
    web.provision("release", prune = True, rollout = one_at_a_time, rescue = roll_back(sudo = True), steps = [
        file("/srv/shop/releases/" + release, source = "releases/" + release, sudo = True),
        link(CURRENT, "releases/" + release, sudo = True),
        remote_exec(argv = ["curl", "-fsS", "--retry", "5", "--retry-connrefused", "http://%s:8080/health" % web.host], read_only = True),
        link(LAST_GOOD, "releases/" + release, sudo = True),
    ])

for name, address in var("servers", type = "dict", help = "An address for each name").items():
    server(name, address)
