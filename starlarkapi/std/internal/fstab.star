"""The lines of /etc/fstab."""

def escaped(field):
    """Returns a field as fstab and /proc/mounts write it."""
    return field.replace("\\", r"\134").replace(" ", r"\040").replace("\t", r"\011")

def _is_for(line, path):
    fields = line.split()
    return len(fields) > 2 and not fields[0].startswith("#") and (fields[1].rstrip("/") or "/") == escaped(path)

def entry_of(lines, path):
    """Returns the six fields of the last line for a mount point, or None."""
    found = [line.split()[:6] for line in lines if _is_for(line, path)]
    if not found:
        return None
    fields = found[-1]
    return [fields[0], escaped(path), fields[2]] + fields[3:] + ["defaults", "0", "0"][len(fields) - 3:]

def with_entry(lines, path, entry):
    """Returns lines in which a mount point has that entry alone, or with None has none."""
    places = [i for i, line in enumerate(lines) if _is_for(line, path)]
    if len(places) == 1 and entry_of(lines, path) == entry:
        return lines
    others = [line for i, line in enumerate(lines) if i not in places]
    place = places[0] if places else len(lines)
    return others[:place] + ([" ".join(entry)] if entry else []) + others[place:]
