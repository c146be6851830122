# Prints the response's body, and then its status on a line of its own. The request's body is the input.
command -v curl >/dev/null || die "request needs curl, which this host lacks"
file=$(mktemp)
trap 'rm -f "$file"' EXIT
if [ "$STD_METHOD" = HEAD ]; then set -- -I; else set -- -X "$STD_METHOD"; fi
[ -z "$STD_HAS_BODY" ] || set -- "$@" --data-binary @-
exec 4<&0
status=$({ printf '%s\n' "$STD_URL" | setting url; printf '%s\n' "$STD_HEADERS" | setting header; } |
  curl -sS --globoff --proto =http,https --connect-timeout 30 --speed-limit 1 --speed-time 60 -K /dev/fd/3 -o "$file" -w '%{http_code}' "$@" 3<&0 <&4)
[ "$STD_METHOD" != HEAD ] || : >"$file"
case " $STD_STATUSES " in
*" $status "*) ;;
*) case $STD_STATUSES:$status in :2??) ;; *) die "the answer has the status $status: $(head -c 500 "$file")" ;; esac ;;
esac
cat "$file"
printf '\n%s\n' "$status"
