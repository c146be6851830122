"""Windows' features and services."""

load("internal/step.star", "answer", "choice", "flag", "run", "script", "text", "words")

_FEATURE_LOOK = script("feature_state.ps1") + "foreach ($name in $env:STD_NAMES.Split(' ')) { '=' + (Get-FeatureState $name) }"
_FEATURE = script("feature_state.ps1", "feature.ps1")
_SERVICE_LOOK = script("service_state.ps1") + '"$($service.Status),$($service.StartType)"'
_SERVICE = script("service_state.ps1", "service.ps1")

def windows_feature(*names, state = "present", management_tools = False, **options):
    """Installs or removes roles and features, or on a desktop, optional features.

    It never restarts the host. Its last line of output is "restart needed" if one is.

    Args:
      names: features, or lists of them, as Get-WindowsFeature or Get-WindowsOptionalFeature names them.
      state: "present" or "absent".
      management_tools: install their tools with them, on a server.
    """
    return _feature(words("feature name", list(names), "._-", required = True), state, management_tools, **options)

def _plain_feature(names, state, management_tools, **options):
    return run(_FEATURE, "feature " + names, {
        "NAMES": names,
        "STATE": choice("state", state, "present", "absent"),
        "TOOLS": flag("management_tools", management_tools),
    }, options)

def _ensure_feature(host, names, state, management_tools):
    found = answer(host, _FEATURE_LOOK, NAMES = names)
    differs = False
    for name, status in zip(names.split(), found.split()):
        is_there = status in ("=Installed", "=InstallPending", "=Enabled", "=EnablePending")
        host.own("feature " + name, _plain_feature(name, "absent", False) if state == "present" else None, made = not is_there)
        differs = differs or is_there != (state == "present")
    if differs:
        host.do(_plain_feature(names, state, management_tools))
    else:
        print("restart needed" if "Pending" in found else "unchanged")

_feature = operation(_ensure_feature, plain = _plain_feature)

def windows_service(name, state = "started", startup = None, **options):
    """Starts or stops a service that the host has, and sets how it starts.

    Args:
      name: its short name, not the displayed one.
      state: "started", "stopped" or None; "restarted" acts whenever the task runs.
      startup: "automatic", "manual" or "disabled"; None leaves it as it is.
    """
    return _service(text("name", name), state, startup, **options)

def _plain_service(name, state, startup, **options):
    return run(_SERVICE, "service " + name, {
        "NAME": name,
        "STATE": choice("state", state, "started", "stopped", "restarted", None),
        "STARTUP": choice("startup", startup, "automatic", "manual", "disabled", None),
    }, options)

def _differs(host, name, state, startup):
    status, start_type = answer(host, _SERVICE_LOOK, NAME = name).lower().split(",")
    return (state == "started" and status != "running") or (state == "stopped" and status != "stopped") or startup not in (None, start_type)

def _ensure_service(host, name, state, startup):
    if state == "restarted" or _differs(host, name, state, startup):
        host.do(_plain_service(name, state, startup))
    else:
        print("unchanged")

_service = operation(_ensure_service, plain = _plain_service)
