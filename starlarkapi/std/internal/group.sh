command -v groupadd >/dev/null || die "this host has no groupadd; install its shadow package"
if ! entry=$(getent group "$STD_NAME"); then
  if [ "$STD_STATE" = present ]; then
    [ "$STD_SYSTEM" = yes ] || STD_SYSTEM=
    groupadd ${STD_SYSTEM:+-r} ${STD_GID:+-g "$STD_GID"} "$STD_NAME"
    changed created
  fi
elif [ "$STD_STATE" = absent ]; then
  groupdel "$STD_NAME"
  changed removed
elif [ -n "$STD_GID" ] && [ "$(printf '%s\n' "$entry" | cut -d: -f3)" != "$STD_GID" ]; then
  groupmod -g "$STD_GID" "$STD_NAME"
  changed gid
fi
report
