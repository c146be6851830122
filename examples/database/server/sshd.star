"""Hardens OpenSSH's server, without locking the login out."""

load("@std//files.star", "line_in_file")
load("@std//systemd.star", "service")

# The first value that sshd reads wins, so this sorts before what cloud-init leaves.
_DROP_IN = "/etc/ssh/sshd_config.d/00-hardening.conf"

_HARDENED = {
    "PasswordAuthentication": "no",
    "KbdInteractiveAuthentication": "no",
    "PermitRootLogin": "no",
    "X11Forwarding": "no",
    "MaxAuthTries": 4,
}

def _check_way_in(host, settings):
    login = host.facts.user
    if login == "root" and settings["PermitRootLogin"] == "no":
        fail('this would lock root out; log in as another user, or give settings = {"PermitRootLogin": "prohibit-password"}')
    keys = host.read(host.facts.home + "/.ssh/authorized_keys")
    if settings["PasswordAuthentication"] == "no" and not (keys or "").strip():
        fail("this would lock %s out, who has no authorized key" % login)

def _harden_sshd(host, settings = {}):
    """Turns off passwords and root's login. settings adds keywords of sshd_config, or overrides those."""
    settings = _HARDENED | settings
    _check_way_in(host, settings)
    lines = ["%s %s" % setting for setting in settings.items()]
    tested = host.ask(["/usr/sbin/sshd", "-t"] + ["-o" + line for line in lines])
    if tested.exit_code != 0:
        fail("sshd refuses these settings: " + tested.stderr)
    reload = service("ssh" if host.facts.os_family == "Debian" else "sshd", state = "reloaded")
    host.do([
        file(_DROP_IN, content = "\n".join(lines) + "\n", mode = "0644", notify = reload),
        line_in_file("/etc/ssh/sshd_config", "Include /etc/ssh/sshd_config.d/*.conf", before = "^[A-Za-z]", notify = reload),
    ])

harden_sshd = operation(_harden_sshd)
