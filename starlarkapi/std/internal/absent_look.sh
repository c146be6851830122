# rm would empty a mounted file system, and only then fail on its folder.
if [ -d "$STD_PATH" ] && [ ! -L "$STD_PATH" ] && [ -r /proc/mounts ] && real=$(cd -P "$STD_PATH" 2>/dev/null && pwd -P); then
  mounted=$(FOLDER=$real/ awk '
    { point = $2 "/"; gsub(/\\040/, " ", point); gsub(/\\011/, "\t", point); gsub(/\\134/, "\\", point) }
    index(point, ENVIRON["FOLDER"]) == 1 { print point; exit }' /proc/mounts)
  [ -z "$mounted" ] || die "$STD_PATH was left as it is, since a file system is mounted at ${mounted%/}; unmount that first"
fi
