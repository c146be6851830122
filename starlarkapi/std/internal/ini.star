"""The lines of an INI file. ini_remove.sh reads them the same way."""

def _header(line):
    line = line.strip()
    return line[1:].partition("]")[0].strip() if line.startswith("[") and "]" in line else None

def _section(lines, section):
    """Returns the indexes of a section's lines, with its header. The section "" is what is above the first."""
    current, places = "", []
    for i, line in enumerate(lines):
        current = current if _header(line) == None else _header(line)
        if current == section:
            places.append(i)
    return places

def _places(lines, section, key):
    return [i for i in _section(lines, section) if lines[i].partition("=")[0].strip() == key]

def has_section(lines, section):
    """Reports whether there is such a section."""
    return bool(_section(lines, section))

def values_of(lines, section, key):
    """Returns the value of each line that has the key."""
    return [lines[i].partition("=")[2].strip() for i in _places(lines, section, key)]

def with_value(lines, section, key, values, separator):
    """Returns lines in which the key has just those values."""
    if values_of(lines, section, key) == values:
        return lines
    new = [(key + separator + value).rstrip() for value in values]
    places = _places(lines, section, key)
    if places:
        first = places[0]
        indent = lines[first].partition(key)[0]
        return lines[:first] + [indent + line for line in new] + [line for i, line in enumerate(lines) if i > first and i not in places]
    if section and not has_section(lines, section):
        return lines + ["[%s]" % section] + new

    # Comments at a section's end often belong to the next one.
    filled = [i for i in _section(lines, section) if lines[i].strip() and lines[i].strip()[0] not in "#;"]
    end = filled[-1] + 1 if filled else 0
    return lines[:end] + new + lines[end:]
