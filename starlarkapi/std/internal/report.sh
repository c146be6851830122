PATH=$PATH:/usr/sbin:/sbin # sudo leaves these out where it has no secure_path
changes=
changed() { changes="${changes:+$changes, }$1"; }
report() { printf '%s\n' "${changes:-unchanged}"; }
die() { printf '%s\n' "$1" >&2; exit 1; }
