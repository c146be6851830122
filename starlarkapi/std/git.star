"""Checkouts that the host makes itself."""

load("internal/step.star", "AS_REPORTED", "answer", "flag", "location", "on_host", "plain_location", "run", "script", "text", "word")

_LOOK = script("report.sh", "git_folder.sh", "git_look.sh")
_SCRIPT = script("report.sh", "git_folder.sh", "git.sh")
_REMOVE = script("git_remove.sh")

def git_checkout(url, destination, ref = "HEAD", force = False, **options):
    """Checks out a commit, detached. Its last line of output is "unchanged" or "checked out ID".

    Args:
      url: the repository. It is not stored on the host, so it may hold a token.
      destination: a folder that is missing, empty or a checkout.
      ref: a tag, a branch or a full commit id. A branch is followed only when the task runs, or with --live.
      force: discard changes to tracked files, which are otherwise an error.
    """
    return _checkout(destination, url, ref, force, **options)

def _plain(destination, url, ref, force, **options):
    return run(_SCRIPT, "git checkout " + text("destination", destination), {
        "URL": text("url", url),
        "PATH": plain_location("destination", destination, options),
        "REF": word("ref", ref, "._-/+@="),
        "FORCE": flag("force", force),
    }, options)

def _ensure(host, destination, url, ref, force):
    destination = on_host(host, destination)
    folder = location("destination", destination)
    found = answer(host, _LOOK, URL = url, PATH = folder, REF = ref, FORCE = flag("force", force))
    host.own("checkout " + folder, run(_REMOVE, "remove checkout " + destination, {"PATH": folder}, {}), made = found == "none", path = folder)
    if found == "current":
        print("unchanged")
    else:
        host.do(_plain(destination, url, ref, force, **(AS_REPORTED if found == "unsure" else {})))

_checkout = operation(_ensure, plain = _plain)
