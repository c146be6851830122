# Prints the name and the status of each requirement on the input: present, absent, or other for another version.
import re
import sys
from importlib import metadata

try:
    from pip._vendor.packaging.requirements import Requirement
except ImportError:
    try:
        from packaging.requirements import Requirement
    except ImportError:
        sys.exit("this Python has no pip; install the package python3-pip, or give virtualenv")


def status(wanted, extra=""):
    if wanted.marker and not wanted.marker.evaluate({"extra": extra}):
        return "foreign"
    try:
        found = metadata.distribution(wanted.name)
    except metadata.PackageNotFoundError:
        return "absent"
    if not wanted.specifier.contains(found.version, prereleases=True):
        return "other"
    needs = [Requirement(text) for text in found.requires or []] if not extra else []
    lacks = [need for name in wanted.extras for need in needs if status(need, name) in ("absent", "other")]
    return "other" if lacks else "present"


for line in sys.stdin:
    try:
        requirement = Requirement(line.strip())
    except ValueError:
        sys.exit("%r is not a requirement, such as requests or requests>=2.31" % line.strip())
    print(re.sub(r"[-_.]+", "-", requirement.name).lower(), status(requirement))
