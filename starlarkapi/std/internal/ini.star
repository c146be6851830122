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

def _indent(line):
    return len(line) - len(line.lstrip())

def _continues(line, above):
    is_text = line.strip() and line.strip()[0] not in "#;[" and "=" not in line
    return is_text and _indent(line) > _indent(above)

def fault_of(lines, section, key):
    """Says why a key is not one line with =, which an edit would leave in part or repeat. Else it returns None."""
    for i in _places(lines, section, key):
        if i + 1 < len(lines) and _continues(lines[i + 1], lines[i]):
            return "the value in line %d goes on in the next" % (i + 1)
    for i in _section(lines, section):
        if ":" in lines[i] and lines[i].partition(":")[0].strip() == key and "=" not in lines[i]:
            return "line %d sets the key with a colon" % (i + 1)
    return None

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
