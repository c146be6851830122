command -v git >/dev/null || die "this host has no git"
export GIT_TERMINAL_PROMPT=0 GIT_OPTIONAL_LOCKS=0 GIT_HTTP_LOW_SPEED_LIMIT=1 GIT_HTTP_LOW_SPEED_TIME=60
edited=
if [ -e "$STD_PATH/.git" ]; then
  edited=$(git -C "$STD_PATH" status --porcelain --untracked-files=no)
elif [ -n "$(ls -A "$STD_PATH" 2>/dev/null)" ]; then
  die "$STD_PATH is neither empty nor a git checkout"
fi
[ -z "$edited" ] || [ "$STD_FORCE" = yes ] || die "$STD_PATH has local changes; force = True discards them:
$edited"
