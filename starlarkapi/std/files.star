"""Parts of files that something else owns."""

load("internal/step.star", "choice", "location", "permissions", "run", "script", "text")

_LINE = script("report.sh", "edit.sh", "line.sh")
_BLOCK = script("report.sh", "edit.sh", "block.sh")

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
    line = text("line", line, required = compute(_needs_line, state, match))
    return run(_LINE, "line in " + text("path", path), _shared(path, state, mode, validate) | {
        "LINE": line,
        "MATCH": compute(_pattern, match),
    }, options)

def _needs_line(state, match):
    return state != "absent" or not match

def _pattern(match):
    match = text("match", match, required = False)
    bare = match.replace(r"\\", "").replace(r"\(", "")
    for foreign in (r"\d", r"\D", r"\t", "(?:", "(?=", "(?!", "(?<", "(?i"):
        if foreign in bare:
            fail("match is a POSIX extended regular expression, which has no %s; use classes such as [0-9] and [[:space:]], and plain groups" % foreign)
    return match

def _body(content, required):
    if required and content == None:
        fail("content must be a string, not None")
    return text("content", content, required = False, multiline = True).replace("\r\n", "\n").removesuffix("\n")

def block_in_file(path, content = None, marker = "starprov", comment = "#", state = "present", mode = None, validate = None, **options):
    """Keeps lines between "# BEGIN marker" and "# END marker", which are added at the end at first.

    Args:
      marker: tells this block from others in the file.
      comment: what starts a comment in the file.
      state: "present" or "absent", which removes the markers too.
      mode: as for line_in_file().
      validate: as for line_in_file().
    """
    comment, marker = text("comment", comment), text("marker", marker)
    return run(_BLOCK, "block in " + text("path", path), _shared(path, state, mode, validate) | {
        "CONTENT": compute(_body, content, state == "present"),
        "BEGIN": comment + " BEGIN " + marker,
        "END": comment + " END " + marker,
    }, options)
