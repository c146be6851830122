if [ "$STD_STATE" = absent ] && ! getent passwd "$STD_NAME" >/dev/null; then report; exit; fi
command -v useradd >/dev/null || die "this host has no useradd; install its shadow package"
field() { getent "$1" "$2" | cut -d: -f"$3"; }
# userdel would find these out only after it has removed the user.
check_home() {
  [ -e "$1" ] || return 0
  [ "$(stat -Lc %u "$1")" = "$(id -u "$STD_NAME")" ] || die "$1 does not belong to $STD_NAME; nothing was removed"
  shared=$(getent passwd | FOLDER=${1%/}/ awk -F: '$1 != ENVIRON["STD_NAME"] && index($6 "/", ENVIRON["FOLDER"]) == 1 { print $1 }')
  [ -z "$shared" ] || die "$1 holds the home of another user too; nothing was removed"
}
# The mode that useradd gives a home.
home_mode() {
  mode=$(awk '$1 == "HOME_MODE" { print $2 }' /etc/login.defs 2>/dev/null) || true
  mask=$(awk '$1 == "UMASK" { print $2 }' /etc/login.defs 2>/dev/null) || true
  echo "${mode:-$(printf %o $((0777 & ~0${mask:-22})))}"
}
if [ "$STD_STATE" = absent ]; then
  [ -z "${STD_REMOVE_HOME:-}" ] || check_home "$(field passwd "$STD_NAME" 6)"
  userdel ${STD_REMOVE_HOME:+-r} "$STD_NAME"
  changed removed
  report
  exit
fi

if ! getent passwd "$STD_NAME" >/dev/null; then
  # With "!" for a password, which is the default, sshd may refuse keys too.
  set -- -p '*'
  [ "$STD_SYSTEM" = no ] || set -- "$@" -r
  case ${STD_CREATE_HOME:-}:$STD_SYSTEM$STD_HOME in no:*) set -- "$@" -M ;; :yes) ;; *) set -- "$@" -m ;; esac
  if [ -n "$STD_GROUP" ] || getent group "$STD_NAME" >/dev/null; then set -- "$@" -g "${STD_GROUP:-$STD_NAME}"; fi
  useradd "$@" ${STD_UID:+-u "$STD_UID"} ${STD_HOME:+-d "$STD_HOME"} ${STD_SHELL:+-s "$STD_SHELL"} \
    ${STD_COMMENT:+-c "$STD_COMMENT"} "$STD_NAME"
  changed created
fi

# ensure WHAT OPTION FIELD VALUE
ensure() {
  if [ -n "$4" ] && [ "$(field passwd "$STD_NAME" "$3")" != "$4" ]; then usermod "$2" "$4" "$STD_NAME"; changed "$1"; fi
}
ensure uid -u 3 "$STD_UID"
ensure comment -c 5 "$STD_COMMENT"
former=$(field passwd "$STD_NAME" 6)
folder=${STD_HOME:-$former}
if [ ! -e "$folder" ] && [ "${STD_CREATE_HOME:-}" != no ] && { [ "$folder" != "$former" ] || [ -n "${STD_CREATE_HOME:-}" ]; }; then
  mkdir -p "$folder"
  chmod "$(home_mode)" "$folder"
  [ -z "${STD_CREATE_HOME:-}" ] || [ ! -d /etc/skel ] || cp -RP /etc/skel/. "$folder"
  chown -hR "$STD_NAME:" "$folder"
  changed "home folder"
fi
ensure home -d 6 "$STD_HOME"
ensure shell -s 7 "$STD_SHELL"
[ -z "$STD_GROUP" ] || ensure group -g 4 "$(field group "$STD_GROUP" 3 | grep . || echo "$STD_GROUP")"
for group in $STD_GROUPS; do
  case " $(id -nG "$STD_NAME") $(id -G "$STD_NAME") " in *" $group "*) ;; *) usermod -a -G "$group" "$STD_NAME"; changed "joined $group" ;; esac
done
for group in ${STD_LEAVE:-}; do
  group=$(field group "$group" 1 | grep . || echo "$group") # it may be a number
  [ "$group" != "$(id -gn "$STD_NAME")" ] || die "$group is the primary group of $STD_NAME; give another as group"
  case " $(id -nG "$STD_NAME") " in *" $group "*) gpasswd -d "$STD_NAME" "$group" >/dev/null; changed "left $group" ;; esac
done
if [ -n "$STD_PASSWORD_HASH" ] && [ "$(awk -F: '$1 == ENVIRON["STD_NAME"] { print $2 }' /etc/shadow)" != "$STD_PASSWORD_HASH" ]; then
  printf '%s:%s\n' "$STD_NAME" "$STD_PASSWORD_HASH" | chpasswd -e
  changed password
fi
report
