# An awk rule that takes a byte-order mark and carriage returns off the lines, and remembers them.
bare='{
  if (NR == 1 && substr($0, 1, 3) == "\357\273\277") { mark = substr($0, 1, 3); $0 = substr($0, 4) }
  cr = sub(/\r$/, "") ? "\r" : ""; ending[$0] = cr; if (NR == 1) usual = cr
}'

# edit FILE PROGRAM: an awk program rewrites line[1..n] with put(). If that differs, it replaces FILE.
# The numbers of the lines that match $STD_MATCH are the keys of matching.
edit() {
  target=$1 old=$1
  if [ -L "$1" ]; then target=$(readlink -f "$1") || die "$1 is a link into a folder that does not exist"; fi
  if [ ! -e "$target" ]; then
    [ "$STD_STATE" = present ] || return 0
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
  # grep does the matching, since some awks take "a{2}" and "\s" for plain text.
  numbers=
  [ -z "$STD_MATCH" ] || numbers=$(LC_ALL=C awk "$bare 1" <"$old" | { LC_ALL=C grep -anE -e "$STD_MATCH" || true; } | cut -d: -f1)
  status=0
  NUMBERS=$numbers LC_ALL=C awk "$bare"'
    function put(text) { out[++m] = text "" }
    function refuse(why) { print why > "/dev/stderr"; exit 1 }
    { line[n = NR] = $0 "" }
    END {
      for (i = split(ENVIRON["NUMBERS"], numbers); i > 0; i--) matching[numbers[i]] = 1
      '"$2"'
      printf "%s", mark
      for (i = 1; i <= m; i++) { print out[i] ((out[i] in ending) ? ending[out[i]] : usual); if (out[i] != line[i]) differs = 1 }
      exit (differs || m != n) ? 0 : 100
    }' <"$old" >"$new" || status=$?
  [ $status != 100 ] || return 0
  [ $status = 0 ] || die "$1 was left as it is"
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
