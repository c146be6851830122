"""Folders, modes and owners, changed with the commands that a live plan can follow."""

load("step.star", "command", "location", "output_of")

_SYSTEM = r"^(\.|~|/|/(bin|boot|dev|etc|home|lib|lib64|opt|proc|root|run|sbin|srv|sys|tmp|usr|var)|/usr/(bin|lib|local|sbin|share)|/var/(lib|log))$"

def _tidy(what, path):
    names = [name for name in location(what, path).split("/") if name not in ("", ".")]
    if path.startswith("/"):
        return "/" + "/".join(names)
    return "/".join(names if path.startswith("~") else ["."] + names)

def tidy(what, path):
    """Is location() without a slash or a dot at the end, with which a link would stand for its target."""
    return compute(_tidy, what, path)

def _removable(path):
    if ".." in path.split("/"):
        fail("a path to remove cannot hold ..")
    if re.search(_SYSTEM, path) or re.search("^/home/[^/]+$", path):
        fail('%s is a home or a folder of the system, and is not removed; for a home, see user(state = "absent", remove_home = True)' % path)
    return path

def removable(path):
    """Is tidy() for a path that may be removed with all that it holds."""
    return compute(_removable, tidy("path", path))

def make_folders(host, path, mode = None):
    """Makes a folder and those above it, and owns those that were missing."""
    names = path.split("/")
    missing = []
    for count in range(len(names), 1, -1):
        folder = "/".join(names[:count])
        if host.stat(folder):
            break
        if names[count - 1] == "..":
            fail("%s has .. after a folder that does not exist" % path)
        missing.insert(0, folder)
    for folder in missing or [path]:
        host.own("folder " + folder, [], made = bool(missing))
    if missing:
        host.do(command("mkdir", "-p", ["-m", mode] if mode else [], "--", path))

def _is(host, path, wanted, name, number_format):
    return not wanted or wanted == name or wanted.isdigit() and wanted == output_of(host, "stat", "-c", number_format, "--", path)

def _exact(mode):
    return "0" + ("000" + mode)[-4:]  # with fewer digits, GNU's chmod leaves a folder's set-id bits

def set_access(host, path, mode, owner, group):
    """Corrects those of a path's mode, owner and group that are given."""
    if not mode and not owner and not group:
        return
    info = host.stat(path)
    has_owner, has_group = _is(host, path, owner, info.owner, "%u"), _is(host, path, group, info.group, "%g")
    if mode and int(mode, 8) != int(info.mode, 8):
        host.do(command("chmod", _exact(mode), "--", path))
    if not has_owner:
        host.do(command("chown", owner, "--", path))
    if not has_group:
        host.do(command("chgrp", group, "--", path))

def set_access_below(host, path, mode, owner, group):
    """Is set_access() for all that a folder holds. No link is followed."""
    repairs = []
    if owner:
        repairs.append((["!", "-user", owner], ["chown", "-h", owner]))
    if group:
        repairs.append((["!", "-group", group], ["chgrp", "-h", group]))
    if mode:
        bits = int(mode, 8)
        for kind, mask in [(["d"], 0o7777), (["f", "-perm", "/111"], 0o777), (["f", "!", "-perm", "/111"], 0o666)]:
            wanted = "%o" % (bits & mask)
            repairs.append((["-type"] + kind + ["!", "-perm", wanted], ["chmod", _exact(wanted)]))
    needed = [(tests, repair) for tests, repair in repairs if output_of(host, "find", path, tests, "-print", "-quit")]
    host.do([command("find", path, tests, "-exec", repair, "{}", "+") for tests, repair in needed])
