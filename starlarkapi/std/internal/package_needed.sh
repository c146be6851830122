# A package that has left the script takes none along that somebody asked for.
dependents() {
  case $manager in
  apt)
    others=$(LC_ALL=C apt-get -s -o APT::Cmd::Pattern-Only=true remove "$1" | awk -v name="$1" '$1 == "Remv" && $2 != name { print $2 }')
    [ -z "$others" ] || apt-mark showmanual $others ;;
  pacman) LC_ALL=C pacman -Qi "$1" | sed -n 's/^Required By *: //p' | grep -vx None || true ;;
  dnf | zypper) LC_ALL=C rpm -e --test "$1" 2>&1 | sed -n 's/.* is needed by (installed) //p' | sort -u ;;
  apk) apk info -qr "$1" ;;
  esac
}
# dnf itself keeps those of a group's packages that are wanted.
if [ "$STD_NAMES" = "${STD_NAMES#@}" ] && installed "$STD_NAMES"; then
  needed_by=$(dependents "$STD_NAMES")
  if [ -n "$needed_by" ]; then
    [ "$manager" != apt ] || apt-mark auto "$STD_NAMES" >/dev/null
    echo "$STD_NAMES stays, since it is needed by" $needed_by
    exit
  fi
fi
