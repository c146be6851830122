"""The text of a file in /etc/cron.d."""

load("step.star", "scalar", "text")

_NICKNAMES = ("@reboot", "@hourly", "@daily", "@midnight", "@weekly", "@monthly", "@yearly", "@annually")
_FIELDS = [
    ("minute", 0, 59, []),
    ("hour", 0, 23, []),
    ("day of the month", 1, 31, []),
    ("month", 1, 12, "jan feb mar apr may jun jul aug sep oct nov dec".split()),
    ("day of the week", 0, 7, "sun mon tue wed thu fri sat".split()),
]

def _is_valid(item, low, high, names):
    found = re.search(r"^(?:\*|(\w+)-(\w+))(?:/0*[1-9][0-9]?)?$|^(\w+)$", item)
    if not found:
        return False
    numbers = [int(end, 10) if end.isdigit() else low + names.index(end) if end in names else -1 for end in found[1:] if end]
    return [low] + numbers + [high] == sorted([low] + numbers + [high])

def schedule_of(schedule):
    """Checks a schedule, since cron ignores a file with a mistake and tells only its log."""
    fields = text("schedule", schedule).lower().split()
    if len(fields) == 1 and fields[0] in _NICKNAMES:
        return fields[0]
    if len(fields) != len(_FIELDS):
        fail('schedule must have five fields, as "30 2 * * mon-fri" has, or be one of ' + ", ".join(_NICKNAMES))
    for field, (what, low, high, names) in zip(fields, _FIELDS):
        if not all([_is_valid(item, low, high, names) for item in field.split(",")]):
            fail("%r is no %s; use *, numbers from %d to %d, rising ranges, steps such as */5, and lists" % (field, what, low, high))
    return " ".join(fields)

def _setting(name, value):
    value = scalar("the variable " + name, value)
    if not re.search(r"^[A-Za-z_]\w*$", name):
        fail("%r is not a valid name of a variable" % name)
    quotes = [quote for quote in ('"', "'") if quote not in value]
    if not quotes or len(value) > 900:
        fail("cron cannot read the variable %s, which is too long or has both kinds of quote" % name)
    return "%s=%s%s%s\n" % (name, quotes[0], value, quotes[0])

def settings_of(variables):
    """Returns the lines that set variables."""
    if variables != None and type(variables) != "dict":
        fail("variables must be a dict, not " + type(variables))
    return "".join([_setting(name, value) for name, value in (variables or {}).items()])

def fits_a_line(command):
    """Reports whether every cron reads the command as written, once its % are escaped."""
    return len(command) + command.count("%") < 900 and not re.search(r"[\\\r\n]|^[-\s]", command)
