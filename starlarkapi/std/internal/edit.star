"""Edits of a text file's lines. The new text is worked out here, and edit.sh makes the same change.

That script takes turns with other tasks, keeps hard links and mounts, and validates. Whatever may hold a
secret is handled through compute(), where it is plain.
"""

load("step.star", "AS_REPORTED", "run", "script")

_REWRITE = script("report.sh", "replace.sh", "rewrite.sh")
_OVERTAKEN = 75  # the status of rewrite.sh if another task has edited the file meanwhile
_MOST_TRIES = 100
_LARGEST = 4 * 1024 * 1024
_MOST_LINKS = 40
_MARK = "\ufeff"

def follow(host, path):
    """Returns the path that links lead to, and its stat."""
    info = host.stat(path)
    for _ in range(_MOST_LINKS):
        if not info or info.type != "link":
            break
        path = info.target if info.target.startswith("/") else path.rpartition("/")[0] + "/" + info.target
        info = host.stat(path)
    return path, info

def look(host, path):
    """Returns the path that links lead to, its stat, its text, and its lines. Those are None for a large file."""
    path, info = follow(host, path)
    if info and info.type != "file":
        fail(path + " is not a file")
    if info and info.size > _LARGEST:
        return struct(path = path, info = info, text = None, lines = None)
    text = host.read(path) or ""
    if "\0" in text:
        fail(path + " is not a text file in UTF-8 or the like")
    return struct(path = path, info = info, text = text, lines = compute(_lines, text))

def _raw_lines(text):
    return text.removeprefix(_MARK).removesuffix("\n").split("\n") if text else []

def _lines(text):
    return [line.removesuffix("\r") for line in _raw_lines(text)]

def _joined(lines, text):
    raw = _raw_lines(text)
    ends = {line.removesuffix("\r"): "\r\n" if line.endswith("\r") else "\n" for line in raw}
    usual = "\r\n" if raw and raw[0].endswith("\r") else "\n"
    return (_MARK if text.startswith(_MARK) else "") + "".join([line + ends.get(line, usual) for line in lines])

def edit(host, old, step, mode, change, arguments, make_folder = None):
    """Does step(), if change(lines, *arguments) gives other lines than the file has.

    Args:
      old: what look() gave.
      mode: that of a new file.
      make_folder: what step() does first, if it makes the file's folder.
    """
    if old.text == None:
        host.do(step(**AS_REPORTED))
        return
    lines = compute(change, old.lines, *arguments)
    if lines == old.lines:
        print("unchanged")
        return
    if not old.info and not make_folder and not host.stat(old.path.rpartition("/")[0] or "/"):
        fail("the folder of %s does not exist" % old.path)
    written = file(old.path, content = compute(_joined, lines, old.text), mode = old.info.mode if old.info else mode)
    host.do(step(), effect = [make_folder, written])

def rewrite(host, path, change, mode = None, validate = None):
    """Gives a file the lines that change(look(host, path)) returns, and reports whether they differ.

    If another task edits the file meanwhile, it looks again.
    """
    for _ in range(_MOST_TRIES):
        old = look(host, path)
        if old.text == None:
            fail("%s is larger than 4 MiB, which is the limit" % path)
        lines = change(old)
        if lines == old.lines:
            return False
        if not old.info and not host.stat(old.path.rpartition("/")[0] or "/"):
            fail("the folder of %s does not exist" % old.path)
        content = compute(_joined, lines, old.text)
        variables = {"PATH": old.path, "OLD": sha256(old.text), "NEW": sha256(content), "MODE": mode, "VALIDATE": validate}
        step = run(_REWRITE, "edit " + path, variables, {"stdin": content, "ok_codes": [0, _OVERTAKEN], "changed_when": lambda result: result.exit_code == 0})
        written = file(old.path, content = content, mode = old.info.mode if old.info else mode or "0644")
        if host.do(step, effect = written).exit_code != _OVERTAKEN:
            return True
    fail("%s was left as it is, since something else keeps changing it" % path)
