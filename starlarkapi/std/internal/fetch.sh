checksum() { sha256sum <"$1" | cut -d' ' -f1; }
# setting NAME: makes a line for curl of each line of input, to keep tokens out of the process list.
setting() { sed -e '/^$/d' -e 's/[\\"]/\\&/g' -e "s/.*/$1 = \"&\"/"; }
[ ! -d "$STD_PATH" ] || die "$STD_PATH is a folder; name the file itself"

file=$STD_PATH
if [ ! -f "$file" ] || [ "$(checksum "$file")" != "$STD_SHA256" ]; then
  mkdir -p "${STD_PATH%/*}/"
  file=$(mktemp "${STD_PATH%/*}/.starprov.XXXXXX")
  trap 'rm -f "$file"' EXIT
  if command -v curl >/dev/null; then
    { printf '%s\n' "$STD_URL" | setting url; printf '%s\n' "$STD_HEADERS" | setting header; } |
      curl -fsSL --globoff --connect-timeout 30 --speed-limit 1 --speed-time 60 --retry 2 -o "$file" -K -
  elif [ -n "$STD_HEADERS" ]; then
    die "headers need curl, which this host lacks"
  elif command -v wget >/dev/null; then
    wget -q -T 60 -O "$file" "$STD_URL" || die "wget could not download $STD_PATH"
  else
    die "this host has neither curl nor wget"
  fi
  got=$(checksum "$file")
  [ "$got" = "$STD_SHA256" ] || die "the download has the checksum $got, not $STD_SHA256"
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
