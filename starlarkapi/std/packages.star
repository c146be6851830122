"""Packages, with apt, dnf or apk."""

load("internal/step.star", "choice", "run", "script", "words")

_SCRIPT = script("report.sh", "packages.sh")

def package(*names, state = "present", manager = None, **options):
    """Installs or removes packages. If they already are as asked, no repository is contacted.

    Args:
      names: packages, or lists of them; "name=version" asks for one version.
      state: "present", "latest" or "absent".
      manager: "apt", "dnf" or "apk"; by default, the one that the host has.
    """
    names = words("package name", list(names), "._+-:=~", required = True)
    return run(_SCRIPT, "package " + names, {
        "NAMES": names,
        "STATE": choice("state", state, "present", "latest", "absent"),
        "MANAGER": choice("manager", manager, "apt", "dnf", "apk", None),
    }, options, sudo = True)
