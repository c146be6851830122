prepare "$STD_PATH"
[ "$(sha256sum <"$old")" = "$STD_OLD  -" ] || { command -v sha256sum >/dev/null && exit 75; }
cat >"$new"
[ "$(sha256sum <"$new")" = "$STD_NEW  -" ] || die "the new text could not be checked with sha256sum; $STD_PATH was left as it is"
commit "$STD_PATH"
report
