"""systemd's units."""

load("files.star", "absent")
load("internal/step.star", "answer", "as_root", "choice", "command", "flag", "login_name", "run", "script", "text", "word")

_LOOK = script("report.sh", "unit.sh", "unit_look.sh")
_SCRIPT = script("report.sh", "unit.sh", "service.sh")
_REMOVE = script("report.sh", "unit_offline.sh", "unit.sh", "unit_remove.sh")
_RELOAD = script("report.sh", "unit.sh", "drop_in.sh")
_REMOVE_DROP_IN = script("unit_offline.sh") + _RELOAD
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
    checked = _name(name)
    unit_file = compute(_unit_file, checked)
    shared = {key: value for key, value in options.items() if key not in ("name", "env")}
    return [
        _install(unit_file, content, **as_root(shared)),
        _service(checked, state, enabled, unit_file, **as_root(options)),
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

def drop_in(unit, name, content = None, restart = True, state = "present", **options):
    """Overrides some of a unit's settings, in /etc/systemd/system/UNIT.d/NAME.conf, and reloads systemd.

    Args:
      content: the file's text, which starts with a section such as [Service].
      restart: restart the unit if it is running and the text has changed.
      state: "present" or "absent".
    """
    wanted = compute(_drop_in_text, content, choice("state", state, "present", "absent"))
    flag("restart", restart)
    return _drop_in(compute(_full_name, _name(unit)), word("name", name, "._-").removesuffix(".conf"), wanted, restart, **as_root(options))

def _full_name(name):
    return _unit_file(name).removeprefix(_FOLDER)

def _drop_in_text(content, state):
    if state == "absent":
        return None
    if not re.search(r"^(\s*[#;].*\n)*\s*\[", text("content", content, multiline = True)):
        fail("content must start with a section, such as [Service], or systemd ignores it")
    return content

def _ensure_drop_in(host, unit, name, content, restart):
    relative = "%s.d/%s.conf" % (unit, name)
    path, stamp = _FOLDER + relative, _STAMPS + relative
    variables = {"NAME": unit, "RESTART": flag("restart", restart)}
    is_stale = host.read(path) != content or host.read(stamp) != content
    undo = run(_REMOVE_DROP_IN, "remove drop-in " + relative, variables | {"UNIT_FILE": path}, {})
    host.own("drop-in " + relative, undo if content else None, made = not host.stat(path), path = path)
    host.do(file(path, content = content) if content else absent(path))
    if is_stale:
        host.do(run(_RELOAD, "reload systemd for " + unit, variables, {}))

    # The stamp is written last, so a run that fails in between still reloads next time.
    host.do(file(stamp, content = content, mode = "0600") if content else absent(stamp))

_drop_in = operation(_ensure_drop_in)

def timer(name, command, on_calendar, user = None, random_delay = None, persistent = True, **options):
    """Runs a command on a schedule, with the units NAME.service and NAME.timer.

    Args:
      command: text for sh, or a list of a program and its arguments. % and $ mean nothing to systemd here.
      on_calendar: such as "daily" or "Mon..Fri 02:30".
      user: root by default.
      random_delay: the most by which each run is put off, such as "15m".
      persistent: make up at boot for a run that was missed.
    """
    stem = _name(name).removesuffix(".timer")
    job = "[Service]\nType=oneshot\nExecStart=%s\n%s" % (compute(_command_line, command), compute(_line, "User", login_name("user name", user, required = False)))
    schedule = "[Timer]\nOnCalendar=%s\nPersistent=%s\n%s\n[Install]\nWantedBy=timers.target\n" % (
        word("on_calendar", on_calendar, " *.,:/~_+-"),
        flag("persistent", persistent),
        compute(_line, "RandomizedDelaySec", word("random_delay", random_delay, " .", required = False)),
    )
    return unit(stem + ".service", job, None, None, **options) + unit(stem + ".timer", schedule, **options)

def _line(key, value):
    return "%s=%s\n" % (key, value) if value else ""

def _quoted(argument):
    for plain, escaped in [("\\", r"\\"), ('"', r'\"'), ("%", "%%"), ("$", "$$"), ("\n", r"\n"), ("\r", r"\r")]:
        argument = argument.replace(plain, escaped)
    return '"%s"' % argument

def _command_line(command):
    if type(command) in ("list", "tuple"):
        argv = ["/usr/bin/env", "--"] + [text("an argument", item, required = False, multiline = True) for item in command or fail("command is empty")]
    else:
        argv = ["/bin/sh", "-ec", text("command", command, multiline = True)]
    return " ".join([_quoted(argument) for argument in argv])

def mask(name, masked = True, **options):
    """Stops a unit, and keeps anything from starting it. With masked = False, it may be started again."""
    flag("masked", masked)
    return _mask(compute(_full_name, _name(name)), masked, **as_root(options))

def _ensure_mask(host, name, masked):
    info = host.stat(_FOLDER + name)
    is_masked = bool(info) and info.target == "/dev/null"
    unmask = run('[ ! -L "$STD_PATH" ] || systemctl unmask "$STD_NAME"', "unmask " + name, {"NAME": name, "PATH": _FOLDER + name}, {})
    if masked and info and not is_masked:
        fail("%s cannot be masked, since %s is in the way; stop and disable it with service()" % (name, _FOLDER + name))
    host.own("mask " + name, unmask if masked else None, made = not is_masked)
    if masked and not is_masked:
        host.do(command("systemctl", "mask", "--now", name))
    elif masked and host.ask(["systemctl", "is-active", name]).exit_code == 0:
        host.do(command("systemctl", "stop", name))
    elif not masked and is_masked:
        host.do(unmask)

_mask = operation(_ensure_mask)

def daemon_reload(**options):
    """Has systemd read its unit files again. It acts whenever it runs, so give it to notify."""
    return run("systemctl daemon-reload", "daemon-reload", {}, as_root(options))
