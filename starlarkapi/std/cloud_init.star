"""cloud-init, which is often still at work when a new machine first accepts logins."""

load("internal/step.star", "flag", "run", "script")

_SCRIPT = script("cloud_init.sh")

def wait_for_cloud_init(required = True, **options):
    """Waits until cloud-init has finished, 15 minutes by default, and fails if it failed.

    Args:
      required: fail on a host without cloud-init.
    """
    return run(_SCRIPT, "wait for cloud-init", {"REQUIRED": flag("required", required)}, options, sudo = True, timeout = "15m")
