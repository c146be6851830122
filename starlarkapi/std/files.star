"""Folders, links, archives, and parts of files that something else owns."""

load("http.star", "fetch")
load("internal/edit.star", "edit", "follow", "look", "rewrite")
load("internal/ini.star", "fault_of", "has_section", "values_of", "with_value")
load("internal/paths.star", "make_folders", "removable", "set_access", "set_access_below", "tidy")
load("internal/step.star", "account", "answer", "checksum", "choice", "command", "flag", "location", "number", "on_host", "permissions", "plain_location", "run", "scalar", "script", "text", "web_address")

_ABSENT_LOOK = script("report.sh", "absent_look.sh")
_LINE = script("report.sh", "replace.sh", "edit.sh", "line.sh")
_BLOCK = script("report.sh", "replace.sh", "edit.sh", "block.sh")
_UNPACK = script("report.sh", "unarchive.sh")
_UNPACK_LOOK = script("unarchive_look.sh")
_UNPACK_REMOVE = script("unarchive_remove.sh")
_INI_REMOVE = script("report.sh", "replace.sh", "edit.sh", "ini_remove.sh")

# The regular expressions that mean the same to grep and to re.search(), on ASCII text.
_ATOM = r"\)|[^][\\(){}*+?|^$[:^ascii:]]|\\[][\\(){}*+?|^$./sSwW-]|\[\^?(\[:[a-z]+:\]|[^][\\[:^ascii:]])+\]"
_COMMON = r"^([(|^$]|(%s)([*+?]|\{[0-9]{1,2}(,[0-9]{0,2})?\})?)*$" % _ATOM

def _shared(path, state, mode, validate, options):
    return {
        "PATH": plain_location("path", path, options),
        "STATE": choice("state", state, "present", "absent"),
        "MODE": permissions(mode),
        "VALIDATE": _validator(validate),
    }

def directory(path, mode = None, owner = None, group = None, recurse = False, **options):
    """Makes a folder, and those above it. What is None stays as it is.

    Args:
      mode: such as "0750". Like the owner and the group, it is not for the folders above.
      recurse: also for all that it holds. A file gets the mode's run bits only if it has one already.
    """
    flag("recurse", recurse)
    return _directory(tidy("path", path), permissions(mode), account("owner", owner), account("group", group), recurse, **options)

def _ensure_directory(host, path, mode, owner, group, recurse):
    path, info = follow(host, on_host(host, path))
    if info and info.type != "directory":
        fail("%s is there, and is not a folder" % path)
    make_folders(host, path, mode)
    set_access(host, path, mode, owner, group)
    if recurse and info:
        set_access_below(host, path, mode, owner, group)

_directory = operation(_ensure_directory)

def touch(path, mode = None, owner = None, group = None, create = True, **options):
    """Makes an empty file if there is none, and corrects what is given. Its content and times stay.

    Args:
      mode: such as "0640". A new file gets "0644" without it.
      create: with False, a missing file is an error.
    """
    flag("create", create)
    return _touch(tidy("path", path), permissions(mode), account("owner", owner), account("group", group), create, **options)

def _ensure_touched(host, path, mode, owner, group, create):
    path, info = follow(host, on_host(host, path))
    if info and info.type != "file":
        fail("%s is there, and is not a file" % path)
    if not info and not create:
        fail(path + " does not exist")
    if info:
        host.own("file " + path, [], made = False)
        set_access(host, path, mode, owner, group)
    else:
        host.do(file(path, content = "", mode = mode or None, owner = owner or None, group = group or None))

_touch = operation(_ensure_touched)

def absent(path, **options):
    """Removes a file, a link, or a folder with all that it holds. It refuses a home, the system's own folders, and mounts."""
    return _absent(removable(path), **options)

def _plain_absent(path, **options):
    return run(_ABSENT_LOOK + 'rm -rf -- "$STD_PATH"', "absent " + path, {"PATH": tidy("path", plain_location("path", path, options))}, options)

def _ensure_absent(host, path):
    path = removable(on_host(host, path))
    info = host.stat(path)
    if info and info.type == "directory":
        answer(host, _ABSENT_LOOK, PATH = path)
    for kind in ("file", "folder", "link"):
        host.own(kind + " " + path, None)
    if info:
        host.do(command("rm", "-rf", "--", path))

_absent = operation(_ensure_absent, plain = _plain_absent)

def symlink(path, target, force = False, **options):
    """Makes path a symbolic link to target, and the folders above it.

    Args:
      target: it need not exist. A relative one starts at the link's folder.
      force: replace a file that is at path. A folder is never replaced.
    """
    flag("force", force)
    return _symlink(tidy("path", path), text("target", target), force, **options)

def _ensure_symlink(host, path, target, force):
    path, target = on_host(host, path), on_host(host, target)
    info = host.stat(path)
    if info and info.type == "directory":
        fail("%s is a folder; remove it first, with absent()" % path)
    if info and info.type != "link" and not force:
        fail("%s is there, and is not a link; force = True replaces it" % path)
    if not info:
        make_folders(host, path.rpartition("/")[0] or "/")
    host.own("link " + path, [], made = not info)
    if not info or info.target != target:
        host.do(command("ln", "-sfn", "--", target, path))

_symlink = operation(_ensure_symlink)

def unarchive(destination, source = None, url = None, archive = None, sha256 = None, strip = 0, owner = None, group = None, **options):
    """Unpacks a tar or zip archive into a folder, unless all its files are there as they were unpacked.

    Args:
      source: a local archive, which is uploaded.
      url: or one that the host downloads, as with fetch().
      archive: or one that is on the host.
      sha256: the archive's checksum.
      strip: how many folders to leave out that wrap all the rest, such as app-1.2/.
      owner: for all that is unpacked, as is group; by default, the user who unpacks.
    """
    if len([value for value in (source, url, archive) if value != None]) != 1:
        fail("give one of source, url and archive")
    origin = {"source": source, "url": None if url == None else web_address(url), "archive": None if archive == None else location("archive", archive)}
    settings = {"sha256": checksum(sha256), "strip": number("strip", strip), "owner": account("owner", owner), "group": account("group", group)}

    # This step never runs. As an argument, it puts the local file in the fingerprint.
    upload = None if source == None else file("archive", source = source)
    return _unarchive(tidy("destination", destination), origin, settings, upload, **options)

def _archive_name(location):
    return re.sub(r"[^\w.+-]|^\.|^$", "_", re.sub(r".*[/\\]", "", location.partition("?")[0]))

def _ensure_unpacked(host, destination, origin, settings, upload):
    destination = on_host(host, destination)
    archive_name = compute(_archive_name, origin["url"] or origin["archive"] or "%s" % origin["source"])
    record = destination + "/.unarchived/" + archive_name
    archive = on_host(host, origin["archive"] or record + "/archive")
    bring = file(archive, source = origin["source"]) if upload else fetch(origin["url"], archive, settings["sha256"] or None) if origin["url"] else []
    variables = {key.upper(): value for key, value in settings.items()} | {"PATH": destination, "RECORD": record, "ARCHIVE": archive}
    is_new = not host.stat(record + "/unpacked")
    host.do(directory(destination) if host.stat(destination) else directory(destination, None, settings["owner"] or None, settings["group"] or None))
    undo = run(_UNPACK_REMOVE, "remove what %s made" % archive_name, {"PATH": destination, "RECORD": record}, {})
    host.own("archive %s: %s" % (destination, archive_name), undo, made = is_new)
    if not host.stat(record):
        host.do(command("mkdir", "-p", "-m", "700", "--", destination + "/.unarchived", record))
    is_brought = host.do(bring).changed
    host.own("file %s/archive" % record, None)  # it goes with the record
    if is_brought or is_new or answer(host, _UNPACK_LOOK, **variables) != "same":
        host.do(run(_UNPACK, "unpack %s into %s" % (archive_name, destination), variables, {}))

_unarchive = operation(_ensure_unpacked)

def line_in_file(path, line = None, match = None, state = "present", mode = None, validate = None, before = None, after = None, backrefs = False, **options):
    """Makes sure that a file has a line, or that it does not.

    Args:
      line: the whole line. It is added at the end if it is not there and nothing matches.
      match: a POSIX extended regular expression. Each line that matches is replaced, or removed.
      state: "present" or "absent".
      mode: for a file that has to be created; "0644" by default.
      validate: a command that checks the new file, given as "$1", before it is put in place.
      before: a regular expression like match. A new line goes before the first line that matches it, if one does.
      after: the same, for after the last such line.
      backrefs: \\1 in line stands for the first group of match, and so on. If nothing matches, nothing is added.
    """
    if before == None and after == None and backrefs == False:
        return _line(path, line, match, state, mode, validate, **options)
    compute(_check_placing, match != None, before != None, after != None, backrefs, state)
    patterns = [compute(_pattern, pattern) for pattern in (match, before, after)]
    if backrefs:
        compute(_expanded, [""], match, text("line", line))  # finds a mistake in either before any host is contacted
    return _placed_line(location("path", path), text("line", line), patterns[0], patterns[1], patterns[2], backrefs, permissions(mode), _validator(validate), **options)

def _validator(validate):
    return text("validate", validate, required = False)

def _check_placing(has_match, has_before, has_after, backrefs, state):
    flag("backrefs", backrefs)
    if state != "present":
        fail('before, after and backrefs are only for state = "present"')
    if len([given for given in (has_before, has_after, backrefs) if given]) > 1:
        fail("give only one of before, after and backrefs")
    if backrefs and not has_match:
        fail("backrefs needs match")

def _needs_line(state, match):
    return state != "absent" or not match

def _pattern(match):
    match = text("match", match, required = False)
    bare = match.replace(r"\\", "").replace(r"\(", "")
    for foreign in (r"\d", r"\D", r"\t", "(?:", "(?=", "(?!", "(?<", "(?i"):
        if foreign in bare:
            fail("match is a POSIX extended regular expression, which has no %s; use classes such as [0-9] and [[:space:]], and plain groups" % foreign)
    return match

def _plain_line(path, line, match, state, mode, validate, **options):
    line = text("line", line, required = compute(_needs_line, state, match))
    return run(_LINE, "line in " + text("path", path), _shared(path, state, mode, validate, options) | {
        "LINE": line,
        "MATCH": compute(_pattern, match),
    }, options)

def _search(lines, match):
    """Returns the indexes of the lines that match, or None if only grep can tell."""
    counts_bytes = re.search(r"[.]|\[\^|\\[SW]", match.replace(r"\.", "").replace(".*", "").replace(".+", ""))
    if not re.search(_COMMON, match) or match.count("(") != match.count(")") or counts_bytes and re.search("[[:^ascii:]]", "".join(lines)):
        return None
    return [i for i, line in enumerate(lines) if re.search(match, line)]

def _matching(host, lines, match):
    if not match or lines == None:
        return []
    found = compute(_search, lines, match)
    if found != None:
        return found
    result = host.ask('grep -anE -e "$MATCH"', env = {"MATCH": match, "LC_ALL": "C"}, stdin = "".join([line + "\n" for line in lines]))
    if result.exit_code > 1:
        fail("match is not an extended regular expression")
    return [int(line.partition(":")[0]) - 1 for line in result.stdout.split("\n") if line]

def _with_line(lines, line, matching, state):
    places = set(matching) | set([i for i, old in enumerate(lines) if line and old == line])
    if state == "absent":
        return [old for i, old in enumerate(lines) if i not in places]
    return [line if i in places else old for i, old in enumerate(lines)] + ([] if places else [line])

def _own_file(host, path, old, state):
    """A file that was made for a line goes with its last one."""
    if state == "present":
        undo = run('[ -s "$STD_PATH" ] || rm -f -- "$STD_PATH"', "remove %s if it is empty" % path, {"PATH": old.path}, {})
        host.own("file " + old.path, undo, made = not old.info)

def _line_key(old, line):
    return "line %s: %s" % (old.path, line)

def _replaced_keys(old, line, matching):
    replaced = compute(lambda lines, matching, line: [lines[i] for i in matching if lines[i] != line], old.lines, matching, line)
    return [_line_key(old, text) for text in replaced]

def _own_line(host, old, line, matching, validate):
    """A line is owned if it is added, or takes the place of one that was."""
    is_missing = old.lines != None and line not in old.lines
    undo = _plain_line(old.path, line, None, "absent", None, validate)
    replaces = _replaced_keys(old, line, matching) if is_missing else []
    host.own(_line_key(old, line), undo, made = is_missing and not matching, path = old.path, replaces = replaces)

def _disown_lines(host, old, keys):
    """To remove a line again that is gone would notify for nothing."""
    for key in keys:
        host.own(key, None, path = old.path)

def _ensure_line(host, path, line, match, state, mode, validate):
    path = on_host(host, path)
    old = look(host, location("path", path))
    matching = _matching(host, old.lines, match)
    _own_file(host, path, old, state)
    if state == "present":
        _own_line(host, old, line, matching, validate)
    elif line:
        _disown_lines(host, old, [_line_key(old, line)])
    step = lambda **options: _plain_line(path, line, match, state, mode, validate, **options)
    edit(host, old, step, permissions(mode) or "0644", _with_line, (line, matching, state))
    _disown_lines(host, old, _replaced_keys(old, line, matching))

_line = operation(_ensure_line, plain = _plain_line)

def _expanded(lines, match, line):
    return [re.sub("^.*?(?:%s).*$" % match, line, old) for old in lines]

def _settled(change, lines, *arguments):
    """Returns change(lines, *arguments), which a second run must leave as it is."""
    new = compute(change, lines, *arguments)
    if compute(change, new, *arguments) != new:
        fail("the pattern matches the new text too, so every run would change the file again; make it stricter, as with ^ and $")
    return new

def _ensure_placed_line(host, path, line, match, before, after, backrefs, mode, validate):
    path = on_host(host, path)
    replaced = []

    def change(old):
        if backrefs:
            return _settled(_expanded, _existing(old), match, line)
        matching = _matching(host, old.lines, match)
        is_new = not matching and line not in old.lines
        _own_file(host, path, old, "present")
        _own_line(host, old, line, matching, validate)
        replaced.append((old, _replaced_keys(old, line, matching)))
        anchors = _matching(host, old.lines, before or after) if is_new else []
        if not anchors:
            return compute(_with_line, old.lines, line, matching, "present")
        place = anchors[0] if before else anchors[-1] + 1
        return old.lines[:place] + [line] + old.lines[place:]

    rewrite(host, path, change, mode, validate)
    for old, keys in replaced[-1:]:
        _disown_lines(host, old, keys)

_placed_line = operation(_ensure_placed_line)

def _existing(old):
    if not old.info:
        fail(old.path + " does not exist")
    return old.lines

def replace_in_file(path, pattern, replacement, validate = None, **options):
    """Replaces each match of a regular expression in a file, which must exist.

    Args:
      pattern: as for re.sub(). ^ and $ match at each line, and a match may span lines.
      replacement: text in which \\1 or \\g<name> stands for a group, and two backslashes for one.
      validate: as for line_in_file().
    """
    checked = text("pattern", pattern, multiline = True)
    compute(_replaced, [], checked, replacement)  # finds a mistake in either before any host is contacted
    return _replace(location("path", path), checked, replacement, _validator(validate), **options)

def _replaced(lines, pattern, replacement):
    new = re.sub("(?m)" + pattern, replacement, "".join([line + "\n" for line in lines]))
    return new.removesuffix("\n").split("\n") if new else []

def _ensure_replaced(host, path, pattern, replacement, validate):
    rewrite(host, on_host(host, path), lambda old: _settled(_replaced, _existing(old), pattern, replacement), None, validate)

_replace = operation(_ensure_replaced)

def ini_value(path, section, key, value = None, state = "present", separator = " = ", mode = None, validate = None, **options):
    """Sets a key of an INI file, or removes it. Comments and all other lines stay.

    Args:
      section: its name without brackets, or None for the keys above the first section.
      value: a string or a number, which is written as it is. A list repeats the key.
      state: "present" or "absent".
      separator: "=" with the spaces that a new line gets around it.
      mode: as for line_in_file().
      validate: as for line_in_file().
    """
    heading = text("section", section, required = False)
    compute(_check_ini, heading, text("key", key), text("separator", separator))
    values = compute(_ini_values, value, choice("state", state, "present", "absent"))
    return _ini_value(location("path", path), heading, key, values, separator, permissions(mode), _validator(validate), **options)

def _check_ini(section, key, separator):
    if "]" in section or section != section.strip():
        fail("section is a name without brackets, and without spaces around it")
    if "=" in key or key != key.strip() or key[0] in "#;[":
        fail("key cannot hold =, start with #, ; or [, or have spaces around it")
    if separator.strip() != "=":
        fail('separator must be "=", with or without spaces')

def _ini_values(value, state):
    if state == "absent":
        return []
    return [scalar("value", item).strip() for item in (value if type(value) in ("list", "tuple") else [value])]

def _ensure_ini_value(host, path, section, key, values, separator, mode, validate):
    def remove(path, key):
        variables = {"PATH": path, "SECTION": section, "KEY": key, "STATE": "absent", "VALIDATE": validate}
        return run(_INI_REMOVE, "remove [%s] %s from %s" % (section, key, path), variables, {}) if values else None

    def change(old):
        fault = compute(fault_of, old.lines, section, key)
        if fault:
            fail("%s was left as it is: %s; use replace_in_file" % (path, fault))
        _own_file(host, path, old, "present" if values else "absent")
        if section and values:
            host.own("section %s: [%s]" % (old.path, section), remove(old.path, ""), made = not compute(has_section, old.lines, section), path = old.path)
        host.own("setting %s: [%s] %s" % (old.path, section, key), remove(old.path, key), made = not compute(values_of, old.lines, section, key), path = old.path)
        return compute(with_value, old.lines, section, key, values, separator)

    rewrite(host, on_host(host, path), change, mode, validate)

_ini_value = operation(_ensure_ini_value)

def block_in_file(path, content = None, marker = "starprov", comment = "#", state = "present", mode = None, validate = None, **options):
    """Keeps lines between "# BEGIN marker" and "# END marker", which are added at the end at first.

    Args:
      marker: tells this block from others in the file.
      comment: what starts a comment in the file.
      state: "present" or "absent", which removes the markers too.
      mode: as for line_in_file().
      validate: as for line_in_file().
    """
    return _block(path, content, text("marker", marker), text("comment", comment), state, mode, validate, **options)

def _body(content, required):
    if required and content == None:
        fail("content must be a string, not None")
    return text("content", content, required = False, multiline = True).replace("\r\n", "\n").removesuffix("\n")

def _plain_block(path, content, marker, comment, state, mode, validate, **options):
    return run(_BLOCK, "block in " + text("path", path), _shared(path, state, mode, validate, options) | {
        "CONTENT": compute(_body, content, state == "present"),
        "BEGIN": comment + " BEGIN " + marker,
        "END": comment + " END " + marker,
    }, options)

def _fault(lines, first, last, body):
    markers = [(i + 1, line) for i, line in enumerate(lines) if line in (first, last)]
    for (number, line), due in zip(markers, (first, last, None)):
        if line != due:
            return "line %d %s: %s" % (number, "repeats" if line == first else "has no start of its own", line)
    if len(markers) == 1:
        return "line %d is never followed by: %s" % (markers[0][0], last)
    return "the content holds its own marker" if first in body or last in body else None

def _with_block(lines, first, last, body, state):
    block = [first] + body + [last] if state == "present" else []
    if first not in lines:
        return lines + block
    return lines[:lines.index(first)] + block + lines[lines.index(last) + 1:]

def _ensure_block(host, path, content, marker, comment, state, mode, validate):
    path = on_host(host, path)
    first, last = comment + " BEGIN " + marker, comment + " END " + marker
    body = compute(_body, content, False) if state == "present" else ""
    body = body.split("\n") if body else []
    old = look(host, location("path", path))
    fault = compute(_fault, old.lines or [], first, last, body)
    if fault:
        fail("%s was left as it is: %s" % (path, fault))
    _own_file(host, path, old, state)
    undo = _plain_block(old.path, None, marker, comment, "absent", None, validate) if state == "present" else None
    host.own("block %s: %s" % (old.path, marker), undo, made = old.lines != None and first not in old.lines, path = old.path)
    step = lambda **options: _plain_block(path, content, marker, comment, state, mode, validate, **options)
    edit(host, old, step, permissions(mode) or "0644", _with_block, (first, last, body, state))

_block = operation(_ensure_block, plain = _plain_block)
