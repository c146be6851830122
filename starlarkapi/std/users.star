"""Users, groups and the keys that may log in."""

load("files.star", "absent")
load("internal/edit.star", "edit", "look")
load("internal/step.star", "NAME_PUNCTUATION", "answer", "as_root", "choice", "flag", "flatten", "login_name", "number", "run", "script", "text", "word", "words")

_GROUP = script("report.sh", "group.sh")
_USER = script("report.sh", "user.sh")
_USER_LOOK = script("user_look.sh")
_KEYS = script("report.sh", "replace.sh", "edit.sh", "keys.sh")
_KEYS_AS_ROOT = script("keys_as_root.sh")

def group(name, gid = None, system = False, state = "present", **options):
    """Creates or removes a group.

    Args:
      gid: its number; by default, the host chooses.
      system: take the number from the system's range.
      state: "present" or "absent".
    """
    return _group(login_name("group name", name), gid, system, state, **as_root(options))

def _plain_group(name, gid, system, state, **options):
    return run(_GROUP, "group " + name, {
        "NAME": name,
        "GID": number("gid", gid),
        "SYSTEM": flag("system", system),
        "STATE": choice("state", state, "present", "absent"),
    }, options)

def _ensure_group(host, name, gid, system, state):
    entry = answer(host, 'getent group "$STD_NAME" || [ $? = 2 ]', NAME = name)
    host.own("group " + name, _plain_group(name, None, False, "absent") if state == "present" else None, made = not entry)
    if bool(entry) != (state == "present") or entry and gid != None and entry.split(":")[2] != str(gid):
        host.do(_plain_group(name, gid, system, state))
    else:
        print("unchanged")

_group = operation(_ensure_group, plain = _plain_group)

def user(name, uid = None, group = None, groups = None, shell = None, home = None, comment = None, password_hash = None, system = False, state = "present", leave = None, create_home = None, remove_home = False, **options):
    """Creates, changes or removes a user. What is None stays as it is. No file is moved.

    Args:
      group: the primary group, which must exist.
      groups: other groups to join.
      home: the home folder, which is made. A new user gets one, unless it is a system user.
      password_hash: as in /etc/shadow. A new user without one can log in only with a key.
      system: take the number from the system's range.
      state: "present" or "absent".
      leave: groups to leave.
      create_home: True makes a home that is missing, also for a user who exists. False makes none.
      remove_home: with state = "absent", delete the home and the mail too.
    """
    settings = dict(uid = uid, group = group, groups = groups, shell = shell, home = home, comment = comment, password_hash = password_hash)
    settings |= dict(leave = leave, create_home = create_home, remove_home = None if remove_home == False else remove_home)
    return _user(login_name("user name", name), settings, system, state, **as_root(options))

def _password_hash(value):
    if value != None and (not text("password_hash", value).startswith(("$", "!", "*")) or ":" in value):
        fail('password_hash must be a hash, as `openssl passwd -6` prints it, or "!" for no password')
    return value or ""

def _groups_to_leave(leave, group, groups):
    names = words("group name", leave, NAME_PUNCTUATION)
    for name in names.split():
        if name in flatten([group, groups]):
            fail("the user cannot both be in the group %s and leave it" % name)
    return names

def _removes_home(remove_home, state):
    if remove_home and state != "absent":
        fail('remove_home is only for state = "absent"')
    return choice("remove_home", remove_home or None, True, None)

def _variables(name, settings, system, state):
    return {
        "NAME": name,
        "UID": number("uid", settings.get("uid")),
        "GROUP": login_name("group name", settings.get("group"), required = False),
        "GROUPS": words("group name", settings.get("groups"), NAME_PUNCTUATION),
        "SHELL": text("shell", settings.get("shell"), required = False),
        "HOME": text("home", settings.get("home"), required = False),
        "COMMENT": text("comment", settings.get("comment"), required = False),
        "PASSWORD_HASH": compute(_password_hash, settings.get("password_hash")),
        "SYSTEM": flag("system", system),
        "STATE": choice("state", state, "present", "absent"),
        "LEAVE": "" if settings.get("leave") == None else compute(_groups_to_leave, settings["leave"], settings["group"], settings["groups"]),
        "CREATE_HOME": choice("create_home", settings.get("create_home"), True, False, None),
        "REMOVE_HOME": compute(_removes_home, settings.get("remove_home"), state),
    }

def _plain_user(name, settings, system, state, **options):
    return run(_USER, "user " + name, _variables(name, settings, system, state), options)

def _differences(host, found, wanted):
    entry, groups, gid, password = found.split("\n")
    fields = entry.split(":")
    places = {"UID": 2, "COMMENT": 4, "HOME": 5, "SHELL": 6}
    differences = [key.lower() for key, place in places.items() if wanted[key] and wanted[key] != fields[place]]
    if wanted["GROUP"] and gid != fields[3]:
        differences.append("group")
    if [name for name in wanted["GROUPS"].split() if name not in groups.split()]:
        differences.append("groups")
    if [name for name in wanted["LEAVE"].split() if name in groups.split()]:
        differences.append("leave")
    if wanted["CREATE_HOME"] == "yes" and not host.stat(wanted["HOME"] or fields[5]):
        differences.append("home folder")
    if password != "same":
        differences.append("password")
    return differences

def _ensure_user(host, name, settings, system, state):
    wanted = _variables(name, settings, system, state)
    found = answer(host, _USER_LOOK, NAME = name, GROUP = wanted["GROUP"], PASSWORD_HASH = wanted["PASSWORD_HASH"])
    host.own("user " + name, _plain_user(name, {}, False, "absent") if state == "present" else None, made = not found)
    if state == "absent":
        changes = ["remove"] if found else []
    else:
        changes = _differences(host, found, wanted) if found else ["create"]
    if changes:
        host.do(run(_USER, "user %s: %s" % (name, ", ".join(changes)), wanted, {}))
    else:
        print("unchanged")

_user = operation(_ensure_user, plain = _plain_user)

def authorized_keys(user, keys, exclusive = False, state = "present", **options):
    """Adds keys to a user's ~/.ssh/authorized_keys, or removes them. It works as that user.

    Args:
      keys: a public key, a list of them, or a file's text. A line for the same key is replaced.
      exclusive: remove every other key.
      state: "present" or "absent".
    """
    name = login_name("user name", user)
    return _authorized_keys(name, compute(_keys, keys), exclusive, state, **({"sudo": name} | options))

def _keys(keys):
    lines = [line.strip() for key in flatten(keys) for line in text("a key", key, multiline = True).splitlines()]
    lines = [line for line in lines if line and not line.startswith("#")]
    if not lines:
        fail("keys holds no key")
    for line in lines:
        if not [field for field in line.split()[1:] if field.startswith("AAAA")]:
            fail('keys must be public keys as in a .pub file, such as "ssh-ed25519 AAAA... name"')
    return "\n".join(lines)

def _plain_keys(user, keys, exclusive, state, **options):
    return run(_KEYS, "authorized keys of " + user, {
        "USER": user,
        "KEYS": keys,
        "EXCLUSIVE": flag("exclusive", exclusive),
        "STATE": choice("state", state, "present", "absent"),
    }, options)

def _blob(line):
    found = not line.lstrip().startswith("#") and re.search(r"[ \t](AAAA[A-Za-z0-9+/]+)", line)
    return found[1] if found else None

def _with_keys(lines, keys, exclusive, state):
    given = {}
    for key in set(keys.split("\n")):
        given.setdefault(_blob(key), []).append(key)
    pending = dict(given) if state == "present" else {}
    kept = []
    for line in lines:
        if _blob(line) in given:
            kept.extend(pending.pop(_blob(line), []))
        elif not _blob(line) or not exclusive or state == "absent":
            kept.append(line)
    return kept + flatten(pending.values())

def _remove_key(user, key, login):
    if user == login:
        return _plain_keys(user, key, False, "absent")

    # The user may be gone by then, and nobody can become one who is.
    variables = {"USER": user, "KEYS": key, "STATE": "absent", "SCRIPT": _KEYS}
    return run(_KEYS_AS_ROOT, "remove a key of " + user, variables, {"sudo": True})

def _ensure_keys(host, user, keys, exclusive, state):
    login, _, entry = answer(host, 'id -un; getent passwd "$STD_USER" || [ $? = 2 ]', sudo = False, USER = user).partition("\n")
    if not entry and state == "present":
        fail("this host has no user " + user)
    folder = entry.split(":")[5] + "/.ssh" if entry else None
    old = look(host, folder + "/authorized_keys") if entry else None
    for key in keys.split("\n"):
        is_new = old and compute(lambda lines, key: _blob(key) not in [_blob(line) for line in lines or []], old.lines, key)
        undo = _remove_key(user, key, login) if state == "present" else None
        host.own("key %s: %s" % (user, compute(_blob, key)), undo, made = bool(is_new), path = old.path if old else None)
    if not entry:
        print("unchanged")
        return
    make_folder = None if old.info or host.stat(folder) else remote_exec(argv = ["mkdir", "-m", "700", "--", folder])
    edit(host, old, lambda **options: _plain_keys(user, keys, exclusive, state, **options), "0600", _with_keys, (keys, exclusive, state), make_folder)

_authorized_keys = operation(_ensure_keys, plain = _plain_keys)

def sudoers(name, rules = None, state = "present", **options):
    """Writes /etc/sudoers.d/NAME, once visudo has accepted it.

    Args:
      name: letters, digits, _ and -, since sudo skips a file with a dot in its name.
      rules: a line such as "deploy ALL=(root) NOPASSWD: /usr/bin/systemctl restart app", a list of them, or a file's text.
      state: "present" or "absent".
    """
    return _sudoers(word("name of a sudoers file", name, "_-"), compute(_rules, rules, choice("state", state, "present", "absent")), **as_root(options))

def _rules(rules, state):
    if state == "absent":
        return None
    return "".join([line + "\n" for rule in flatten(rules) or fail("rules is empty") for line in text("a rule", rule, multiline = True).splitlines()])

def _ensure_sudoers(host, name, rules):
    path = "/etc/sudoers.d/" + name
    check = 'PATH=$PATH:/usr/sbin visudo -cf "$1"'
    host.do(file(path, content = rules, mode = "0440", owner = "root", validate = check) if rules else absent(path))

_sudoers = operation(_ensure_sudoers)
