"""Parts of files that something else owns."""

load("internal/edit.star", "edit", "look")
load("internal/step.star", "choice", "location", "permissions", "run", "script", "text")

_LINE = script("report.sh", "edit.sh", "line.sh")
_BLOCK = script("report.sh", "edit.sh", "block.sh")

# The regular expressions that mean the same to grep and to regex_search(), on ASCII text.
_ATOM = r"\)|[^][\\(){}*+?|^$[:^ascii:]]|\\[][\\(){}*+?|^$./sSwW-]|\[\^?(\[:[a-z]+:\]|[^][\\[:^ascii:]])+\]"
_COMMON = r"^([(|^$]|(%s)([*+?]|\{[0-9]{1,2}(,[0-9]{0,2})?\})?)*$" % _ATOM

def _shared(path, state, mode, validate):
    return {
        "PATH": location("path", path),
        "STATE": choice("state", state, "present", "absent"),
        "MODE": permissions(mode),
        "VALIDATE": text("validate", validate, required = False),
    }

def line_in_file(path, line = None, match = None, state = "present", mode = None, validate = None, **options):
    """Makes sure that a file has a line, or that it does not.

    Args:
      line: the whole line. It is added at the end if it is not there and nothing matches.
      match: a POSIX extended regular expression. Each line that matches is replaced, or removed.
      state: "present" or "absent".
      mode: for a file that has to be created; "0644" by default.
      validate: a command that checks the new file, given as "$1", before it is put in place.
    """
    return _line(path, line, match, state, mode, validate, **options)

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
    return run(_LINE, "line in " + text("path", path), _shared(path, state, mode, validate) | {
        "LINE": line,
        "MATCH": compute(_pattern, match),
    }, options)

def _search(lines, match):
    """Returns the indexes of the lines that match, or None if only grep can tell."""
    counts_bytes = regex_search(r"[.]|\[\^|\\[SW]", match.replace(r"\.", "").replace(".*", "").replace(".+", ""))
    if not regex_search(_COMMON, match) or match.count("(") != match.count(")") or counts_bytes and regex_search("[[:^ascii:]]", "".join(lines)):
        return None
    return [i for i, line in enumerate(lines) if regex_search(match, line)]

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

def _ensure_line(host, path, line, match, state, mode, validate):
    old = look(host, location("path", path))
    matching = _matching(host, old.lines, match)
    _own_file(host, path, old, state)
    if line:
        undo = _plain_line(old.path, line, None, "absent", None, validate) if state == "present" else None
        host.own("line %s: %s" % (old.path, line), undo, made = old.lines != None and not matching and line not in old.lines, path = old.path)
    step = lambda **options: _plain_line(path, line, match, state, mode, validate, **options)
    edit(host, old, step, permissions(mode) or "0644", _with_line, (line, matching, state))

    # To remove a line again that has been replaced would notify for nothing.
    for replaced in compute(lambda lines, matching, line: [lines[i] for i in matching if lines[i] != line], old.lines, matching, line):
        host.own("line %s: %s" % (old.path, replaced), None, path = old.path)

_line = operation(_ensure_line, plain = _plain_line)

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
    return run(_BLOCK, "block in " + text("path", path), _shared(path, state, mode, validate) | {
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
