command -v useradd >/dev/null || die "this host has no useradd; install its shadow package"
field() { getent "$1" "$2" | cut -d: -f"$3"; }
if [ "$STD_STATE" = absent ]; then
  if getent passwd "$STD_NAME" >/dev/null; then userdel "$STD_NAME"; changed removed; fi
  report
  exit
fi

if ! getent passwd "$STD_NAME" >/dev/null; then
  # With "!" for a password, which is the default, sshd may refuse keys too.
  set -- -p '*'
  [ "$STD_SYSTEM" = no ] || set -- "$@" -r
  [ "$STD_SYSTEM$STD_HOME" = yes ] || set -- "$@" -m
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
if [ -n "$STD_HOME" ] && [ "$(field passwd "$STD_NAME" 6)" != "$STD_HOME" ] && [ ! -e "$STD_HOME" ]; then
  mkdir -p "$STD_HOME"
  chown "$STD_NAME:" "$STD_HOME"
fi
ensure home -d 6 "$STD_HOME"
ensure shell -s 7 "$STD_SHELL"
[ -z "$STD_GROUP" ] || ensure group -g 4 "$(field group "$STD_GROUP" 3 | grep . || echo "$STD_GROUP")"
for group in $STD_GROUPS; do
  case " $(id -nG "$STD_NAME") " in *" $group "*) ;; *) usermod -a -G "$group" "$STD_NAME"; changed "joined $group" ;; esac
done
if [ -n "$STD_PASSWORD_HASH" ] && [ "$(awk -F: '$1 == ENVIRON["STD_NAME"] { print $2 }' /etc/shadow)" != "$STD_PASSWORD_HASH" ]; then
  printf '%s:%s\n' "$STD_NAME" "$STD_PASSWORD_HASH" | chpasswd -e
  changed password
fi
report
