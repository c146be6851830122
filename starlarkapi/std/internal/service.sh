control() {
  if ! systemctl "$1" "$STD_NAME" || { [ "$2" = check ] && systemctl -q is-failed "$STD_NAME"; }; then
    systemctl status --no-pager --full "$STD_NAME" >&2 || true
    die "$STD_NAME failed to $1"
  fi
  changed "$1"
}

# The stamp is written last, so a run that fails in between still restarts the unit next time.
stale=
if [ -n "$STD_UNIT_FILE" ]; then
  [ -e "$stamp" ] && [ "$(cat "$STD_UNIT_FILE"; echo .)" = "$(cat "$stamp"; echo .)" ] || stale=yes
fi
if [ -n "$stale" ] || [ "$(property NeedDaemonReload)" = yes ]; then
  systemctl daemon-reload
  changed daemon-reload
fi
resolve

case $STD_ENABLED:$(at_boot) in
:* | yes:enabled | *:static | *:indirect | no:disabled | no:masked) ;;
yes:*) control enable - ;;
no:*) control disable - ;;
esac
[ -z "$STD_STATE" ] || case $STD_STATE:$(property ActiveState) in
stopped:inactive | stopped:failed) ;;
stopped:*) control stop - ;;
started:active) [ -z "$stale" ] || control restart check ;;
started:*) if [ -z "$stale" ]; then control start check; else control restart check; fi ;;
restarted:*) control restart check ;;
reloaded:*) if [ -z "$stale" ]; then control reload-or-restart check; else control restart check; fi ;;
esac
if [ -n "$stale" ]; then
  case $STD_STATE:$STD_NAME in :*@ | :*@.*) ;; :*) [ "$(property ActiveState)" != active ] || control restart check ;; esac
  mkdir -p "${stamp%/*}"
  cp -p "$STD_UNIT_FILE" "$stamp"
fi
report
