# Hardens sshd and sets up PostgreSQL on Debian or Ubuntu machines where you may sudo, with the library in server/.
# hosts.yaml names the machines; change it to name yours. Database users come from Ansible's community.postgresql,
# so this machine needs Ansible.
#
#     starprov test                                   # the library's own tests, which need no host
#     export STARPROV_VAR_password=...
#     starprov plan --live --var-file hosts.yaml
#     starprov apply --var-file hosts.yaml

load("server/postgresql.star", "database", "postgresql")
load("server/sshd.star", "harden_sshd")

login = var("login", type = "dict", help = "Arguments of ssh(...), such as user")
password = var("password", secret = True, help = "That of the database user")
clients = var("clients", help = "The network that may connect, such as 10.0.0.0/24")
options = var("postgresql", default = {}, help = "Arguments of postgresql(...), such as version")

for name, address in var("servers", type = "dict", help = "An address for each name").items():
    db = instance(name, ssh(address, **login), identity = name)
    db.provision("sshd", [harden_sshd(sudo = True)], prune = True)
    db.provision("postgresql", postgresql(listen = address, **options))
    db.provision("shop", database("shop", password, clients, version = options.get("version")), prune = True)
