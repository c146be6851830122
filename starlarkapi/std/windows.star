"""Windows' features and services."""

load("internal/step.star", "choice", "flag", "run", "script", "text", "words")

_FEATURE = script("feature.ps1")
_SERVICE = script("service.ps1")

def windows_feature(*names, state = "present", management_tools = False, **options):
    """Installs or removes roles and features, or on a desktop, optional features.

    It never restarts the host. Its last line of output is "restart needed" if one is.

    Args:
      names: features, or lists of them, as Get-WindowsFeature or Get-WindowsOptionalFeature names them.
      state: "present" or "absent".
      management_tools: install their tools with them, on a server.
    """
    names = words("feature name", list(names), "._-", required = True)
    return run(_FEATURE, "feature " + names, {
        "NAMES": names,
        "STATE": choice("state", state, "present", "absent"),
        "TOOLS": flag("management_tools", management_tools),
    }, options)

def windows_service(name, state = "started", startup = None, **options):
    """Starts or stops a service that the host has, and sets how it starts.

    Args:
      name: its short name, not the displayed one.
      state: "started", "stopped" or None; "restarted" acts whenever the task runs.
      startup: "automatic", "manual" or "disabled"; None leaves it as it is.
    """
    name = text("name", name)
    return run(_SERVICE, "service " + name, {
        "NAME": name,
        "STATE": choice("state", state, "started", "stopped", "restarted", None),
        "STARTUP": choice("startup", startup, "automatic", "manual", "disabled", None),
    }, options)
