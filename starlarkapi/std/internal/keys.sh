home=$(getent passwd "$STD_USER" | cut -d: -f6)
[ -d "$home" ] || die "$STD_USER has no home folder"
[ "$(id -un)" = "$STD_USER" ] || die "the keys of $STD_USER must be edited as that user; leave sudo out"
if [ "$STD_STATE" = present ] && [ ! -d "$home/.ssh" ]; then mkdir -m 700 "$home/.ssh"; fi
STD_MODE=600
edit "$home/.ssh/authorized_keys" '
  keep = ENVIRON["STD_STATE"] == "present"; others = !keep || ENVIRON["STD_EXCLUSIVE"] == "no"
  count = split(ENVIRON["STD_KEYS"], keys, "\n"); blob = "[ \t]AAAA[A-Za-z0-9+/]+"
  for (i = 1; i <= count; i++) { match(keys[i], blob); ids[i] = substr(keys[i], RSTART + 1, RLENGTH - 1); given[ids[i]] = 1 }
  for (i = 1; i <= n + count; i++) {
    if (i > n) id = ids[i - n]
    else id = line[i] !~ /^[ \t]*#/ && match(line[i], blob) ? substr(line[i], RSTART + 1, RLENGTH - 1) : ""
    if (id in given) { for (k = 1; keep && k <= count; k++) if (ids[k] == id && !done[keys[k]]++) put(keys[k]) }
    else if (others || id == "") put(line[i])
  }'
report
