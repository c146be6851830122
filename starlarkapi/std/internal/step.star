"""What the modules of @std share. It is not for other scripts, and may change.

Each function of @std is an operation that looks at the host, and does its plain step only if something
differs. That step runs a fixed script, which gets its arguments as environment variables, and checks
again since it also serves alone: as a destroy step, and to remove what was pruned.

An argument may be deferred or secret until the operation runs. Each is checked through compute(), on
its own so that one secret does not make the others secret.
"""

_ALPHANUMERIC = "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789"
_WITH_SBIN = "PATH=$PATH:/usr/sbin:/sbin; "

# What the name of a user or a group may hold beside letters and digits.
NAME_PUNCTUATION = "._-$@"

def script(*names):
    """Returns the text of scripts in this folder, joined."""
    return "".join([read_file(path(name)) for name in names])

def _unset_if_empty(value):
    return value or None

def _environment(values):
    return {"STD_" + name: compute(_unset_if_empty, value) for name, value in values.items()}

def run(commands, title, values, options):
    """Returns a step that runs commands with values as STD_ variables, and the caller's options."""
    arguments = {"name": title} | options
    arguments["env"] = dict(options.get("env") or {}) | _environment(values)
    return remote_exec(commands, **arguments)

def answer(host, commands, sudo = None, **values):
    """Returns the output of commands that change nothing and must succeed, with values as STD_ variables."""
    result = host.ask(commands, env = _environment(values), sudo = sudo)
    if result.exit_code != 0:
        fail(result.stderr or "looking at the host ended with status %d" % result.exit_code)
    return result.stdout

def as_root(options):
    """Returns options with sudo = True, unless they say otherwise."""
    return {"sudo": True} | options

# The options of a step whose effect only its own report can tell.
AS_REPORTED = {"changed_when": lambda result: result.stdout.rpartition("\n")[2] != "unchanged"}

def flatten(values):
    """Returns the items of a list that may hold lists, or a list of one other value."""
    flat = []
    for value in values if type(values) in ("list", "tuple") else [values]:
        flat.extend(value if type(value) in ("list", "tuple") else [value])
    return flat

def _text(what, value, required, multiline):
    if value == None and not required:
        return ""
    if type(value) != "string":
        fail("%s must be a string, not %s" % (what, type(value)))
    if required and not value:
        fail("%s is empty" % what)
    if not multiline and ("\n" in value or "\r" in value):
        fail("%s must be a single line" % what)
    return value

def text(what, value, required = True, multiline = False):
    """Returns a string as it is, and None as "" where that is allowed."""
    return compute(_text, what, value, required, multiline)

def _words(what, values, punctuation, required, separator):
    words = flatten(values) if values != None else []
    if required and not words:
        fail("%s is missing" % what)
    for word in words:
        _text(what, word, True, False)
        if word.strip(_ALPHANUMERIC + punctuation) or word.startswith("-") or word.endswith("-"):
            fail("%r is not a valid %s" % (word, what))
    return separator.join(words)

def words(what, values, punctuation, required = False, separator = " "):
    """Returns names joined. Each holds only letters, digits and punctuation, and is no option."""
    return compute(_words, what, values, punctuation, required, separator)

def word(what, value, punctuation, required = True):
    """Is words() for a single name."""
    return compute(lambda value: _words(what, _text(what, value, required, False) or None, punctuation, required, ""), value)

def _choice(what, value, choices):
    if value not in choices:
        fail("%s must be one of %s, not %r" % (what, ", ".join([repr(choice) for choice in choices]), value))
    return {None: "", True: "yes", False: "no"}.get(value, value)

def choice(what, value, *choices):
    """Returns one of choices, with True as "yes", False as "no" and None as ""."""
    return compute(_choice, what, value, choices)

def flag(what, value):
    """Is choice() for True or False."""
    return choice(what, value, True, False)

def _number(what, value):
    if value != None and (type(value) != "int" or value < 0):
        fail("%s must be a whole number, not %r" % (what, value))
    return "" if value == None else str(value)

def number(what, value):
    """Returns an optional whole number as text."""
    return compute(_number, what, value)

# As decimal numbers, these are modes that nobody wants.
_OCTAL_LOOKING = (400, 440, 444, 500)

def _mode(value):
    if type(value) == "int" and value >= 0 and value <= 0o777 and value not in _OCTAL_LOOKING:
        return "%o" % value
    if value != None and (type(value) != "string" or len(value) not in (3, 4) or value.strip("01234567")):
        fail('mode must be written as "0644" or 0o644, not %r' % (value,))
    return value or ""

def permissions(value):
    """Returns an optional file mode in octal."""
    return compute(_mode, value)

def _location(what, value):
    value = _text(what, value, True, False)
    if value.startswith("~") and not _starts_at_home(value):
        fail("%s can start with ~/ for the login's home, but not with ~NAME; write that folder out" % what)
    return value if value.startswith(("/", "~")) else "./" + value

def _starts_at_home(path):
    return path.partition("/")[0] == "~"

def location(what, value):
    """Returns a path that no program takes for an option. It may start with ~/, for on_host()."""
    return compute(_location, what, value)

def on_host(host, path):
    """Returns a path with the login's home in place of ~, which no shell would put there."""
    if not _starts_at_home(path):
        return path
    return (host.facts.home or fail("the login has no home")).removesuffix("/") + path[1:] or "/"

def _plain_location(what, value, has_cwd):
    path = _location(what, value)
    if not _starts_at_home(path):
        return path
    if has_cwd:
        fail("%s starts with ~, so cwd has no use; remove one of them" % what)
    return "." + path[1:]

def plain_location(what, value, options):
    """Is location() for a plain step, which cannot ask for the home, and starts there."""
    return compute(_plain_location, what, value, options.get("cwd") != None)

def _scalar(what, value):
    if type(value) not in ("string", "int", "float"):
        fail("%s must be a string or a number, not %s" % (what, type(value)))
    return _text(what, str(value), False, False)

def scalar(what, value):
    """Returns a number or one line of text as a string."""
    return compute(_scalar, what, value)

def login_name(what, value, required = True):
    """Is word() for the name of a user or a group."""
    return word(what, value, NAME_PUNCTUATION, required)

def account(what, value):
    """Returns an optional name or number of a user or a group."""
    return login_name(what, compute(lambda value: str(value) if type(value) == "int" else value, value), required = False)

def command(*argv):
    """Returns a step that runs a program. Lists among its arguments are spread."""
    return remote_exec(argv = flatten(argv))

def output_of(host, *argv):
    """Returns the output of a program that changes nothing and must succeed."""
    return answer(host, _WITH_SBIN + shell_quote(flatten(argv)))

def administer(*argv):
    """Is command() for a program that may be in /usr/sbin, which not every sudo has on its PATH."""
    words = flatten(argv)
    return remote_exec(argv = ["sh", "-c", _WITH_SBIN + 'exec "$@"', "sh"] + words, name = " ".join(words))

def _checksum(sha256):
    if sha256 == None:
        return ""
    digits = text("sha256", sha256).lower().removeprefix("sha256:")
    if len(digits) != 64 or digits.strip("0123456789abcdef"):
        fail("sha256 must be 64 hexadecimal digits")
    return digits

def checksum(value):
    """Returns an optional SHA-256 in lower case."""
    return compute(_checksum, value)

def _url(url):
    if not text("url", url).startswith(("https://", "http://")):
        fail("url must start with https:// or http://")
    return url

def web_address(url):
    """Returns a URL for curl or wget."""
    return compute(_url, url)
