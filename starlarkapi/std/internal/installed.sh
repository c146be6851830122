has() { command -v "$1" >/dev/null; }
if [ -n "$STD_MANAGER" ]; then manager=$STD_MANAGER
elif has apt-get; then manager=apt
elif has dnf; then manager=dnf
elif has apk; then manager=apk
else die "this host has none of apt, dnf and apk"
fi
has "$manager" || die "this host has no $manager"

# A name that an installed package provides is present, though there is nothing to remove under it.
provided() {
  [ "$STD_STATE" != absent ] || return 1
  case $manager in
  apt) dpkg-query -Wf '${db:Status-Status}, ${Provides},\n' | grep '^installed,' | grep -F -e ", $1," -e ", $1 (" ;;
  dnf) rpm -q --whatprovides "$1" ;;
  *) false ;;
  esac
}
installed() {
  case $manager:$1 in
  apt:*=*) dpkg-query -Wf '${db:Status-Status} ${Version}\n' "${1%%=*}" | grep -Fx "installed ${1#*=}" ;;
  apt:*) dpkg-query -Wf '${db:Status-Status}\n' "$1" | grep -x installed || { provided "$1" && ! in_repository "$1"; } ;;
  dnf:*=*) rpm -q "${1%%=*}-${1#*=}" ;;
  dnf:*) rpm -q "$1" || provided "$1" ;;
  apk:*) apk info -e "$1" ;;
  esac >/dev/null 2>&1
}
in_repository() { apt-cache -o Dir::Cache::pkgcache= -o Dir::Cache::srcpkgcache= show "$1" | grep -Fx "Package: $1"; }
in_part() {
  [ "$manager" = apt ] && dpkg-query -Wf '${db:Status-Status}\n' "$1" 2>/dev/null | grep -vx -e not-installed -e config-files >/dev/null
}

# status NAME prints "present", "absent", or "other" for another version or a half-finished installation.
status() {
  if installed "$1"; then echo present
  elif [ "$STD_STATE" = absent ] && [ "$1" != "${1%%=*}" ]; then echo absent
  elif in_part "${1%%=*}" || { [ "$1" != "${1%%=*}" ] && installed "${1%%=*}"; }; then echo other
  else echo absent
  fi
}
