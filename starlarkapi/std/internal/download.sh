checksum() { sha256sum <"$1" | cut -d' ' -f1; }
# setting NAME: makes a line for curl of each line of input, to keep tokens out of the process list.
setting() { sed -e '/^$/d' -e 's/[\\"]/\\&/g' -e "s/.*/$1 = \"&\"/"; }
origin() { printf '%s\n' "$1" | cut -d/ -f1-3 | sed 's/[?#].*//'; }
# get URL HEADERS OPTION...
get() {
  address=$1 headers=$2
  shift 2
  { printf '%s\n' "$address" | setting url; printf '%s\n' "$headers" | setting header; } |
    curl -fsS --globoff --proto =http,https --connect-timeout 30 --speed-limit 1 --speed-time 60 --retry 2 -o "$file" -K - "$@"
}
# curl would take the headers along to any host that it is sent on to.
with_curl() {
  url=$STD_URL
  for _ in 1 2 3 4 5 6 7 8 9 10; do
    [ -n "$STD_HEADERS" ] && [ "$(origin "$url")" = "$(origin "$STD_URL")" ] || break
    url=$(get "$url" "$STD_HEADERS" -w '%{redirect_url}')
    [ -n "$url" ] || return 0
  done
  get "$url" "" -L
}
# download: writes what is at $STD_URL to $file.
download() {
  if command -v curl >/dev/null; then
    with_curl
  elif [ -n "$STD_HEADERS" ]; then
    die "headers need curl, which this host lacks"
  elif command -v wget >/dev/null; then
    wget -q -T 60 -O "$file" "$STD_URL" || die "wget could not download the file"
  else
    die "this host has neither curl nor wget"
  fi
}
