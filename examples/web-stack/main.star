# A load balancer (HAProxy), three application hosts (Python) and a database (Redis), on five Debian
# or Ubuntu machines where you may sudo. It installs packages and starts services on them.
# hosts.yaml names the machines; change it to name yours.
#
#     export STARPROV_VAR_db_password=...
#     starprov apply --var-file hosts.yaml
#     starprov apply --var-file hosts.yaml --var greeting=Howdy   # restarts one host at a time
#     starprov destroy --var-file hosts.yaml                      # stops the services
#
# If a change to app/ keeps the first host from starting, the other two go on serving the last release.

load("@std//packages.star", "package")
load("@std//users.star", "user")

login = var("login", type = "dict", help = "Arguments of ssh(...), such as user")
db_password = var("db_password", secret = True)
greeting = var("greeting", default = "Hello")

def machine(name, address):
    return instance(name, ssh(address, **login))

# The database.
db = machine("db", var("db"))
db.provision("install", [package("redis-server")])
db.provision("configure", [
    file(
        "/etc/redis/redis.conf",
        content = template("redis.conf.tmpl", address = db.host, password = json.encode(db_password)),
        owner = "redis",
        sudo = True,
    ),
    remote_exec("service redis-server restart", sudo = True),
    wait_for(port = 6379, timeout = "1m"),
    remote_exec("service redis-server stop", sudo = True, when = "destroy"),
])

# The application. A release reads db.host, so it waits until the database is up.
one_at_a_time = rollout(batch = 1)

def application(name, address):
    app = machine(name, address)
    settings = {"name": name, "address": app.host, "greeting": greeting, "db": db.host}
    app.provision("install", [package("python3-redis", "curl"), user("shop", system = True)])
    app.provision("release", rollout = one_at_a_time, steps = [
        file("/opt/shop", source = "app", delete = True, sudo = True),
        file("/etc/shop/settings.json", content = json.encode(settings, indent = 2) + "\n", sudo = True),
        file("/etc/shop/password", content = db_password, owner = "shop", sudo = True),
        remote_exec("sh /opt/shop/control.sh restart", sudo = True),
        remote_exec("curl -fsS http://%s:8080/health" % app.host, name = "health check", retries = 3),
        remote_exec("sh /opt/shop/control.sh stop", sudo = True, when = "destroy"),
    ])
    return app

apps = [application(name, address) for name, address in var("apps", type = "dict").items()]

# The balancer. Its configuration reads every application host, so it waits for all their tasks.
balancer = machine("balancer", var("balancer"))
url = "http://%s/" % balancer.host
balancer.provision("install", [package("haproxy", "curl")])
balancer.provision("configure", [
    file(
        "/etc/haproxy/haproxy.cfg",
        content = template("haproxy.cfg.tmpl", address = balancer.host, apps = [app.host for app in apps]),
        sudo = True,
    ),
    remote_exec(["haproxy -c -f /etc/haproxy/haproxy.cfg", "service haproxy restart"], sudo = True),
    wait_for(command = "curl -fsS %shealth" % url, timeout = "1m"),
    remote_exec("service haproxy stop", sudo = True, when = "destroy"),
])

output("url", url)
