# The record lists the archive's paths, its files' checksums, and the paths that were not there before.
[ -f "$STD_ARCHIVE" ] || die "$STD_ARCHIVE is not a file on this host; for a local archive, give source"
checksum=$(sha256sum <"$STD_ARCHIVE" | cut -d' ' -f1)
[ "$checksum" = "${STD_SHA256:-$checksum}" ] || die "the archive has the checksum $checksum, not $STD_SHA256"
destination=$(cd "$STD_PATH" && pwd)
record=$(cd "$STD_RECORD" && pwd)
work=$(mktemp -d "$record/new.XXXXXX")
trap 'chmod -R u+rwX "$work"; rm -rf "$work"' EXIT
mkdir "$work/tree"
if [ "$(head -c 2 "$STD_ARCHIVE" | tr -d '\000')" = PK ]; then
  command -v unzip >/dev/null || die "this host has no unzip; install that package"
  unzip -qo -P '' "$STD_ARCHIVE" -d "$work/tree"
else
  tar -xof "$STD_ARCHIVE" -C "$work/tree"
fi

cd "$work/tree"
for _ in $(seq "${STD_STRIP:-0}"); do
  only=./$(ls -A)
  [ "$only" != ./ ] && [ -d "$only" ] && [ ! -L "$only" ] || die "strip is $STD_STRIP, but the archive does not have everything in so many folders"
  cd "$only"
done
[ -z "$(find . -name '*
*')" ] && [ ! -e .unarchived ] || die "the archive holds .unarchived, or a name with a line end"
[ -z "$STD_OWNER" ] || chown -hR "$STD_OWNER" .
[ -z "$STD_GROUP" ] || chgrp -hR "$STD_GROUP" .
find . -mindepth 1 >"$work/paths"
find . -type f -exec sha256sum {} + >"$work/checksums"
while IFS= read -r name; do
  if [ ! -e "$destination/$name" ] && [ ! -L "$destination/$name" ]; then printf '%s\n' "$name"
  elif [ -L "$name" ] && [ -L "$destination/$name" ]; then :
  elif [ -d "$name" ] && [ ! -L "$name" ]; then [ -d "$destination/$name" ] || die "$name is a folder in the archive, and not on the host"
  elif [ -d "$destination/$name" ]; then die "$name is a folder on the host, and not in the archive"
  fi
done <"$work/paths" >"$work/made"
# What an earlier archive made, and this one has too, passes to this one.
cat "$record"/../*/made 2>/dev/null | grep -Fxf "$work/paths" >>"$work/made" || true
[ ! -e "$record/made" ] || cat "$record/made" >>"$work/made"
rm -f "$record/unpacked"
LC_ALL=C sort -ru "$work/made" >"$record/made"
mv "$work/paths" "$work/checksums" "$record"

# merge FROM TO: a folder that is there keeps its mode and owner, and each file is replaced in one step.
merge() {
  for entry in "$1"/* "$1"/.[!.]* "$1"/..?*; do
    if [ -d "$entry" ] && [ ! -L "$entry" ] && [ -d "$2/${entry##*/}" ]; then merge "$entry" "$2/${entry##*/}"
    elif [ -e "$entry" ] || [ -L "$entry" ]; then mv -fT "$entry" "$2/${entry##*/}"
    fi
  done
}
merge . "$destination"
cd "$destination"
echo "$checksum $STD_STRIP $STD_OWNER:$STD_GROUP" >"$record/unpacked"
changed unpacked
report
