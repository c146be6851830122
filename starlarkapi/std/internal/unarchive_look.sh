checksum=$(sha256sum <"$STD_ARCHIVE")
[ "${checksum%% *}" = "${STD_SHA256:-${checksum%% *}}" ] || exit 0
[ "$(cat "$STD_RECORD/unpacked")" = "${checksum%% *} $STD_STRIP $STD_OWNER:$STD_GROUP" ] || exit 0
record=$(cd "$STD_RECORD" && pwd)
cd "$STD_PATH"
while IFS= read -r name; do
  [ -e "$name" ] || [ -L "$name" ] || exit 0
done <"$record/paths"
if [ ! -s "$record/checksums" ] || sha256sum -c "$record/checksums" >/dev/null 2>&1; then echo same; fi
