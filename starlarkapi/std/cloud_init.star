"""cloud-init, which is often still at work when a new machine first accepts logins."""

load("internal/step.star", "as_root", "flag", "run", "script")

_SCRIPT = script("cloud_init.sh")

def wait_for_cloud_init(required = True, **options):
    """Waits until cloud-init has finished, 15 minutes by default, and fails if it failed.

    Args:
      required: fail on a host without cloud-init.
    """
    return _wait(required, **as_root({"timeout": "15m"} | options))

def _plain(required, **options):
    return run(_SCRIPT, "wait for cloud-init", {"REQUIRED": flag("required", required)}, options)

def _ensure(host, required):
    status = host.ask("command -v cloud-init >/dev/null || exit 127; cloud-init status --long")
    if status.exit_code == 127 and not required:
        print("no cloud-init")
    elif status.exit_code in (0, 2) and status.stdout.startswith(("status: done", "status: disabled")):
        print(status.stdout)
    else:
        host.do(_plain(required, changed_when = False))

_wait = operation(_ensure, plain = _plain)
