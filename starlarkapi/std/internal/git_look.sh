# Prints "none", "current", "other", or "unsure" if only a fetch can tell.
[ -e "$STD_PATH/.git" ] || { echo none; exit; }
[ -z "$edited" ] || { echo other; exit; }
cd "$STD_PATH"
want=$(git rev-parse -q --verify "$STD_REF^{commit}" || true)
if [ "$want" != "$STD_REF" ]; then
  listed=$(git ls-remote -- "$STD_URL" "$STD_REF" "$STD_REF^{}")
  for prefix in "" refs/ refs/tags/ refs/heads/; do
    want=$(printf '%s\n' "$listed" | awk -v ref="$prefix$STD_REF" '$2 == ref || $2 == ref "^{}" { id = $1 } END { print id }')
    [ -z "$want" ] || break
  done
fi
if [ -z "$want" ]; then echo unsure
elif [ "$want" = "$(git rev-parse -q --verify HEAD || true)" ]; then echo current
else echo other
fi
