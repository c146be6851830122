"""systemd's units."""

load("internal/step.star", "choice", "run", "script", "word")

_SCRIPT = script("report.sh", "service.sh")

def _service(name, state, enabled, unit_file, options):
    return run(_SCRIPT, "service " + name, {
        "NAME": name,
        "STATE": choice("state", state, "started", "stopped", "restarted", "reloaded", None),
        "ENABLED": choice("enabled", enabled, True, False, None),
        "UNIT_FILE": unit_file,
    }, options, sudo = True)

def _name(name):
    return word("unit name", name, ":_.@-\\")

def service(name, state = "started", enabled = None, **options):
    """Starts, stops, enables or disables a unit that the host has.

    Args:
      name: a unit; ".service" may be left out.
      state: "started", "stopped" or None; "restarted" and "reloaded" act whenever the task runs.
      enabled: whether it starts at boot; None leaves that as it is.
    """
    return _service(_name(name), state, enabled, "", options)

def _unit_file(name):
    if name.rpartition(".")[2] not in ("service", "socket", "timer", "path", "mount", "automount", "target", "slice", "swap"):
        name += ".service"
    return "/etc/systemd/system/" + name

def unit(name, content, state = "started", enabled = True, **options):
    """Installs a unit file, and restarts the unit if it runs with another text.

    Args:
      name: the unit; ".service" may be left out.
      content: the unit file's text.
      state: as for service().
      enabled: as for service().
    """
    name = _name(name)
    unit_file = compute(_unit_file, name)
    shared = {key: value for key, value in options.items() if key not in ("name", "env")}
    return [
        file(unit_file, content = content, **({"sudo": True} | shared)),
        _service(name, state, enabled, unit_file, options),
    ]
