has() { command -v "$1" >/dev/null; }
if [ -n "$STD_MANAGER" ]; then manager=$STD_MANAGER
elif has apt-get; then manager=apt
elif has dnf; then manager=dnf
elif has apk; then manager=apk
else die "this host has none of apt, dnf and apk"
fi
has "$manager" || die "this host has no $manager"

installed() {
  case $manager:$1 in
  apt:*=*) dpkg-query -Wf '${db:Status-Status} ${Version}\n' "${1%%=*}" | grep -Fx "installed ${1#*=}" ;;
  apt:*) dpkg-query -Wf '${db:Status-Status}\n' "$1" | grep -x installed ;;
  dnf:*) rpm -q "$1" || { [ "$STD_STATE" = present ] && rpm -q --whatprovides "$1"; } ;;
  apk:*) apk info -e "$1" ;;
  esac >/dev/null 2>&1
}
set --
for name in $STD_NAMES; do
  case $manager:$name in dnf:*=*) name=${name%%=*}-${name#*=} ;; esac
  if installed "$name"; then now=present; else now=absent; fi
  [ $now = "$STD_STATE" ] || set -- "$@" "$name"
done
[ $# -gt 0 ] || { report; exit; }

apt_get() {
  DEBIAN_FRONTEND=noninteractive apt-get -qy -o Dpkg::Use-Pty=0 -o DPkg::Lock::Timeout=300 -o APT::Cmd::Pattern-Only=true \
    -o Dpkg::Options::=--force-confdef -o Dpkg::Options::=--force-confold "$@"
}
# apt waits for dpkg's lock, but not for that of its lists, which a new machine often holds.
apt_update() {
  for _ in $(seq 150); do
    if said=$(LC_ALL=C apt-get -q update 2>&1); then return; fi
    case $said in *"Could not get lock"*) sleep 2 ;; *) break ;; esac
  done
  printf '%s\n' "$said" >&2
  [ "$STD_STATE" = present ] # one broken repository need not stop an install
}
inventory() {
  case $manager in
  apt) dpkg-query -Wf '${binary:Package} ${db:Status-Status} ${Version}\n' ;;
  dnf) rpm -qa ;;
  apk) apk info -v ;;
  esac 2>/dev/null | sort
}
before=$(inventory) || true
case $manager:$STD_STATE in
apt:absent) apt_get remove "$@" ;;
apt:*) apt_update; apt_get install --allow-downgrades "$@" ;;
dnf:absent) dnf -y remove "$@" ;;
dnf:present) dnf -y install "$@" ;;
dnf:latest) dnf -y --refresh install "$@"; dnf -y upgrade "$@" ;;
apk:absent) apk del "$@" ;;
apk:present) apk add --update-cache "$@" ;;
apk:latest) apk add --update-cache --upgrade "$@" ;;
esac
# apk keeps a package that another one needs, and still exits with 0.
[ "$STD_STATE" != absent ] || for name; do
  ! installed "$name" || die "$name is still installed; another package may need it"
done
[ "$(inventory)" = "$before" ] || changed "$STD_STATE: $*"
report
