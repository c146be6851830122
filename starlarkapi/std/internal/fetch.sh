[ ! -d "$STD_PATH" ] || die "$STD_PATH is a folder; name the file itself"

file=$STD_PATH
if [ ! -f "$file" ] || [ "$(checksum "$file")" != "$STD_SHA256" ]; then
  mkdir -p "${STD_PATH%/*}/"
  file=$(mktemp "${STD_PATH%/*}/.starprov.XXXXXX")
  trap 'rm -f "$file"' EXIT
  download
  got=$(checksum "$file")
  [ "$got" = "${STD_SHA256:-$got}" ] || die "the download has the checksum $got, not $STD_SHA256"
  if [ -f "$STD_PATH" ] && [ "$got" = "$(checksum "$STD_PATH")" ]; then
    rm -f "$file"
    file=$STD_PATH
    trap - EXIT
  fi
fi

before=$(stat -Lc '%a %u %g' "$file")
[ -z "$STD_OWNER" ] || chown "$STD_OWNER" "$file"
[ -z "$STD_GROUP" ] || chgrp "$STD_GROUP" "$file"
chmod "${STD_MODE:-644}" "$file"
if [ "$file" != "$STD_PATH" ]; then
  mv -f "$file" "$STD_PATH"
  changed "downloaded $STD_PATH"
elif [ "$(stat -Lc '%a %u %g' "$file")" != "$before" ]; then
  changed "changed the permissions of $STD_PATH"
fi
report
