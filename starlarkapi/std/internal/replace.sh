# prepare FILE: waits for its turn, and sets $old to the file and $new to the one that is to take its place.
prepare() {
  target=$1 old=$1
  if [ -L "$1" ]; then target=$(readlink -f "$1") || die "$1 is a link into a folder that does not exist"; fi
  if [ ! -e "$target" ]; then
    [ -d "${target%/*}/" ] || die "the folder of $1 does not exist"
    old=/dev/null
  elif [ ! -f "$target" ]; then
    die "$1 is not a file"
  fi
  # Tasks that edit in one folder take turns, or one's change would be lost.
  if command -v flock >/dev/null && [ -r "${target%/*}/" ]; then
    exec 9<"${target%/*}/"
    flock 9 2>/dev/null || true
    [ ! -e "$target" ] || old=$target
  fi
  [ "$(tr -cd '\000' <"$old" | wc -c)" -eq 0 ] || die "$1 is not a text file in UTF-8 or the like"
  closed=
  [ -w "${target%/*}/" ] || [ "$old" = /dev/null ] || closed=yes
  if [ -n "$closed" ]; then new=$(mktemp); else new=$(mktemp "${target%/*}/.starprov.XXXXXX"); fi
  trap 'rm -f "$new"' EXIT
  [ "$old" = /dev/null ] || [ -n "$closed" ] || cp -a "$target" "$new"
  mode=$(stat -c %a "$new")
  chmod u+w "$new"
}

# commit FILE: puts $new in place.
commit() {
  if [ "$old" = /dev/null ]; then chmod "${STD_MODE:-644}" "$new"; else chmod "$mode" "$new"; fi
  [ -z "${STD_VALIDATE:-}" ] || sh -c "$STD_VALIDATE" sh "$new" || die "validate refused the change; $1 was left as it is"
  if [ "$old" != /dev/null ] && irreplaceable; then cat "$new" >"$target"; else mv -f "$new" "$target"; fi
  changed "changed $1"
}

# A file is written in place if the new one would have another owner or lack its hard links, if its
# folder is closed, and if it is a mount, as /etc/hosts is in a container.
irreplaceable() {
  [ -z "$closed" ] || return 0
  [ "$(stat -c '%u %g %h' "$target")" != "$(stat -c '%u %g %h' "$new")" ] ||
    awk -v file="$target" '$2 == file { found = 1 } END { exit !found }' /proc/mounts 2>/dev/null
}
