"""Packages, with apt, dnf, zypper, pacman, apk or pip, and the repositories that they come from."""

load("files.star", "absent")
load("http.star", "fetch")
load("internal/paths.star", "removable", "tidy")
load("internal/step.star", "AS_REPORTED", "answer", "as_root", "checksum", "choice", "command", "flag", "flatten", "on_host", "run", "script", "text", "word", "words")

_LOOK = script("report.sh", "installed.sh") + 'for name in $STD_NAMES; do status "$name"; done'
_SCRIPT = script("report.sh", "installed.sh", "packages.sh")
_PRUNE = script("report.sh", "installed.sh", "package_needed.sh", "packages.sh")
_FILE_LOOK = script("report.sh", "installed.sh", "package_file_look.sh")
_KEY = script("report.sh", "download.sh", "download_aside.sh", "repository_key.sh")
_PIP_LOOK = script("pip_look.py")
_PIP_REMOVE = '! command -v "$STD_PYTHON" >/dev/null || "$STD_PYTHON" -m pip --disable-pip-version-check uninstall --yes "$STD_NAME"'
_MANAGERS = {".deb": "apt", ".rpm": None, ".pkg.tar.zst": "pacman", ".pkg.tar.xz": "pacman", ".pkg.tar.gz": "pacman"}

def package(*names, state = "present", manager = None, recommends = True, **options):
    """Installs or removes packages. If they already are as asked, no repository is contacted.

    Args:
      names: packages, or lists of them; "name=version" asks for one version, and "name=1.2*" for any that matches.
        "@id" is a group or an environment of dnf's.
      state: "present", "latest" or "absent".
      manager: "apt", "dnf", "zypper", "pacman" or "apk"; by default, the one that the host has.
      recommends: with False, packages that these only recommend are left out.
    """
    flag("recommends", recommends)
    more = {} if recommends == True else {"recommends": recommends}
    return _package(compute(_names, list(names)), state, manager, **(more | as_root(options)))

def _names(names):
    joined = words("package name", names, "._+-:=~*@", required = True)
    for name in joined.split():
        if "*" in name.partition("=")[0]:
            fail("%r is not a valid package name; * is only for a version, as in nginx=1.22*" % name)
        if "@" in name and not re.search(r"^@[\w.+-]+$", name):
            fail("%r is not a valid package name; @ only starts the id of a group, as in @development" % name)
    return joined

def _manager(manager):
    return choice("manager", manager, "apt", "dnf", "zypper", "pacman", "apk", None)

def _plain(names, state, manager, recommends = True, **options):
    return run(_SCRIPT, "package " + names, {
        "NAMES": names,
        "STATE": choice("state", state, "present", "latest", "absent"),
        "MANAGER": _manager(manager),
        "LEAN": compute(lambda recommends: "" if recommends else "yes", recommends),
    }, options)

def _removal(name, manager):
    return run(_PRUNE, "remove package " + name, {"NAMES": name, "STATE": "absent", "MANAGER": manager}, {})

def _ensure(host, names, state, manager, recommends = True):
    found = answer(host, _LOOK, NAMES = names, STATE = state, MANAGER = manager)
    pending = []
    for name, status in zip(names.split(), found.split()):
        bare = name.partition("=")[0]
        undo = None if state == "absent" else _removal(bare, manager)
        host.own("package " + bare, undo, made = status == "absent")
        if status != state:
            pending.append(name)

    if state == "latest":
        # Only the repository can tell, and asking it changes the host's lists.
        host.do(_plain(names, state, manager, recommends, **AS_REPORTED))
    elif pending:
        host.do(_plain(" ".join(pending), state, manager, recommends))
    else:
        print("unchanged")

_package = operation(_ensure, plain = _plain)

def package_file(location, sha256 = None, manager = None, recommends = True, **options):
    """Installs a .deb, an .rpm or a pacman package with what it needs, unless that version is installed.

    Args:
      location: a path on the host, or a URL. A download is kept in /var/cache/starprov/packages.
      sha256: the checksum of a download, as for fetch().
      manager: as for package().
      recommends: as for package().
    """
    flag("recommends", recommends)
    compute(_check_package_file, text("location", location), sha256 != None)
    return _package_file(location, sha256, _manager(manager), recommends, **as_root(options))

def _is_url(location):
    return location.startswith(("https://", "http://"))

def _file_name(location):
    return (location.partition("?")[0] if _is_url(location) else location).rpartition("/")[2]

def _check_package_file(location, has_checksum):
    if not _file_name(location).endswith(tuple(_MANAGERS)):
        fail("the file's name must end in one of " + ", ".join(_MANAGERS))
    if has_checksum and not _is_url(location):
        fail("sha256 is only for a URL")

def _ensure_file(host, location, sha256, manager, recommends):
    manager = manager or [known for ending, known in _MANAGERS.items() if _file_name(location).endswith(ending)][0]
    manager = manager or ("zypper" if host.facts.package_manager == "zypper" else "dnf")
    if _is_url(location):
        path = "/var/cache/starprov/packages/" + re.sub(r"[^\w.+-]", "_", _file_name(location))
        host.do(fetch(location, path, sha256))
    else:
        path = on_host(host, tidy("location", location))
    name, status = answer(host, _FILE_LOOK, FILE = path, STATE = "present", MANAGER = manager).split()
    host.own("package " + name, _removal(name, manager), made = status == "absent")
    if status != "present":
        host.do(run(_SCRIPT, "install " + path, {"FILE": path, "STATE": "present", "MANAGER": manager, "LEAN": "" if recommends else "yes"}, {}))

_package_file = operation(_ensure_file)

def repository(name, url = None, key = None, key_sha256 = None, suites = None, components = None, architectures = None, manager = None, state = "present", **options):
    """Adds a repository for apt or dnf, with a key that apt trusts for it alone. package() then finds what it has.

    Args:
      name: names its files.
      key: the signing key's text or its URL, or False for a repository that is not signed.
      key_sha256: the checksum of the key at that URL.
      suites: for apt; by default the host's release, such as "bookworm". "./" is a flat repository.
      components: for apt; "main" by default.
      architectures: for apt; by default, the host's.
      manager: "apt" or "dnf"; by default, the one that the host has.
      state: "present" or "absent".
    """
    compute(_check_repository, url, key, key_sha256 != None, choice("state", state, "present", "absent"))
    checksum(key_sha256)
    fields = {
        "Suites": words("suite", suites, "._-/+~"),
        "Components": words("component", components, "._-/+"),
        "Architectures": words("architecture", architectures, "-"),
    }
    return _repository(word("repository name", name, "._-"), url, key, key_sha256, fields, choice("manager", manager, "apt", "dnf", None), state, **as_root(options))

def _is_key(key):
    return "-----BEGIN PGP PUBLIC KEY BLOCK-----" in key and "PRIVATE KEY" not in key

def _check_repository(url, key, has_checksum, state):
    if state == "absent":
        return
    if not re.search(r"^[a-z0-9+]+:\S+$", text("url", url)):
        fail('url must be the address alone, such as "https://apt.example/debian"; suites and components have their own arguments')
    if key != False and (type(key) != "string" or not _is_url(key) and not _is_key(key)):
        fail("key must be the URL or the text of a public PGP key, or False for a repository that is not signed")
    if has_checksum and not (key and _is_url(key)):
        fail("key_sha256 is only for a key's URL")

def _apt_source(host, url, fields, key_file):
    suites = fields["Suites"] or host.facts.distribution_release or fail("this host's release has no name; give suites")
    is_flat = suites.endswith("/")
    if is_flat and fields["Components"]:
        fail("a flat repository has no components")
    fields = {"Types": "deb", "URIs": url} | fields | {"Suites": suites, "Components": fields["Components"] or ("" if is_flat else "main")}
    fields |= {"Signed-By": key_file} if key_file else {"Trusted": "yes"}
    return "".join(["%s: %s\n" % (name, value) for name, value in fields.items() if value])

def _dnf_source(name, url, key_file):
    check = "gpgcheck=1\ngpgkey=file://" + key_file if key_file else "gpgcheck=0"
    return "[%s]\nname=%s\nbaseurl=%s\nenabled=1\n%s\n" % (name, name, url, check)

def _ensure_repository(host, name, url, key, key_sha256, fields, manager, state):
    manager = manager or host.facts.package_manager
    if manager == "apt":
        source, key_file = "/etc/apt/sources.list.d/%s.sources" % name, "/etc/apt/keyrings/%s.asc" % name
    elif manager == "dnf":
        source, key_file = "/etc/yum.repos.d/%s.repo" % name, "/etc/pki/rpm-gpg/RPM-GPG-KEY-" + name
    else:
        fail("repository is for apt and dnf, and this host has %s" % (manager or "neither"))
    if state == "absent":
        host.do([absent(source), absent(key_file)])
        return
    if key and _is_url(key):
        key = answer(host, _KEY, URL = key, SHA256 = checksum(key_sha256))
        if not _is_key(key):
            fail("what the key's URL gives is no public PGP key")
    if key:
        host.do(file(key_file, content = key.replace("\r\n", "\n").strip() + "\n", mode = "0644"))
    content = _apt_source(host, url, fields, key and key_file) if manager == "apt" else _dnf_source(name, url, key and key_file)
    host.do(file(source, content = content))

_repository = operation(_ensure_repository)

def pip(*requirements, virtualenv = None, python = "python3", state = "present", **options):
    """Installs or removes Python packages. If they already are as asked, no index is contacted.

    Args:
      requirements: such as "requests>=2.31", lists of them, or the text of a requirements file that has no options.
      virtualenv: a folder to install into, which is made if it is missing.
      python: the interpreter, 3.8 or later.
      state: "present", "latest" or "absent".
    """
    wanted = choice("state", state, "present", "latest", "absent")
    folder = None if virtualenv == None else removable(virtualenv)
    return _pip(compute(_requirements, list(requirements)), folder, text("python", python), wanted, **options)

def _requirements(given):
    lines = [line for item in flatten(given) for line in text("a requirement", item, multiline = True).splitlines()]
    lines = [line for line in [re.sub(r"(^|\s)#.*", "", line).strip() for line in lines] if line]
    for line in lines or fail("a requirement is missing"):
        if not re.search(r"^[A-Za-z0-9][\w.-]*\s*($|[\[<>=!~;@(])", line) or " --" in line:
            fail('%r is not a requirement, such as "requests>=2.31"; give pip its options through env, as PIP_INDEX_URL' % line)
    return lines

def _ensure_pip(host, requirements, virtualenv, python, state):
    virtualenv = virtualenv and on_host(host, virtualenv)
    interpreter = virtualenv + "/bin/python" if virtualenv else python
    is_new = virtualenv and not host.stat(virtualenv + "/bin/pip")
    if virtualenv and state != "absent":
        host.own("virtualenv " + virtualenv, absent(virtualenv), made = not host.stat(virtualenv))
    if is_new and state == "absent":
        return
    if is_new:
        host.do(command(python, "-m", "venv", virtualenv))
    found = host.ask([interpreter, "-B", "-c", "import sys; del sys.path[0]\n" + _PIP_LOOK], stdin = "\n".join(requirements))
    if found.exit_code != 0:
        fail(found.stderr)
    pending = []
    for requirement, (name, status) in zip(requirements, [line.split() for line in found.stdout.splitlines()]):
        uninstall = run(_PIP_REMOVE, "remove " + name, {"PYTHON": interpreter, "NAME": name}, {})
        host.own("pip %s: %s" % (interpreter, name), None if state == "absent" else uninstall, made = status == "absent")
        if status != "foreign" and (status == "present" if state == "absent" else status != state):
            pending.append(name if state == "absent" else requirement)
    program = [interpreter, "-m", "pip", "--disable-pip-version-check", "--no-input"]
    if pending and state == "latest":
        host.do(remote_exec(argv = program + ["install", "--upgrade"] + pending, changed_when = lambda result: "Successfully installed" in result.stdout))
    elif pending:
        host.do(command(program, ["uninstall", "--yes"] if state == "absent" else "install", pending))

_pip = operation(_ensure_pip)
