"""systemd's units."""

load("internal/step.star", "answer", "as_root", "choice", "run", "script", "word")

_LOOK = script("report.sh", "unit.sh", "unit_look.sh")
_SCRIPT = script("report.sh", "unit.sh", "service.sh")
_REMOVE = script("report.sh", "unit.sh", "unit_remove.sh")
_FOLDER = "/etc/systemd/system/"
_VENDOR_FOLDERS = ("/usr/lib/systemd/system/", "/lib/systemd/system/")
_STAMPS = "/var/lib/starprov/units/"

def service(name, state = "started", enabled = None, **options):
    """Starts, stops, enables or disables a unit that the host has.

    Args:
      name: a unit; ".service" may be left out.
      state: "started", "stopped" or None; "restarted" and "reloaded" act whenever the task runs.
      enabled: whether it starts at boot; None leaves that as it is.
    """
    return _service(_name(name), state, enabled, "", **as_root(options))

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
        _install(unit_file, content, **as_root(shared)),
        _service(name, state, enabled, unit_file, **as_root(options)),
    ]

def _name(name):
    return word("unit name", name, ":_.@-\\")

def _unit_file(name):
    if name.rpartition(".")[2] not in ("service", "socket", "timer", "path", "mount", "automount", "target", "slice", "swap"):
        name += ".service"
    return _FOLDER + name

def _plain_file(unit_file, content, **options):
    return file(unit_file, content = content, **options)

def _write(host, unit_file, content):
    name = unit_file.removeprefix(_FOLDER)
    is_new = not host.stat(unit_file) and not any([host.stat(folder + name) for folder in _VENDOR_FOLDERS])
    host.own("unit " + name, run(_REMOVE, "remove unit " + name, {"NAME": name, "UNIT_FILE": unit_file}, {}), made = is_new, path = unit_file)
    host.do(_plain_file(unit_file, content))

_install = operation(_write, plain = _plain_file)

def _plain_service(name, state, enabled, unit_file, **options):
    return run(_SCRIPT, "service " + name, {
        "NAME": name,
        "STATE": choice("state", state, "started", "stopped", "restarted", "reloaded", None),
        "ENABLED": choice("enabled", enabled, True, False, None),
        "UNIT_FILE": unit_file,
    }, options)

def _differs(host, name, state, enabled, unit_file):
    if unit_file and host.read(unit_file) != host.read(_STAMPS + unit_file.removeprefix(_FOLDER)):
        return True
    needs_reload, active, at_boot = answer(host, _LOOK, NAME = name).split(",")
    return (
        needs_reload == "yes" or
        (state == "started" and active != "active") or
        (state == "stopped" and active not in ("inactive", "failed")) or
        (enabled == True and at_boot not in ("enabled", "static", "indirect")) or
        (enabled == False and at_boot not in ("disabled", "masked", "static", "indirect"))
    )

def _ensure(host, name, state, enabled, unit_file):
    if state in ("restarted", "reloaded") or _differs(host, name, state, enabled, unit_file):
        host.do(_plain_service(name, state, enabled, unit_file))
    else:
        print("unchanged")

_service = operation(_ensure, plain = _plain_service)
