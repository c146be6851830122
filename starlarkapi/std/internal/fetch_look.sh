[ ! -d "$STD_PATH" ] || die "$STD_PATH is a folder; name the file itself"
case $STD_PATH in /*) printf '%s\n' "$STD_PATH" ;; *) printf '%s\n' "$PWD/${STD_PATH#./}" ;; esac
[ -f "$STD_PATH" ] || exit 0
checksum=$(sha256sum <"$STD_PATH")
stat -Lc "${checksum%% *}:%a:%U:%u:%G:%g" "$STD_PATH"
