[ -d "$STD_RECORD" ] || exit 0
record=$(cd "$STD_RECORD" && pwd)
cd "$STD_PATH"
rm -f "$record/unpacked" "$record/paths"
touch "$record/made"
# What another archive has too stays. Each folder is listed after what it holds.
{ cat "$record"/../*/paths 2>/dev/null || true; echo; cat "$record/made"; } |
  awk 'mine { if (!($0 in others)) print; next } $0 == "" { mine = 1 } { others[$0] }' |
  while IFS= read -r name; do
    if [ -d "$name" ] && [ ! -L "$name" ]; then rmdir "$name" 2>/dev/null || true; else rm -f "$name"; fi
  done
rm -rf "$record"
rmdir .unarchived 2>/dev/null || true
