command -v git >/dev/null || die "this host has no git"
export GIT_TERMINAL_PROMPT=0 GIT_HTTP_LOW_SPEED_LIMIT=1 GIT_HTTP_LOW_SPEED_TIME=60
if [ ! -e "$STD_PATH/.git" ]; then
  [ -z "$(ls -A "$STD_PATH" 2>/dev/null)" ] || die "$STD_PATH is neither empty nor a git checkout"
  git -c init.defaultBranch=main init -q "$STD_PATH"
fi
cd "$STD_PATH"
edited=$(git status --porcelain --untracked-files=no)
[ -z "$edited" ] || [ "$STD_FORCE" = yes ] || die "$STD_PATH has local changes; force = True discards them:
$edited"

# A full commit id that is already here needs no server.
if [ "$(git rev-parse -q --verify "$STD_REF^{commit}" || true)" = "$STD_REF" ]; then
  want=$STD_REF
else
  git fetch -q --no-tags -- "$STD_URL" "+$STD_REF:refs/starprov/fetched"
  rm -f "$(git rev-parse --git-path FETCH_HEAD)" # it names the URL
  want=$(git rev-parse "refs/starprov/fetched^{commit}")
fi
if [ -n "$edited" ] || [ "$(git rev-parse -q --verify HEAD || true)" != "$want" ]; then
  [ "$STD_FORCE" = yes ] || STD_FORCE=
  git checkout -q --detach ${STD_FORCE:+--force} "$want"
  changed "checked out $want"
fi
report
