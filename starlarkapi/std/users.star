"""Users, groups and the keys that may log in."""

load("internal/step.star", "choice", "flag", "flatten", "number", "run", "script", "text", "word", "words")

_GROUP = script("report.sh", "group.sh")
_USER = script("report.sh", "user.sh")
_KEYS = script("report.sh", "edit.sh", "keys.sh")
_PUNCTUATION = "._-$@"

def group(name, gid = None, system = False, state = "present", **options):
    """Creates or removes a group.

    Args:
      gid: its number; by default, the host chooses.
      system: take the number from the system's range.
      state: "present" or "absent".
    """
    name = word("group name", name, _PUNCTUATION)
    return run(_GROUP, "group " + name, {
        "NAME": name,
        "GID": number("gid", gid),
        "SYSTEM": flag("system", system),
        "STATE": choice("state", state, "present", "absent"),
    }, options, sudo = True)

def _password_hash(value):
    if value != None and (not text("password_hash", value).startswith(("$", "!", "*")) or ":" in value):
        fail('password_hash must be a hash, as `openssl passwd -6` prints it, or "!" for no password')
    return value or ""

def user(name, uid = None, group = None, groups = None, shell = None, home = None, comment = None, password_hash = None, system = False, state = "present", **options):
    """Creates, changes or removes a user. What is None stays as it is. No file is moved or deleted.

    Args:
      group: the primary group, which must exist.
      groups: other groups to join; none is ever left.
      home: the home folder, which a new user gets, unless it is a system user without `home`.
      password_hash: as in /etc/shadow. A new user without one can log in only with a key.
      system: take the number from the system's range.
      state: "present" or "absent".
    """
    name = word("user name", name, _PUNCTUATION)
    return run(_USER, "user " + name, {
        "NAME": name,
        "UID": number("uid", uid),
        "GROUP": word("group name", group, _PUNCTUATION, required = False),
        "GROUPS": words("group name", groups, _PUNCTUATION),
        "SHELL": text("shell", shell, required = False),
        "HOME": text("home", home, required = False),
        "COMMENT": text("comment", comment, required = False),
        "PASSWORD_HASH": compute(_password_hash, password_hash),
        "SYSTEM": flag("system", system),
        "STATE": choice("state", state, "present", "absent"),
    }, options, sudo = True)

def _keys(keys):
    lines = [line.strip() for key in flatten(keys) for line in text("a key", key, multiline = True).splitlines()]
    lines = [line for line in lines if line and not line.startswith("#")]
    if not lines:
        fail("keys holds no key")
    for line in lines:
        if not [field for field in line.split()[1:] if field.startswith("AAAA")]:
            fail('keys must be public keys as in a .pub file, such as "ssh-ed25519 AAAA... name"')
    return "\n".join(lines)

def authorized_keys(user, keys, exclusive = False, state = "present", **options):
    """Adds keys to a user's ~/.ssh/authorized_keys, or removes them. It works as that user.

    Args:
      keys: a public key, a list of them, or a file's text. A line for the same key is replaced.
      exclusive: remove every other key.
      state: "present" or "absent".
    """
    user = word("user name", user, _PUNCTUATION)
    return run(_KEYS, "authorized keys of " + user, {
        "USER": user,
        "KEYS": compute(_keys, keys),
        "EXCLUSIVE": flag("exclusive", exclusive),
        "STATE": choice("state", state, "present", "absent"),
    }, options, sudo = user)
