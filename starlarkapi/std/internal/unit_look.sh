if is_template; then echo "no,,$(at_boot)"; exit; fi
[ "$(property NeedDaemonReload)" != yes ] || { echo yes,,; exit; }
resolve
echo "no,$(property ActiveState),$(at_boot)"
