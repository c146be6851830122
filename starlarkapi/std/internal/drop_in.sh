[ -z "$STD_UNIT_FILE" ] || rm -f "$STD_UNIT_FILE"
systemctl daemon-reload
if [ "$STD_RESTART" = yes ] && ! is_template && [ "$(property ActiveState)" = active ]; then
  if ! systemctl restart "$STD_NAME" || systemctl -q is-failed "$STD_NAME"; then
    systemctl status --no-pager --full "$STD_NAME" >&2 || true
    die "$STD_NAME failed to restart"
  fi
fi
