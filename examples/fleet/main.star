# One script for two Ansible inventories: a balancer (HAProxy) before web hosts (Python), on Debian or Ubuntu
# machines where you may sudo. Change staging/hosts.ini and production/hosts.yml to name yours.
#
#     export ANSIBLE_VAULT_PASSWORD_FILE=example-password   # keep a real one out of git
#     starprov apply --var env=staging
#     starprov apply --var env=production
#     starprov apply --var env=production --limit '!web3'   # while web3 is down
#     starprov apply --var env=production --only release

load("@std//packages.star", "package")
load("@std//users.star", "user")

env = var("env", help = "staging or production")
state(".starprov/%s.db" % env)
inv = inventory(env)

# One host goes first. If it comes up healthy, the others follow, half at a time.
canary_first = rollout(batch = [1, "50%"])

def release(web):
    web.provision("install", [package("python3", "curl"), user("site", system = True)])
    return web.provision("release", rollout = canary_first, steps = [
        file("/opt/site", source = "app", delete = True, sudo = True),
        file("/etc/site/site.ini", content = jinja("templates/site.ini.j2", **web.vars), owner = "site", sudo = True),
        remote_exec("sh /opt/site/control.sh restart", sudo = True),
        remote_exec("curl -fsS %s/health" % web.vars.site_url, name = "health check", retries = 3),
        remote_exec("sh /opt/site/control.sh stop", sudo = True, when = "destroy"),
    ])

releases = [release(web) for web in inv.select("web")]

for balancer in inv.select("balancers"):
    balancer.provision("haproxy", [package("haproxy", "curl")])
    balancer.provision("balance", depends_on = releases, steps = [
        file(
            "/etc/haproxy/haproxy.cfg",
            content = jinja("templates/haproxy.cfg.j2", **balancer.vars),
            validate = 'haproxy -c -f "$1"',
            sudo = True,
        ),
        remote_exec("service haproxy restart", sudo = True),
        wait_for(command = "curl -fsS http://%s/health" % balancer.vars.ansible_host, timeout = "1m"),
        remote_exec("service haproxy stop", sudo = True, when = "destroy"),
    ])

output("urls", ["http://%s/" % balancer.vars.ansible_host for balancer in inv.groups["balancers"]])
