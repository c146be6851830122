"""Packages, with apt, dnf or apk."""

load("internal/step.star", "AS_REPORTED", "answer", "as_root", "choice", "run", "script", "words")

_LOOK = script("report.sh", "installed.sh") + 'for name in $STD_NAMES; do status "$name"; done'
_SCRIPT = script("report.sh", "installed.sh", "packages.sh")
_PRUNE = script("report.sh", "installed.sh", "package_needed.sh", "packages.sh")

def package(*names, state = "present", manager = None, **options):
    """Installs or removes packages. If they already are as asked, no repository is contacted.

    Args:
      names: packages, or lists of them; "name=version" asks for one version.
      state: "present", "latest" or "absent".
      manager: "apt", "dnf" or "apk"; by default, the one that the host has.
    """
    return _package(words("package name", list(names), "._+-:=~", required = True), state, manager, **as_root(options))

def _plain(names, state, manager, **options):
    return run(_SCRIPT, "package " + names, {
        "NAMES": names,
        "STATE": choice("state", state, "present", "latest", "absent"),
        "MANAGER": choice("manager", manager, "apt", "dnf", "apk", None),
    }, options)

def _ensure(host, names, state, manager):
    found = answer(host, _LOOK, NAMES = names, STATE = state, MANAGER = manager)
    pending = []
    for name, status in zip(names.split(), found.split()):
        bare = name.partition("=")[0]
        undo = None if state == "absent" else run(_PRUNE, "remove package " + bare, {"NAMES": bare, "STATE": "absent", "MANAGER": manager}, {})
        host.own("package " + bare, undo, made = status == "absent")
        if status != state:
            pending.append(name)

    if state == "latest":
        # Only the repository can tell, and asking it changes the host's lists.
        host.do(_plain(names, state, manager, **AS_REPORTED))
    elif pending:
        host.do(_plain(" ".join(pending), state, manager))
    else:
        print("unchanged")

_package = operation(_ensure, plain = _plain)
