[ -e "$STD_PATH/.git" ] || git -c init.defaultBranch=main init -q "$STD_PATH"
cd "$STD_PATH"

# A full commit id that is already here needs no server.
if [ "$(git rev-parse -q --verify "$STD_REF^{commit}" || true)" = "$STD_REF" ]; then
  want=$STD_REF
else
  git fetch -q --no-tags -- "$STD_URL" "+$STD_REF:refs/starprov/fetched"
  record=$(git rev-parse --git-path FETCH_HEAD)
  if grep -qF "	tag '${STD_REF#refs/tags/}' of " "$record"; then git update-ref "refs/tags/${STD_REF#refs/tags/}" refs/starprov/fetched; fi
  rm -f "$record" # it names the URL
  want=$(git rev-parse "refs/starprov/fetched^{commit}")
fi
if [ -n "$edited" ] || [ "$(git rev-parse -q --verify HEAD || true)" != "$want" ]; then
  [ "$STD_FORCE" = yes ] || STD_FORCE=
  git checkout -q --detach ${STD_FORCE:+--force} "$want"
  changed "checked out $want"
fi
report
