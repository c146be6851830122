changes=
changed() { changes="${changes:+$changes, }$1"; }
report() { printf '%s\n' "${changes:-unchanged}"; }
die() { printf '%s\n' "$1" >&2; exit 1; }
