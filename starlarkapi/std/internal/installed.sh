set -f # a version may hold a *
has() { command -v "$1" >/dev/null; }
if [ -n "$STD_MANAGER" ]; then manager=$STD_MANAGER
elif has apt-get; then manager=apt
elif has dnf; then manager=dnf
elif has apk; then manager=apk
elif has zypper; then manager=zypper
elif has pacman; then manager=pacman
else die "this host has none of apt, dnf, zypper, pacman and apk"
fi
has "$manager" || die "this host has no $manager"

# has_group ID prints yes or no. dnf 4 lists its groups only with a repository's help, so its record is read.
has_group() {
  if dnf --version 2>/dev/null | grep '^dnf5' >/dev/null; then
    listed=$(dnf -q --disablerepo='*' group list --installed --hidden && dnf -q --disablerepo='*' environment list --installed) || return
    if printf '%s\n' "$listed" | cut -d' ' -f1 | grep -Fx -e "$1" >/dev/null; then echo yes; else echo no; fi
  else
    $(sed -n '1s/^#! *//p' "$(command -v dnf)") -I -c 'import dnf, sys
record = dnf.Base().history
print("yes" if record.group.get(sys.argv[1]) or record.env.get(sys.argv[1]) else "no")' "$1"
  fi
}
case $manager:${STD_NAMES:-} in
dnf:*@*) has_group core >/dev/null || die "dnf cannot tell which groups are installed" ;;
*@*) die "only dnf has groups, and this host has $manager" ;;
esac

# A name that an installed package provides is present, though there is nothing to remove under it.
provided() {
  [ "$STD_STATE" != absent ] || return 1
  case $manager in
  apt) dpkg-query -Wf '${db:Status-Status}, ${Provides},\n' | grep '^installed,' | grep -F -e ", $1," -e ", $1 (" ;;
  pacman) pacman -T "$1" ;;
  dnf | zypper) rpm -q --whatprovides "$1" ;;
  *) false ;;
  esac
}
# any_matches PATTERN: whether a line of the input does.
any_matches() {
  while read -r line; do
    case $line in $1) return 0 ;; esac
  done
  return 1
}
# apk has no *, but its ~ takes the start of a version.
for_apk() { case $1 in *=*\*) printf '%s\n' "$1" | sed 's/=/~/; s/[.]*[*]$//' ;; *) printf '%s\n' "$1" ;; esac; }
installed() {
  case $manager:$1 in
  apt:*=*) dpkg-query -Wf '${db:Status-Status} ${Version}\n' "${1%%=*}" | any_matches "installed ${1#*=}" ;;
  apt:*) dpkg-query -Wf '${db:Status-Status}\n' "$1" | grep -x installed || { provided "$1" && ! in_repository "$1"; } ;;
  dnf:@*) [ "$(has_group "${1#@}")" = yes ] ;;
  dnf:*=*\** | zypper:*=*\**) rpm -q "${1%%=*}" && rpm -q --qf '%{VERSION}-%{RELEASE}\n%{EVR}\n' "${1%%=*}" | any_matches "${1#*=}" ;;
  dnf:*=* | zypper:*=*) rpm -q "${1%%=*}-${1#*=}" ;;
  dnf:* | zypper:*) rpm -q "$1" || provided "$1" ;;
  pacman:*=*) pacman -Q "${1%%=*}" | sed 'p; s/-[^- ]*$//' | any_matches "${1%%=*} ${1#*=}" ;;
  pacman:*) pacman -Qq "$1" | grep -Fx "$1" || provided "$1" ;;
  apk:*) apk info -e "$(for_apk "$1")" ;;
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
