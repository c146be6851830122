"""Settings of a Linux system: its kernel, jobs, mounts, name and clock."""

load("files.star", "absent", "directory")
load("internal/cron.star", "fits_a_line", "schedule_of", "settings_of")
load("internal/edit.star", "follow", "look", "rewrite")
load("internal/fstab.star", "entry_of", "escaped", "with_entry")
load("internal/paths.star", "tidy")
load("internal/step.star", "administer", "as_root", "choice", "command", "flag", "login_name", "number", "output_of", "run", "scalar", "script", "text", "word")

_FSTAB_REMOVE = script("report.sh", "replace.sh", "edit.sh", "fstab_remove.sh")
_RENAME = 'if command -v hostname >/dev/null; then hostname "$STD_NAME"; else echo "$STD_NAME" >/proc/sys/kernel/hostname; fi'
_FORMER = "# Before this file, it was: "
_CRONS = ("/usr/sbin/cron", "/usr/sbin/crond", "/usr/bin/crond", "/usr/lib/systemd/system-generators/systemd-crontab-generator")
_MOUNT_FLAGS = ("ro", "nosuid", "nodev", "noexec")

def _state(state):
    return choice("state", state, "present", "absent")

def _absolute(what, path):
    if not text(what, path).startswith("/"):
        fail(what + " must start with /")
    return tidy(what, path)

def _spaced(value):
    return " ".join(value.split())

def sysctl(name, value = None, state = "present", now = True, **options):
    """Sets a parameter of the kernel, now and at each boot.

    Args:
      name: such as "vm.swappiness".
      value: a string or a number.
      state: "present", or "absent", which brings back the value that it had before.
      now: with False, it only writes the file for the next boot, as for an image or a container.
    """
    flag("now", now)
    wanted = compute(lambda value, state: text("value", _spaced(scalar("value", value))) if state == "present" else None, value, _state(state))
    return _sysctl(compute(_parameter_name, name), wanted, now, **as_root(options))

def _parameter_name(name):
    if not re.search(r"^\w+([./][\w:@-]+)+$", text("name", name)):
        fail('%r is not the name of a kernel parameter, such as "vm.swappiness"' % name)
    return name

def _parameter_path(name):
    # In net.ipv4.conf.eth0/7.forwarding, the slash stands for the dot of eth0.7.
    parts = [name] if re.search(r"^\w+/", name) else [part.replace("/", ".") for part in name.split(".")]
    return "/proc/sys/" + "/".join(parts)

def _set_parameter(name, value):
    variables = {"PATH": _parameter_path(name), "VALUE": value}
    write = """[ ! -e "$STD_PATH" ] || printf '%s\\n' "$STD_VALUE" | tee "$STD_PATH" >/dev/null"""
    return run(write, "set %s = %s" % (name, value), variables, {})

def _ensure_sysctl(host, name, value, now):
    dotted = name.replace("/", ".")
    conf = "/etc/sysctl.d/zz-%s.conf" % dotted  # the last file wins
    if now and value != None and not host.stat(_parameter_path(name)):
        fail("this kernel has no parameter %s; load its module first, or give now = False" % name)
    running = _spaced(output_of(host, "cat", _parameter_path(name))) if now and host.stat(_parameter_path(name)) else None
    old = host.read(conf)
    noted = re.search("(?m)^%s(.*)" % _FORMER, old or "")
    former = noted[1] if noted else running if old == None else None
    wanted = former if value == None else value
    if now:
        restore = [] if former == None else _set_parameter(name, former)
        host.own("sysctl " + dotted, None if value == None else restore, made = old == None and former != None)

    # The kernel goes first, so that what it refuses is not kept for the next boot.
    if running != None and wanted != None and running != wanted:
        host.do(_set_parameter(name, wanted))
    note = "" if former == None else _FORMER + former + "\n"
    host.do(absent(conf) if value == None else file(conf, content = "%s%s = %s\n" % (note, name, value)))

_sysctl = operation(_ensure_sysctl)

def cron(name, schedule = None, command = None, user = "root", variables = None, state = "present", **options):
    """Schedules a command, in /etc/cron.d/NAME.

    Args:
      name: letters, digits, _ and -.
      schedule: five fields, as in "30 2 * * mon-fri", or a word such as "@daily".
      command: text for sh, of any length. % is an ordinary character.
      variables: a dict for the job, such as {"MAILTO": "ops"}. Put secrets here, since cron logs the command.
      state: "present" or "absent".
    """
    job = compute(lambda state: state == "present", _state(state))
    times = compute(lambda schedule, job: schedule_of(schedule) if job else None, schedule, job)
    lines = text("command", command, required = job, multiline = True)
    return _cron(word("job name", name, "_-"), times, lines, login_name("user name", user), compute(settings_of, variables), **as_root(options))

def _has_cron(host):
    for program in _CRONS:
        path, info = follow(host, program)
        if info and not path.endswith("/busybox"):
            return True
    return False

def _has_user(host, name):
    return "\n%s:" % name in "\n" + (host.read("/etc/passwd") or "") or host.ask(["id", name]).exit_code == 0

def _ensure_cron(host, name, schedule, command, user, variables):
    table, script_file = "/etc/cron.d/" + name, "/var/lib/starprov/cron/" + name
    if not schedule:
        host.do([absent(table), absent(script_file)])
        return
    if not _has_cron(host):
        fail("this host has no cron that reads /etc/cron.d; install the package cron or cronie first")
    if not _has_user(host, user):
        fail("this host has no user " + user)
    is_inline = compute(fits_a_line, command)
    if not is_inline:
        host.do(file(script_file, content = command.replace("\r\n", "\n") + "\n", owner = user))
    line = command.replace("%", r"\%") if is_inline else ". " + script_file
    host.do(file(table, content = "%s%s %s %s\n" % (variables, schedule, user, line), owner = "root"))
    if is_inline:
        host.do(absent(script_file))

_cron = operation(_ensure_cron)

def kernel_module(name, parameters = None, state = "present", **options):
    """Loads a module of the kernel, now and at each boot.

    Args:
      parameters: a dict. A module that is loaded already gets them when it is next loaded.
      state: "present"; "absent" unloads it; "blocked" also keeps it from being loaded.
    """
    wanted = choice("state", state, "present", "absent", "blocked")
    return _kernel_module(word("module name", name, "_-"), compute(_module_parameters, parameters), wanted, **as_root(options))

def _module_parameters(parameters):
    if parameters != None and type(parameters) != "dict":
        fail("parameters must be a dict, not " + type(parameters))
    pairs = [(word("parameter", key, "_-."), scalar("the parameter " + key, value)) for key, value in (parameters or {}).items()]
    if [value for _, value in pairs if '"' in value or "\\" in value]:
        fail("a module's parameter cannot hold a quote or a backslash")
    return [('%s="%s"' if " " in value else "%s=%s") % (key, value) for key, value in pairs]

def _is_built_in(host, name):
    listed = host.read("/lib/modules/%s/modules.builtin" % host.facts.kernel) or ""
    return "/%s.ko\n" % name in listed.replace("-", "_")

def _ensure_module(host, name, parameters, state):
    name = name.replace("-", "_")
    at_boot = "/etc/modules-load.d/starprov-%s.conf" % name
    conf = "/etc/modprobe.d/zz-starprov-%s.conf" % name  # the last file wins, and systemd has one of its own
    loaded = "/sys/module/%s/initstate" % name
    if (parameters or state != "present") and _is_built_in(host, name):
        fail("%s is built into this kernel, so only the kernel's command line can change it" % name)
    if state != "present":
        host.own("module " + name, None)
        if host.stat(loaded):
            host.do(administer("modprobe", "-r", name))
        blocked = file(conf, content = "blacklist %s\ninstall %s /bin/false\n" % (name, name))
        host.do([absent(at_boot), blocked if state == "blocked" else absent(conf)])
        return

    # A dry run prints nothing for a module that is loaded or built in, and fails for one that there is not.
    is_missing = not host.stat(loaded) and output_of(host, "modprobe", "-nv", name) != ""
    unload = run('[ ! -e "$STD_LOADED" ] || PATH=$PATH:/usr/sbin:/sbin modprobe -r "$STD_NAME"', "unload " + name, {"NAME": name, "LOADED": loaded}, {})
    host.own("module " + name, unload, made = is_missing)

    # The kernel goes first, so that what it refuses is not kept for the next boot.
    settings = "options %s %s\n" % (name, " ".join(parameters)) if parameters else None
    if not settings or is_missing and host.read(conf) != settings:
        host.do(absent(conf))
    if is_missing:
        host.do(administer("modprobe", name, parameters))
    host.do(file(conf, content = settings) if settings else [])
    host.do(file(at_boot, content = name + "\n"))

_kernel_module = operation(_ensure_module)

def mount(path, source = None, fstype = None, flags = "defaults", fsck = 0, state = "mounted", **options):
    """Mounts a file system, and then lists it in /etc/fstab. The folder is made.

    Args:
      source: a device, "UUID=...", "server:/export", or a folder with flags = "bind".
      fstype: such as "ext4", "nfs" or "tmpfs"; "none" for a bind mount.
      flags: the mount's options, as text with commas or a list.
      fsck: its turn in the checks at boot; 0 for none.
      state: "mounted"; "listed" only writes /etc/fstab; "absent" unmounts it and removes its line.
    """
    point, wanted = compute(_absolute, "path", path), choice("state", state, "mounted", "listed", "absent")
    return _mount(point, compute(_mount_settings, point, source, fstype, flags, fsck, wanted), wanted, **as_root(options))

def _mount_settings(path, source, fstype, flags, fsck, state):
    if state == "absent" and path == "/":
        fail("the root file system cannot be absent")
    if state == "absent":
        return None
    if text("source", source)[0] in "#-":
        fail("source cannot start with # or -")
    flags = ",".join(flags) if type(flags) in ("list", "tuple") else flags
    if len(text("flags", flags).split(" ")) > 1:
        fail("flags are parted by commas, and cannot hold spaces")
    return {"source": source, "fstype": word("fstype", fstype, "._,"), "flags": flags, "fsck": number("fsck", fsck) or "0"}

def _is_bind(settings):
    return bool(set(settings["flags"].split(",")) & set(["bind", "rbind"]))

def _has_one_source(settings):
    """Reports whether a mount shows its source for sure. A server has many names, and btrfs many devices."""
    return _is_bind(settings) or bool(re.search("^(/dev/|[A-Z]+=)", settings["source"])) and settings["fstype"] != "btrfs"

def _is_mounted_from(host, path, settings):
    if _is_bind(settings):
        return len(set(output_of(host, "stat", "-Lc", "%d:%i", "--", path, settings["source"]).split())) == 1
    return host.ask(["findmnt", "--mountpoint", path, "--source", settings["source"]]).exit_code == 0

def _mounting(path, settings, *first):
    # With nofail, mount reports success for a device that is not there.
    flags = list(first) + [name for name in settings["flags"].split(",") if name != "nofail"]
    return command("mount", "-t", settings["fstype"], "-o", ",".join(flags) or "defaults", "--", settings["source"], path)

def _swap_mount(host, path, settings):
    host.do(command("umount", "--", path))
    if host.do(_mounting(path, settings), check = False).failed:
        host.do(command("mount", "--", path))
        fail("%s could not be mounted, so %s has what it had before" % (settings["source"], path))

def _bring_up(host, path, settings, entry, listed, mounted):
    if not mounted:
        host.do(_mounting(path, settings))
        return
    is_listed = listed and listed[:3] == entry[:3]
    if is_listed and mounted[2] == "autofs":
        return
    if is_listed and not _has_one_source(settings) or _is_mounted_from(host, path, settings) and (is_listed or settings["fstype"] in (mounted[2], "none", "auto")):
        lacks = [name for name in _MOUNT_FLAGS if name in settings["flags"].split(",") and name not in mounted[3].split(",")]
        if lacks or not listed or listed[3] != entry[3]:
            host.do(_mounting(path, settings, "remount"))
    elif listed and not is_listed:
        _swap_mount(host, path, settings)
    else:
        fail("%s is mounted at %s, and /etc/fstab does not list it; unmount it first" % (mounted[0], path))

def _ensure_mount(host, path, settings, state):
    entry = settings and [escaped(field) for field in (settings["source"], path, settings["fstype"], settings["flags"], "0", settings["fsck"])]
    listed = compute(entry_of, look(host, "/etc/fstab").lines, path)
    real = output_of(host, "readlink", "-f", path) if host.stat(path) else path
    mounted = compute(entry_of, output_of(host, "cat", "/proc/mounts").splitlines(), real)
    if state == "absent":
        host.own("mount " + path, None)
        host.do(command("umount", "--", path) if mounted else [])
    else:
        info = host.stat(path)
        host.do([] if info and info.type == "file" else directory(path))
        unmount = run('! findmnt --mountpoint "$STD_PATH" >/dev/null || umount -- "$STD_PATH"', "unmount " + path, {"PATH": path}, {})
        host.own("mount " + path, unmount, made = not mounted)
    unlist = run(_FSTAB_REMOVE, "remove %s from /etc/fstab" % path, {"POINT": escaped(path), "STATE": "absent"}, {})
    host.own("entry /etc/fstab: " + path, unlist if entry else None, made = not listed, path = "/etc/fstab")

    # It is mounted first, since a line that does not work can stop the next boot.
    if state == "mounted":
        _bring_up(host, path, settings, entry, listed, mounted)
    if rewrite(host, "/etc/fstab", lambda old: compute(with_entry, old.lines, path, entry)) and host.stat("/run/systemd/system"):
        host.do(command("systemctl", "daemon-reload"))

_mount = operation(_ensure_mount)

def hostname(name, **options):
    """Names the host, now and in /etc/hostname. A line for 127.0.1.1 in /etc/hosts follows."""
    return _hostname(compute(_host_name, name), **as_root(options))

def _host_name(name):
    label = "[A-Za-z0-9]([A-Za-z0-9-]*[A-Za-z0-9])?"
    if len(text("name", name)) > 64 or not re.search(r"^%s(\.%s)*$" % (label, label), name):
        fail("%r is not a host name: up to 64 letters, digits, dots and hyphens" % name)
    return name

def _renamed(line, former, name):
    entry, mark, comment = line.partition("#")
    fields = entry.split()
    if fields[:1] != ["127.0.1.1"] or name in fields:
        return line
    short, former_short = name.partition(".")[0], former.partition(".")[0]
    names = [short + alias.removeprefix(former_short) if alias.partition(".")[0] == former_short else alias for alias in fields[1:]]
    return " ".join(list(set(["127.0.1.1"] + ([] if name in names else [name]) + names)) + ([mark + comment] if mark else []))

def _ensure_hostname(host, name):
    running = output_of(host, "uname", "-n")
    rewrite(host, "/etc/hostname", lambda old: [name])
    rewrite(host, "/etc/hosts", lambda old: [_renamed(line, running, name) for line in old.lines])
    if running != name:
        host.do(run(_RENAME, "hostname " + name, {"NAME": name}, {}))

_hostname = operation(_ensure_hostname)

def timezone(name, **options):
    """Sets the host's time zone, such as "Europe/Oslo". Programs that are running may keep the old one."""
    return _timezone(word("time zone", name, "/_+-"), **as_root(options))

def _ensure_timezone(host, name):
    zone = "/usr/share/zoneinfo/" + name
    info = follow(host, zone)[1]
    if not info or info.type != "file" or not host.read(zone).startswith("TZif"):
        fail("this host has no time zone %s; check the spelling, and that the package tzdata is installed" % name)
    current = host.stat("/etc/localtime")
    if not current or current.target not in (zone, ".." + zone):
        host.do(command("ln", "-sfn", "--", zone, "/etc/localtime"))
    if host.stat("/etc/timezone"):
        rewrite(host, "/etc/timezone", lambda old: [name])

_timezone = operation(_ensure_timezone)

def alternatives(name, path, link = None, priority = None, **options):
    """Chooses the program that a name such as "editor" stands for, with update-alternatives.

    Args:
      path: the program, which is registered if it is not yet.
      link: such as "/usr/bin/editor". Only a name that is new to the host needs it.
      priority: 50 for a program that is registered now.
    """
    generic = compute(lambda link: link and _absolute("link", link), link)
    return _alternatives(word("name", name, "._+-"), compute(_absolute, "path", path), generic, number("priority", priority), **as_root(options))

def _ensure_alternative(host, name, path, link, priority):
    def undo(*arguments):
        variables = {"NAME": name, "PATH": path}
        return run('[ ! -L "/etc/alternatives/$STD_NAME" ] || PATH=$PATH:/usr/sbin update-alternatives ' + " ".join(arguments), "reset " + name, variables, {})

    # The record holds "auto" or "manual", the link, and further down each program with its priority.
    record = (host.read("/var/lib/dpkg/alternatives/" + name) or host.read("/var/lib/alternatives/" + name) or "").splitlines()
    if not record and not link:
        fail("this host has no alternative %s; give link to make one" % name)
    if not host.stat(path):
        fail(path + " does not exist")
    known = record[record.index(path, 2) + 1].rpartition("@")[2] if path in record[2:] else None
    chosen = host.stat("/etc/alternatives/" + name)
    host.own("alternative %s: %s" % (name, path), undo('--remove "$STD_NAME" "$STD_PATH"'), made = known == None)
    host.own("choice " + name, undo('--auto "$STD_NAME"'), made = record[:1] != ["manual"])
    if known == None or priority and priority != known or link and link != record[1]:
        host.do(administer("update-alternatives", "--install", link or record[1], name, path, priority or known or "50"))
    if record[:1] != ["manual"] or not chosen or chosen.target != path:
        host.do(administer("update-alternatives", "--set", name, path))

_alternatives = operation(_ensure_alternative)
