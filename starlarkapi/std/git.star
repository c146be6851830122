"""Checkouts that the host makes itself."""

load("internal/step.star", "flag", "location", "run", "script", "text", "word")

_SCRIPT = script("report.sh", "git.sh")

def git_checkout(url, destination, ref = "HEAD", force = False, **options):
    """Checks out a commit, detached. Its last line of output is "unchanged" or "checked out ID".

    Args:
      url: the repository. It is not stored on the host, so it may hold a token.
      destination: a folder that is missing, empty or a checkout.
      ref: a tag, a branch or a full commit id. A branch is followed only when the task runs again.
      force: discard changes to tracked files, which are otherwise an error.
    """
    return run(_SCRIPT, "git checkout " + text("destination", destination), {
        "URL": text("url", url),
        "PATH": location("destination", destination),
        "REF": word("ref", ref, "._-/+@="),
        "FORCE": flag("force", force),
    }, options)
