if ! is_template && [ "$(property LoadState)" != not-found ]; then systemctl stop "$STD_NAME"; fi
if [ -e "$STD_UNIT_FILE" ]; then systemctl disable "$STD_NAME"; fi
rm -f "$STD_UNIT_FILE" "$stamp"
systemctl daemon-reload
