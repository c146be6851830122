# edit FILE PROGRAM: an awk program rewrites line[1..n] with put(). If that differs, it replaces FILE.
edit() {
  target=$1 old=$1
  if [ -L "$1" ]; then target=$(readlink -f "$1"); fi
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
  new=$(mktemp "${target%/*}/.starprov.XXXXXX")
  trap 'rm -f "$new"' EXIT
  [ "$old" = /dev/null ] || cp -a "$target" "$new"
  mode=$(stat -c %a "$new")
  chmod u+w "$new"
  status=0
  LC_ALL=C awk '
    function put(text) { out[++m] = text "" }
    function refuse(why) { print why > "/dev/stderr"; exit 1 }
    { if (sub(/\r$/, "") && NR == 1) eol = "\r"; line[n = NR] = $0 "" }
    END { '"$2"'
      for (i = 1; i <= m; i++) { print out[i] eol; if (out[i] != line[i]) differs = 1 }
      exit (differs || m != n) ? 0 : 100
    }' <"$old" >"$new" || status=$?
  [ $status != 100 ] || return 0
  [ $status = 0 ] || die "$1 was left as it is"
  if [ "$old" = /dev/null ]; then chmod "${STD_MODE:-644}" "$new"; else chmod "$mode" "$new"; fi
  [ -z "${STD_VALIDATE:-}" ] || sh -c "$STD_VALIDATE" sh "$new" || die "validate refused the change; $1 was left as it is"
  # A file that is a mount, as /etc/hosts is in a container, can only be written in place.
  if awk -v file="$target" '$2 == file { found = 1 } END { exit !found }' /proc/mounts 2>/dev/null; then
    cat "$new" >"$target"
  else
    mv -f "$new" "$target"
  fi
  changed "changed $1"
}
