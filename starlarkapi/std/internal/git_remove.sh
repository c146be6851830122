# Only what git put there goes. git refuses to remove a file that was edited.
[ -e "$STD_PATH/.git" ] || exit 0
git -C "$STD_PATH" rm -rq --ignore-unmatch .
rm -rf "$STD_PATH/.git"
rmdir "$STD_PATH" 2>/dev/null || echo "$STD_PATH stays, since it holds other files"
