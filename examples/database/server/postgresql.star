"""PostgreSQL from its makers' repository, on Debian and Ubuntu."""

load("@std//files.star", "directory")
load("@std//packages.star", "package", "repository")
load("@std//system.star", "cron", "sysctl")
load("@std//systemd.star", "service")

_VERSION = 17
_BACKUPS = "/var/backups/postgresql"

_PGDG = {
    "url": "https://apt.postgresql.org/pub/repos/apt",
    "key": "https://www.postgresql.org/media/keys/ACCC4CF8.asc",
}

def _unit(version):
    return "postgresql@%d-main" % version

def _add_repository(host, source):
    host.do(repository("pgdg", **({"suites": host.facts.distribution_release + "-pgdg"} | source)))

add_repository = operation(_add_repository)

def _configure(host, version, settings):
    settings = {"shared_buffers": "%dMB" % (host.facts.memory_mb // 4)} | settings
    lines = ["%s = '%s'\n" % (name, str(value).replace("'", "''")) for name, value in settings.items()]
    path = "/etc/postgresql/%d/main/conf.d/server.conf" % version
    host.do(file(path, content = "".join(lines), mode = "0644", notify = service(_unit(version), state = "restarted")))

configure = operation(_configure)

def postgresql(listen, version = _VERSION, settings = {}, source = _PGDG, container = False):
    """Returns the steps that install a server and keep it running.

    Args:
      listen: the address that it listens on.
      version: its major version.
      settings: for postgresql.conf. shared_buffers is a quarter of the memory, unless it is given here.
      source: arguments of repository(...), as for a mirror.
      container: says that the kernel is not the host's to change, so its parameter is only written down.
    """
    return [
        add_repository(source, sudo = True),
        package("postgresql-%d" % version, "python3-psycopg2", "cron", recommends = False),
        sysctl("vm.swappiness", 1, now = not container),
        configure(version, {"listen_addresses": listen} | settings, sudo = True),
        service(_unit(version)),
    ]

def database(name, password, clients, version = None, backup_at = "30 2 * * *"):
    """Returns the steps that make a database, a user of that name who owns it, and a nightly dump.

    Args:
      clients: the network that the user may connect from.
      version: as for postgresql(...).
      backup_at: a schedule for cron.
    """
    version = version or _VERSION
    access = {
        "dest": "/etc/postgresql/%d/main/pg_hba.conf" % version,
        "contype": "host",
        "databases": name,
        "users": name,
        "address": clients,
        "method": "scram-sha-256",
    }
    dump = ["pg_dump", "--format=custom", "--file=%s/%s.dump" % (_BACKUPS, name), "--", name]
    return [
        ansible_module("community.postgresql.postgresql_user", {"name": name, "password": password}, sudo = "postgres"),
        ansible_module("community.postgresql.postgresql_db", {"name": name, "owner": name}, sudo = "postgres"),
        ansible_module("community.postgresql.postgresql_pg_hba", access, sudo = "postgres", notify = service(_unit(version), state = "reloaded")),
        directory(_BACKUPS, mode = "0700", owner = "postgres", sudo = True),
        cron("dump-" + name, backup_at, shell_quote(dump), user = "postgres"),
    ]
