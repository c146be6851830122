if [ "$STD_STATE" = absent ] && ! getent group "$STD_NAME" >/dev/null; then report; exit; fi
command -v groupadd >/dev/null || die "this host has no groupadd; install its shadow package"
if ! entry=$(getent group "$STD_NAME"); then
  [ "$STD_SYSTEM" = yes ] || STD_SYSTEM=
  groupadd ${STD_SYSTEM:+-r} ${STD_GID:+-g "$STD_GID"} "$STD_NAME"
  changed created
elif [ "$STD_STATE" = absent ]; then
  groupdel "$STD_NAME"
  changed removed
elif [ -n "$STD_GID" ] && [ "$(printf '%s\n' "$entry" | cut -d: -f3)" != "$STD_GID" ]; then
  groupmod -g "$STD_GID" "$STD_NAME"
  changed gid
fi
report
