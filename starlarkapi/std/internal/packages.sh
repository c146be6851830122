set --
for name in $STD_NAMES; do
  [ "$(status "$name")" != "$STD_STATE" ] || continue
  case $manager:$name in dnf:*=*) name=${name%%=*}-${name#*=} ;; esac
  set -- "$@" "$name"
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
# apt refuses to go on after a dpkg that was cut short. If another is at work, apt waits for that.
if [ "$manager" = apt ] && [ -n "$(ls /var/lib/dpkg/updates 2>/dev/null)" ]; then
  DEBIAN_FRONTEND=noninteractive dpkg --force-confdef --force-confold --configure -a || true
fi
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
