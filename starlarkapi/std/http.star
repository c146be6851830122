"""Downloads and requests that the host makes itself."""

load("internal/step.star", "account", "answer", "checksum", "flatten", "location", "on_host", "permissions", "plain_location", "run", "script", "text", "web_address", "word")

_LOOK = script("report.sh", "fetch_look.sh")
_SCRIPT = script("report.sh", "download.sh", "fetch.sh")
_CHECKSUM = script("report.sh", "download.sh", "download_aside.sh") + 'checksum "$file"'
_REQUEST = script("report.sh", "download.sh", "request.sh")
_ONLY_READ = ("GET", "HEAD", "OPTIONS")

def _headers(headers):
    if headers and type(headers) != "dict":
        fail("headers must be a dict, not " + type(headers))
    return "\n".join([text("a header", "%s: %s" % pair) for pair in (headers or {}).items()])

def fetch(url, destination, sha256 = None, mode = "0644", owner = None, group = None, headers = None, **options):
    """Downloads a file with curl or wget, unless the destination already has that checksum.

    Args:
      destination: the file's path. Its folder is made, and it never holds a partial or wrong file.
      sha256: the file's checksum. Without it, each run downloads the file to compare it.
      headers: a dict of HTTP headers, such as {"Authorization": "Bearer " + token}. Needs curl.
    """
    return _fetch(destination, url, sha256, mode, owner, group, headers, **options)

def _plain(destination, url, sha256, mode, owner, group, headers, **options):
    return run(_SCRIPT, "fetch " + text("destination", destination), {
        "URL": web_address(url),
        "PATH": plain_location("destination", destination, options),
        "SHA256": checksum(sha256),
        "MODE": permissions(mode),
        "OWNER": account("owner", owner),
        "GROUP": account("group", group),
        "HEADERS": compute(_headers, headers),
    }, options)

def _is_as_asked(found, sha256, mode, owner, group):
    digest, bits, user_name, uid, group_name, gid = found.split(":")
    return (
        digest == checksum(sha256) and
        int(bits, 8) == int(permissions(mode) or "644", 8) and
        account("owner", owner) in ("", user_name, uid) and
        account("group", group) in ("", group_name, gid)
    )

def _ensure(host, destination, url, sha256, mode, owner, group, headers):
    destination = on_host(host, destination)
    whole, _, found = answer(host, _LOOK, PATH = location("destination", destination)).partition("\n")
    host.own("file " + whole, remote_exec(argv = ["rm", "-f", "--", whole]), made = not found)
    served = sha256 or found and answer(host, _CHECKSUM, URL = url, HEADERS = compute(_headers, headers))
    if found and compute(_is_as_asked, found, served, mode, owner, group):
        print("unchanged")
    else:
        host.do(_plain(destination, url, sha256, mode, owner, group, headers))

_fetch = operation(_ensure, plain = _plain)

def request(url, method = "GET", body = None, headers = None, statuses = None, **options):
    """Makes an HTTP request from the host, with curl. Its result is a dict of `status` and `body`.

    Args:
      method: GET, HEAD and OPTIONS change nothing, so a live plan makes them too. Any other counts as a change.
      body: text, or a dict or a list to send as JSON.
      headers: a dict, as for fetch().
      statuses: those that count as success; by default, 200 to 299. No redirect is followed.
    """
    return _request(url, compute(lambda method: word("method", method, "-").upper(), method), body, headers, statuses, **options)

def _statuses(statuses):
    listed = flatten(statuses) if statuses != None else []
    if statuses != None and (not listed or [status for status in listed if type(status) != "int" or status < 100 or status > 599]):
        fail("statuses must be numbers from 100 to 599")
    return " ".join([str(status) for status in listed])

def _body(body):
    return json.encode(body) if type(body) in ("dict", "list") else text("body", body, required = False, multiline = True)

def _typed(headers, body):
    is_typed = "content-type" in [name.lower() for name in headers or {}]
    return _headers(headers) + ("\nContent-Type: application/json" if type(body) in ("dict", "list") and not is_typed else "")

def _title(method, url):
    return method + " " + re.sub(r"//[^/]*@", "//", url).partition("?")[0]

def _plain_request(url, method, body, headers, statuses, **options):
    return run(_REQUEST, compute(_title, method, web_address(url)), {
        "URL": url,
        "METHOD": method,
        "HAS_BODY": compute(lambda body: "" if body == None else "yes", body),
        "HEADERS": compute(_typed, headers, body),
        "STATUSES": compute(_statuses, statuses),
    }, {"stdin": compute(_body, body)} | options)

def _send(host, url, method, body, headers, statuses):
    sent = host.do(_plain_request(url, method, body, headers, statuses, read_only = bool(method in _ONLY_READ)))
    if sent.stdout == None:
        fail("the answer is larger than 4 MiB; download it with fetch()")
    answered, _, status = sent.stdout.rpartition("\n")
    return {"status": int(status), "body": answered}

_request = operation(_send, plain = _plain_request)
