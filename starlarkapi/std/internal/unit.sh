[ -d /run/systemd/system ] || die "this host does not run systemd"
property() { systemctl show -p "$1" "$STD_NAME" | cut -d= -f2-; }
is_template() { case $STD_NAME in *@ | *@.*) ;; *) false ;; esac; } # such a unit has no state of its own
resolve() {
  ! is_template || return 0
  [ "$(property LoadState)" != not-found ] || die "this host has no unit $STD_NAME"
  STD_NAME=$(property Id) # an alias, such as sshd on Debian, cannot be enabled or disabled
}
at_boot() { systemctl is-enabled "$STD_NAME" 2>/dev/null || true; }
stamp=/var/lib/starprov/units/${STD_UNIT_FILE##*/}
