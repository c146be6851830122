"""Downloads that the host makes itself."""

load("internal/step.star", "answer", "location", "permissions", "run", "script", "text", "word")

_LOOK = script("report.sh", "fetch_look.sh")
_SCRIPT = script("report.sh", "fetch.sh")

def _url(url):
    if not text("url", url).startswith(("https://", "http://")):
        fail("url must start with https:// or http://")
    return url

def _checksum(sha256):
    digits = text("sha256", sha256).lower().removeprefix("sha256:")
    if len(digits) != 64 or digits.strip("0123456789abcdef"):
        fail("sha256 must be 64 hexadecimal digits")
    return digits

def _headers(headers):
    return "\n".join([text("a header", "%s: %s" % pair) for pair in (headers or {}).items()])

def fetch(url, destination, sha256, mode = "0644", owner = None, group = None, headers = None, **options):
    """Downloads a file with curl or wget, unless the destination already has that checksum.

    Args:
      destination: the file's path. Its folder is made, and it never holds a partial or wrong file.
      sha256: the file's checksum.
      headers: a dict of HTTP headers, such as {"Authorization": "Bearer " + token}. Needs curl.
    """
    return _fetch(destination, url, sha256, mode, owner, group, headers, **options)

def _plain(destination, url, sha256, mode, owner, group, headers, **options):
    return run(_SCRIPT, "fetch " + text("destination", destination), {
        "URL": compute(_url, url),
        "PATH": location("destination", destination),
        "SHA256": compute(_checksum, sha256),
        "MODE": permissions(mode),
        "OWNER": word("owner", owner, "._-$@", required = False),
        "GROUP": word("group", group, "._-$@", required = False),
        "HEADERS": compute(_headers, headers),
    }, options)

def _is_as_asked(found, sha256, mode, owner, group):
    checksum, bits, user_name, uid, group_name, gid = found.split(":")
    return (
        checksum == _checksum(sha256) and
        int(bits, 8) == int(permissions(mode) or "644", 8) and
        (not owner or owner in (user_name, uid)) and
        (not group or group in (group_name, gid))
    )

def _ensure(host, destination, url, sha256, mode, owner, group, headers):
    whole, _, found = answer(host, _LOOK, PATH = location("destination", destination)).partition("\n")
    host.own("file " + whole, remote_exec(argv = ["rm", "-f", "--", whole]), made = not found)
    if found and compute(_is_as_asked, found, sha256, mode, owner, group):
        print("unchanged")
    else:
        host.do(_plain(destination, url, sha256, mode, owner, group, headers))

_fetch = operation(_ensure, plain = _plain)
